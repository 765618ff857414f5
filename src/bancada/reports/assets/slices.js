// Cases grouped by one of their other columns, as with --by and --where. These rates never gate.

import { remember, setting } from "./address.js";
import { card, fill, h } from "./dom.js";
import { ratePlot } from "./plot.js";
import { t } from "./words.js";

// A column with more values than this names its cases, and does not group them.
const MOST_VALUES = 100;
const NO_VALUE = "(none)";

// What every spelling of one value has in common, as in cases/categories.py.
const keyOf = (value) => value.normalize("NFC").trim().replace(/\s+/g, " ").toLowerCase();

// A cell that holds a list counts under each item.
function valuesOf(item, column) {
  const cell = item.extra?.find(([name]) => keyOf(name) === keyOf(column));
  if (cell) return cell[2] ?? [cell[1]];
  // --by also takes the columns that have a role.
  const role = ["category", "critical", "expected", "id"].find((name) => name === keyOf(column));
  return [String((role && item[role]) ?? NO_VALUE)];
}

// The cases by value, as [value, cases].
function groupsOf(items, column) {
  const groups = new Map();
  for (const item of items) {
    for (const value of valuesOf(item, column)) {
      if (!groups.has(keyOf(value))) groups.set(keyOf(value), [value, new Set()]);
      groups.get(keyOf(value))[1].add(item);
    }
  }
  return [...groups.values()].map(([value, members]) => [value, [...members]]);
}

// The values of each column that is worth grouping by.
function columnsOf(items) {
  const columns = new Map();
  for (const [name, text, values] of items.flatMap((item) => item.extra ?? [])) {
    if (!columns.has(name)) columns.set(name, new Map());
    const known = columns.get(name);
    if (known.size <= MOST_VALUES) for (const value of values ?? [text]) known.set(keyOf(value), value);
  }
  const most = Math.min(MOST_VALUES, items.length - 1);
  const groups = ([, values]) => values.length <= most && values.every((value) => value.length <= 80);
  return new Map([...columns].map(([name, known]) => [name, [...known.values()].sort()]).filter(groups));
}

// What the table of cases can be narrowed by: "grader:NAME" and "field:NAME" that a case fails, and "COLUMN=VALUE".
export function whereOf(graders, fields) {
  const failing = (kind, measures) =>
    measures.filter(([, { rate }]) => rate < 1).map(([name]) => [`${kind}:${name}`, t("page.fails_measure", { name })]);
  const ofColumn = ([name, values]) => [name, values.map((value) => [`${name}=${value}`, `${name}: ${value}`])];
  function test(item, wanted) {
    if (item.missed?.includes(wanted)) return true;
    // A column's name may itself hold "=".
    const column = item.extra?.find(([name]) => wanted.startsWith(`${name}=`))?.[0] ?? wanted.split("=")[0];
    const key = keyOf(wanted.slice(column.length + 1));
    return valuesOf(item, column).some((value) => keyOf(value) === key);
  }
  const choices = (items) => [
    [t("report.grader_title"), failing("grader", graders)],
    [t("report.field_title"), failing("field", fields)],
    ...[...columnsOf(items)].map(ofColumn),
  ];
  return { test, choices };
}

// Wilson's 95% interval, as in stats/rates.py.
function wilson(rate, n) {
  const z = 1.959963984540054;
  const spread = z * Math.sqrt((rate * (1 - rate)) / n + z ** 2 / (4 * n ** 2));
  return [-spread, spread].map((side) => Math.min(1, Math.max(0, (rate + z ** 2 / (2 * n) + side) / (1 + z ** 2 / n))));
}

function rateOf(items) {
  const scored = items.filter((item) => item.scored);
  const passed = scored.reduce((sum, item) => sum + item.passed / item.scored, 0);
  const counts = { cases: items.length, scored: scored.length, passed, floor: null, before: null, delta: null };
  if (!scored.length) return { ...counts, rate: null, interval: null };
  return { ...counts, rate: passed / scored.length, interval: wilson(passed / scored.length, scored.length) };
}

// `pick(settings)` gives the link to some of the cases. The columns that --by named come first.
export function slicesCard({ report, cases }, pick) {
  const asked = Object.keys(report.slices ?? {});
  const names = [...new Set([...asked, ...columnsOf(cases).keys()])];
  if (!names.length) return null;
  const holder = h("div");
  const onchange = () => {
    remember({ by: chooser.value });
    draw();
  };
  const chosen = names.includes(setting("by")) ? setting("by") : names[0];
  const options = names.map((name) => h("option", { value: name, selected: name === chosen }, name));
  const chooser = h("select", { id: "by", "aria-label": t("page.column_to_group_by"), onchange }, options);
  function draw() {
    const column = chooser.value;
    const counted = () => groupsOf(cases, column).map(([value, items]) => [value, rateOf(items)]);
    const rates = asked.includes(column) ? Object.entries(report.slices[column]) : counted();
    const rows = rates.map(([value, rate]) => ({ title: h("a", pick({ where: `${column}=${value}` }), value), rate }));
    fill(holder, ratePlot(column, rows));
  }
  draw();
  return card([t("page.by_column"), chooser, h("span.muted", t("report.slices_never_gate"))], holder);
}

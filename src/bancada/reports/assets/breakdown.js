// The finer figures of a run: mixed-up labels, rates per field, judges, repeats, cost and latency.

import { badge } from "./badges.js";
import { card, h, table } from "./dom.js";
import { duration, money, number, percent, span } from "./figures.js";
import { named, t } from "./words.js";

// A matrix with more labels than this is mostly empty, and its mix-ups read better as a list.
const MATRIX_LABELS = 12;
const MATRIX_STRAYS = 3;
const STRAY_LENGTH = 20;
const MIX_UPS_SHOWN = 15;

const labelCell = (label, scope) => h("th.label", { scope, title: label }, h("span", named(label) || t("(empty)")));

function matrix(rows) {
  const labels = [...rows.keys()];
  const strays = new Map();
  for (const [got, n] of [...rows.values()].flatMap((row) => [...row])) {
    if (!rows.has(got)) strays.set(got, (strays.get(got) ?? 0) + n);
  }
  const commonest = [...strays.keys()].sort((a, b) => strays.get(b) - strays.get(a));
  // An output that is a whole sentence makes no column of its own.
  const labelLike = commonest.filter((got) => got !== "(other)" && got.length <= STRAY_LENGTH);
  const columns = [...labels, ...labelLike.slice(0, MATRIX_STRAYS)];
  const others = strays.size + labels.length > columns.length;
  const lines = labels.map((expected) => {
    const row = rows.get(expected);
    const total = [...row.values()].reduce((sum, n) => sum + n, 0);
    const counts = columns.map((got) => row.get(got) ?? 0);
    if (others) counts.push(total - counts.reduce((sum, n) => sum + n, 0));
    const cell = (n, place) =>
      h(`td${columns[place] === expected ? ".right" : n ? ".wrong" : ".none"}`, { "--share": n / total }, number(n));
    return h("tr", labelCell(expected, "row"), counts.map(cell));
  });
  const headers = [...columns, ...(others ? ["(other)"] : [])].map((label) => labelCell(label, "col"));
  return table(".matrix", [h("th.corner", t("expected ↓ output →")), ...headers], lines);
}

function mixUps(rows) {
  const cells = [...rows].flatMap(([expected, row]) => [...row].map(([got, n]) => [expected, got, n]));
  const wrong = cells.filter(([expected, got]) => expected !== got).sort((a, b) => b[2] - a[2]);
  if (!wrong.length) return h("p.muted", t("No label was mixed up."));
  const line = ([expected, got, n]) =>
    h("tr", h("td", h("div.clip", expected)), h("td", h("div.clip", named(got))), h("td.figure", number(n)));
  return [
    table("", [t("Expected"), t("Output"), h("th.figure", t("Trials"))], wrong.slice(0, MIX_UPS_SHOWN).map(line)),
    wrong.length > MIX_UPS_SHOWN &&
      h("p.muted", t("The commonest {n} of {all}.", { n: MIX_UPS_SHOWN, all: wrong.length })),
  ];
}

export function confusionCard({ confusion }) {
  const rows = new Map(Object.entries(confusion).map(([expected, row]) => [expected, new Map(Object.entries(row))]));
  if (!rows.size) return null;
  return rows.size <= MATRIX_LABELS
    ? card(t("Confusion matrix"), matrix(rows))
    : card(t("Mixed-up labels"), mixUps(rows));
}

export function fieldsCard({ fields }) {
  const rows = Object.entries(fields).map(([name, field]) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("code", name)),
      h("td.meter", h("div", h("i", { "--to": field.rate }))),
      h("td.figure.muted", `${number(field.passed)}/${number(field.trials)}`),
      h("td.figure", percent(field.rate)),
    ),
  );
  const headers = [
    t("Field"),
    h("th", h("span.unseen", t("Plot"))),
    h("th.figure", t("Passed")),
    h("th.figure", t("Rate")),
  ];
  return rows.length ? card(t("By field"), table("", headers, rows)) : null;
}

const tile = (label, value, note) => h("div", h("dt", label), h("dd", value), note && h("dd.note", note));

export function judgesCard({ judges }) {
  const trust = {
    trusted: () => badge("pass", t("trusted")),
    not_trusted: () => badge("fail", t("not trusted")),
    too_few_labels: () => badge("incomplete", t("too few labels")),
    uncalibrated: () => badge("incomplete", t("not measured")),
  };
  const about = (judge) => [
    h("h3", h("code", judge.grader), trust[judge.status]()),
    h(
      "dl.tiles",
      tile(t("Passed by the judge"), percent(judge.rate), t("cases judged: {n}", { n: judge.reached })),
      judge.corrected !== null && tile(t("Corrected for its errors"), percent(judge.corrected), span(judge.interval)),
      judge.sensitivity !== null && tile(t("Good outputs passed"), percent(judge.sensitivity)),
      judge.specificity !== null && tile(t("Bad outputs caught"), percent(judge.specificity)),
    ),
  ];
  return judges.length ? card(t("Judge"), judges.map(about)) : null;
}

export function repeatsCard({ overall }) {
  const rows = Object.entries(overall.pass_all ?? {}).map(([k, rate]) =>
    h("tr", h("th", { scope: "row" }, k), h("td.figure", percent(rate)), h("td.figure", percent(overall.pass_any[k]))),
  );
  const headers = [t("Trials"), h("th.figure", t("All of them pass")), h("th.figure", t("At least one passes"))];
  return rows.length ? card(t("Steadiness"), table("", headers, rows)) : null;
}

export function spendingCard({ usage, overall, comparison }) {
  const was = (value, written) => typeof value === "number" && t("was {value}", { value: written(value) });
  const reruns = usage.trials - overall.trials;
  return card(
    t("Cost and latency"),
    h(
      "dl.tiles",
      tile(t("Cost"), money(usage.cost), usage.cost === null && t("unknown")),
      tile(t("Per trial"), money(usage.cost_per_trial), was(comparison?.cost_per_trial, money)),
      tile(t("Median time"), duration(usage.median_seconds), was(comparison?.median_seconds, duration)),
      tile(t("95th percentile"), duration(usage.p95_seconds)),
      tile(t("Trials"), number(usage.trials), reruns > 0 && t("re-runs: {n}", { n: reruns })),
      tile(t("Model calls"), number(usage.model_calls), usage.model_calls === null && t("none observed")),
      usage.input_tokens !== null && tile(t("Tokens in"), number(usage.input_tokens)),
      usage.output_tokens !== null && tile(t("Tokens out"), number(usage.output_tokens)),
      usage.judge_calls > 0 && tile(t("Judge calls"), number(usage.judge_calls), money(usage.judge_cost)),
    ),
  );
}

// The finer figures of a run: mixed-up labels, rates per field, judges, repeats, cost and latency.

import { badge } from "./badges.js";
import { card, h, table } from "./dom.js";
import { duration, exactPercent, money, number, percent, span } from "./figures.js";
import { named, t } from "./words.js";

// A matrix with more labels than this is mostly empty, and its mix-ups read better as a list.
const MATRIX_LABELS = 12;
const MATRIX_STRAYS = 3;
const STRAY_LENGTH = 20;
const MIX_UPS_SHOWN = 15;

const labelCell = (label, scope) => h("th.label", { scope, title: label }, h("span", named(label) || t("report.empty")));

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
  return table(".matrix", [h("th.corner", t("page.matrix_corner")), ...headers], lines);
}

function mixUps(rows) {
  const cells = [...rows].flatMap(([expected, row]) => [...row].map(([got, n]) => [expected, got, n]));
  const wrong = cells.filter(([expected, got]) => expected !== got).sort((a, b) => b[2] - a[2]);
  if (!wrong.length) return h("p.muted", t("page.no_label_was_mixed_up"));
  const line = ([expected, got, n]) =>
    h("tr", h("td", h("div.clip", expected)), h("td", h("div.clip", named(got))), h("td.figure", number(n)));
  return [
    table("", [t("report.expected_title"), t("report.output_title"), h("th.figure", t("page.trials"))], wrong.slice(0, MIX_UPS_SHOWN).map(line)),
    wrong.length > MIX_UPS_SHOWN &&
      h("p.muted", t("page.commonest", { n: MIX_UPS_SHOWN, all: wrong.length })),
  ];
}

export function confusionCard({ confusion }) {
  const rows = new Map(Object.entries(confusion).map(([expected, row]) => [expected, new Map(Object.entries(row))]));
  if (!rows.size) return null;
  return rows.size <= MATRIX_LABELS
    ? card(t("page.confusion_matrix"), matrix(rows))
    : card(t("page.mixed_up_labels"), mixUps(rows));
}

const tile = (label, value, note) => h("div", h("dt", label), h("dd", value), note && h("dd.note", note));

export function judgesCard({ judges }) {
  const trust = {
    trusted: () => badge("pass", t("report.trusted")),
    not_trusted: () => badge("fail", t("report.not_trusted")),
    too_few_labels: () => badge("incomplete", t("report.too_few_labels")),
    uncalibrated: () => badge("incomplete", t("page.not_measured")),
  };
  const about = (judge) => [
    h("h3", h("code", judge.grader), trust[judge.status]()),
    h(
      "dl.tiles",
      tile(t("page.passed_by_the_judge"), percent(judge.rate), t("page.cases_judged", { n: judge.reached })),
      judge.corrected !== null && tile(t("page.corrected_for_its_errors"), percent(judge.corrected), span(judge.interval)),
      judge.sensitivity !== null && tile(t("page.good_outputs_passed"), percent(judge.sensitivity)),
      judge.specificity !== null && tile(t("page.bad_outputs_caught"), percent(judge.specificity)),
    ),
  ];
  return judges.length ? card(t("report.judge_title"), judges.map(about)) : null;
}

export function repeatsCard({ overall }) {
  const rows = Object.entries(overall.pass_all ?? {}).map(([k, rate]) =>
    h("tr", h("th", { scope: "row" }, k), h("td.figure", percent(rate)), h("td.figure", percent(overall.pass_any[k]))),
  );
  const headers = [t("page.trials"), h("th.figure", t("page.all_of_them_pass")), h("th.figure", t("page.at_least_one_passes"))];
  return rows.length ? card(t("page.steadiness"), table("", headers, rows)) : null;
}

export function spendingCard({ usage, overall, comparison }, gate) {
  const was = (value, written) => typeof value === "number" && t("report.was", { value: written(value) });
  const limit = (value, written) => value !== null && t("report.limit_is", { value: written(value) });
  const costNotes = [
    was(comparison?.cost_per_trial, money),
    limit(gate.cost_per_trial, money),
    limit(gate.cost_rise, (share) => `+${exactPercent(share)}`),
  ];
  const reruns = usage.trials - overall.trials;
  return card(
    t("page.cost_and_latency"),
    h(
      "dl.tiles",
      tile(t("page.cost"), money(usage.cost), usage.cost === null && t("report.unknown")),
      tile(t("page.per_trial"), money(usage.cost_per_trial), costNotes.filter(Boolean).join(", ")),
      tile(t("page.median_time"), duration(usage.median_seconds), was(comparison?.median_seconds, duration)),
      tile(t("page.p95"), duration(usage.p95_seconds), limit(gate.p95_seconds, duration)),
      tile(t("page.trials"), number(usage.trials), reruns > 0 && t("page.reruns", { n: reruns })),
      tile(t("page.model_calls"), number(usage.model_calls), usage.model_calls === null && t("page.none_observed")),
      usage.input_tokens !== null && tile(t("page.tokens_in"), number(usage.input_tokens)),
      usage.output_tokens !== null && tile(t("page.tokens_out"), number(usage.output_tokens)),
      usage.judge_calls > 0 && tile(t("page.judge_calls"), number(usage.judge_calls), money(usage.judge_cost)),
      usage.aside_calls > 0 && tile(t("page.aside_calls"), number(usage.aside_calls), money(usage.aside_cost)),
      usage.median_turns !== null && tile(t("page.median_turns"), number(usage.median_turns, 1)),
      usage.median_tool_calls !== null && tile(t("page.median_tool_calls"), number(usage.median_tool_calls, 1)),
    ),
  );
}

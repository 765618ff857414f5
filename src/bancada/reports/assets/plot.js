// Rates and their intervals against floors and the baseline. A plot is a table, so every mark is also a figure.

import { moveOf } from "./badges.js";
import { card, fill, h, icon, table } from "./dom.js";
import { exactPercent, gaps, number, outOf, percent, span } from "./figures.js";
import { inLanguage, named, t } from "./words.js";

const ROWS_SHOWN = 12;

const isUnder = (rate) => rate.rate !== null && rate.floor !== null && rate.rate < rate.floor - 1e-9;

function track(rate) {
  const at = (kind, from, to = from) => from !== null && h(`i.${kind}`, { "--from": from, "--to": to });
  const label = [
    t("page.interval_is", { span: span(rate.interval) }),
    rate.floor !== null && t("report.floor_is", { value: exactPercent(rate.floor) }),
    rate.before !== null && t("report.was", { value: percent(rate.before) }),
  ];
  const title = label.filter(Boolean).join(", ");
  return h(
    "div.track",
    { role: "img", "aria-label": title, title },
    rate.interval && at("range", ...rate.interval),
    at("floor", rate.floor),
    at("before", rate.before),
    at("rate", rate.rate),
  );
}

function plotRow({ title, rate, blamed, remark, total }, compared) {
  const under = isUnder(rate);
  const remarks = [
    under && h("b.bad", icon("cross"), t("page.under_the_floor_of", { value: exactPercent(rate.floor) })),
    !under && blamed && h("b.bad", icon("cross"), t("page.fails_the_gate")),
    gaps(rate).map((gap) => h("b.warn", gap)),
    remark && h("span", remark),
  ];
  return h(
    `tr${total ? ".total" : ""}${under || blamed ? ".blamed" : ""}`,
    h("th", { scope: "row" }, title, h("div.remarks", remarks)),
    h("td.figure.count", outOf(rate)),
    h("td.figure.share", percent(rate.rate, rate.floor)),
    h("td.drawn", track(rate)),
    h("td.figure.muted.span", span(rate.interval)),
    compared && h("td.figure.change", moveOf(rate)),
  );
}

function legend(rates) {
  const key = (kind, text) => h("li", h("span.key", h(`i.${kind}`)), text);
  return h(
    "ul.legend",
    { "aria-hidden": "true" },
    key("rate", t("page.key_rate")),
    key("range", t("report.interval")),
    rates.some((rate) => rate.floor !== null) && key("floor", t("page.key_floor")),
    rates.some((rate) => rate.delta !== null) && key("before", t("page.key_baseline")),
  );
}

// `rows` are { title, rate }, and may be `blamed` by the gate or have a `remark`. They are shown worst first,
// and then the `overall` rate.
export function ratePlot(subject, rows, overall = null) {
  const all = [...rows].sort((a, b) => (a.rate.rate ?? -1) - (b.rate.rate ?? -1));
  const total = overall ? [{ title: t("report.overall"), rate: overall, total: true }] : [];
  const rates = [...all, ...total].map((row) => row.rate);
  const compared = rates.some((rate) => rate.delta !== null);
  const ticks = () => [0, 25, 50, 75, 100].map((at) => h("span", { "--from": at / 100 }, `${at}%`));
  const headers = () => [
    subject,
    h("th.figure.count", t("report.passed_title")),
    h("th.figure.share", t("report.rate_title")),
    h("th.drawn", h("span.unseen", t("page.plot")), h("div.axis", { "aria-hidden": "true" }, ticks())),
    h("th.figure.span", t("report.interval")),
    compared && h("th.figure.change", t("report.change_title")),
  ];
  const holder = h("div", { tabindex: -1 });
  function showAll() {
    draw(true);
    holder.focus({ preventScroll: true });
  }
  function draw(everything) {
    const shown = all.filter((row, place) => everything || place < ROWS_SHOWN || row.blamed);
    const lines = [...shown, ...total].map((row) => plotRow(row, compared));
    const more = h("button.more", { onclick: showAll }, t("page.show_all", { n: all.length }));
    fill(holder, table(".plot", headers(), lines), shown.length < all.length && more);
  }
  draw(all.length <= ROWS_SHOWN + 3);
  return [legend(rates), holder];
}

// While a run is `running`, no category is said to fail the gate.
export function categoryPlot(report, pick, running = false, adviceOnThin = null) {
  const needs = new Map(report.warnings.filter((w) => w.code === "thin_category").map((w) => [w.category, w.needs]));
  const reasons = running || report.verdict !== "fail" ? [] : report.reasons;
  const blamed = new Set(reasons.filter(({ code }) => code !== "unscored").map(({ category }) => category));
  const rows = Object.entries(report.categories).map(([name, rate]) => {
    const missing = needs.get(name) - (rate.distinct ?? rate.cases);
    const waiting = rate.waiting > 0 ? `; ${t("report.waiting", { n: rate.waiting })}` : "";
    const remark = missing > 0 && t("report.thin", { n: missing }) + waiting;
    return { title: h("a", pick(name), named(name)), rate, blamed: blamed.has(name), remark };
  });
  const title = rows.length ? t("page.by_category_worst_first") : t("page.pass_rate");
  const thin = adviceOnThin && rows.some((row) => row.remark);
  const advice = thin && h("p.muted", inLanguage(adviceOnThin));
  const paired = report.comparison?.paired;
  const note = paired > 0 && paired < report.overall.scored && h("p.muted", t("report.change_is_over", { n: paired }));
  return card(title, ratePlot(t("report.category_title"), rows, report.overall), note, advice);
}

// The graders or the fields. `kind` is "grader" or "field", and `measures` are [name, rate].
export function measurePlot(report, kind, measures, pick) {
  if (!measures.length) return null;
  const blamed = new Set(report.reasons.map((reason) => reason[kind]));
  const rows = measures.map(([name, given]) => {
    // A field counts its passes by trial, and in a report of an earlier release it counts no cases.
    const scored = given.scored || (given.trials ?? 0);
    const rate = { ...given, scored, passed: given.rate * scored, cases: scored };
    const scoreDiffers = rate.score !== null && Math.abs(rate.score - rate.rate) > 1e-9;
    const remarks = [
      given.scored < given.cases && t("report.cases_scored", { n: given.scored, all: given.cases }),
      scoreDiffers && t("report.mean_score", { score: number(rate.score, 2) }),
    ];
    const remark = remarks.filter(Boolean).join("; ");
    return { title: h("a", pick({ where: `${kind}:${name}` }), h("code", name)), rate, blamed: blamed.has(name), remark };
  });
  if (kind === "field") return card(t("page.by_field"), ratePlot(t("report.field_title"), rows));
  return card(t("page.by_grader"), ratePlot(t("report.grader_title"), rows));
}

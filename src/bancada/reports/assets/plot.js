// Each category's rate and interval against its floor and baseline. It is a table, so every mark is also a figure.

import { moveOf } from "./badges.js";
import { card, fill, h, icon, table } from "./dom.js";
import { exactPercent, gaps, outOf, percent, span } from "./figures.js";
import { named, t, tn } from "./words.js";

const CATEGORIES_SHOWN = 12;

const isUnder = (rate) => rate.rate !== null && rate.floor !== null && rate.rate < rate.floor - 1e-9;

function track(rate) {
  const at = (kind, from, to = from) => from !== null && h(`i.${kind}`, { "--from": from, "--to": to });
  const label = [
    t("95% interval: {span}", { span: span(rate.interval) }),
    rate.floor !== null && t("floor {value}", { value: exactPercent(rate.floor) }),
    rate.before !== null && t("was {value}", { value: percent(rate.before) }),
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

// While a run is `running`, no category is said to fail the gate.
export function categoryPlot(report, pick, running = false) {
  const needs = new Map(report.warnings.filter((w) => w.code === "thin_category").map((w) => [w.category, w.needs]));
  const reasons = running ? [] : report.reasons;
  const blamed = new Set(reasons.filter(({ code }) => code !== "unscored").map(({ category }) => category));
  const rates = [report.overall, ...Object.values(report.categories)];
  const compared = rates.some((rate) => rate.delta !== null);

  function row(name, rate) {
    const overall = name === null;
    const missing = needs.get(name) - rate.cases;
    const remarks = [
      isUnder(rate) && h("b.bad", icon("cross"), t("under the floor of {value}", { value: exactPercent(rate.floor) })),
      !isUnder(rate) && !overall && blamed.has(name) && h("b.bad", icon("cross"), t("fails the gate")),
      gaps(rate).map((gap) => h("b.warn", gap)),
      missing > 0 && h("span", tn(missing, "thin: needs {n} more case", "thin: needs {n} more cases")),
    ];
    return h(
      `tr${overall ? ".total" : ""}${isUnder(rate) || (!overall && blamed.has(name)) ? ".blamed" : ""}`,
      h("th", { scope: "row" }, overall ? t("Overall") : h("a", pick(name), named(name)), h("div.remarks", remarks)),
      h("td.figure.count", outOf(rate)),
      h("td.figure.share", percent(rate.rate, rate.floor)),
      h("td.drawn", track(rate)),
      h("td.figure.muted.span", span(rate.interval)),
      compared && h("td.figure.change", moveOf(rate)),
    );
  }

  // An object puts names like "2024" first, so the core's worst-first order is restored here.
  const all = Object.entries(report.categories).sort(([, a], [, b]) => (a.rate ?? -1) - (b.rate ?? -1));
  const axis = h(
    "div.axis",
    { "aria-hidden": "true" },
    [0, 25, 50, 75, 100].map((at) => h("span", { "--from": at / 100 }, `${at}%`)),
  );
  const headers = () => [
    t("Category"),
    h("th.figure.count", t("Passed")),
    h("th.figure.share", t("Rate")),
    h("th.drawn", h("span.unseen", t("Plot")), axis),
    h("th.figure.span", t("95% interval")),
    compared && h("th.figure.change", t("Change")),
  ];
  const holder = h("div");
  function draw(everything) {
    const rows = all.filter(([name], place) => everything || place < CATEGORIES_SHOWN || blamed.has(name));
    const more = t("Show all {n} categories", { n: all.length });
    fill(
      holder,
      table(".plot", headers(), [rows.map(([name, rate]) => row(name, rate)), row(null, report.overall)]),
      rows.length < all.length && h("button.more", { onclick: () => draw(true) }, more),
    );
  }
  draw(all.length <= CATEGORIES_SHOWN + 3);

  const key = (kind, text) => h("li", h("span.key", h(`i.${kind}`)), text);
  const legend = h(
    "ul.legend",
    { "aria-hidden": "true" },
    key("rate", t("rate")),
    key("range", t("95% interval")),
    rates.some((rate) => rate.floor !== null) && key("floor", t("floor")),
    compared && key("before", t("baseline")),
  );
  return card(all.length ? t("By category, worst first") : t("Pass rate"), legend, holder);
}

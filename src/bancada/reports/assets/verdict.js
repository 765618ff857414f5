// The top of a run: what was evaluated, the verdict, and why.

import { look, tag } from "./badges.js";
import { fold, h, icon } from "./dom.js";
import { duration, gaps, money, passedOf, percent, shortVersion, span, when } from "./figures.js";
import { comparisonInPortuguese, noticeInPortuguese } from "./notices_pt.js";
import { inPortuguese, t, tn } from "./words.js";

// Of more notices than this, only the first few are shown at once.
const MANY_NOTICES = 5;
const FEW_NOTICES = 3;

// `titled` is for under the comparison's own title, which the sentence would repeat.
export function comparisonWords(comparison, { titled = false } = {}) {
  const said = inPortuguese ? comparisonInPortuguese(comparison) : comparison.message;
  // "Noise" is about the cases that broke. Beside a clear rise, it would seem to be about the rise.
  if (comparison.status === "noise" && comparison.interval[0] > 0) {
    return `${t("The overall rate rose by more than noise.")} ${said}`;
  }
  return titled ? said.replace(`${look("unchanged").word}. `, "") : said;
}

export function kindTags({ kind, model, filtered, benchmark }) {
  return [
    kind === "approve" && tag(t("approval")),
    kind === "regrade" && tag(t("regrade")),
    model && tag(model),
    filtered && tag(t("only some cases")),
    benchmark && tag(t("benchmark: it does not decide")),
  ];
}

export function runHeading(run, actions) {
  const { report } = run;
  const facts = [
    [t("run"), " ", h("code", report.run)],
    [t("version"), " ", h("code", shortVersion(report.version))],
    when(report.started),
    tn(report.overall.cases, "{n} case", "{n} cases"),
    report.seconds !== null && duration(report.seconds),
    report.usage.cost > 0 && money(report.usage.cost),
  ];
  return heading([report.eval, kindTags({ ...report, filtered: run.filtered })], facts, actions);
}

export function heading(title, facts = [], actions = null) {
  const items = facts.filter(Boolean).map((fact) => h("li", fact));
  return h("header.heading", h("div", h("h1", title), h("ul.facts", items)), actions && h("div.actions", actions));
}

export function noticeList(notices, run, shape) {
  const item = (notice) => {
    const [text, original] = inPortuguese ? noticeInPortuguese(notice, run) : [notice.message, null];
    // A format break quotes a line to paste.
    const pieces = notice.line
      ? text.split(notice.line).map((rest, at) => [at > 0 && h("code", notice.line), rest])
      : text;
    return h("li", shape && icon(shape), h("div", pieces, original && h("small", { lang: "en" }, original)));
  };
  const shown = notices.length > MANY_NOTICES ? FEW_NOTICES : notices.length;
  const rest = notices.slice(shown);
  return [
    h("ul.notices", notices.slice(0, shown).map(item)),
    rest.length > 0 && fold(t("{n} more", { n: rest.length }), () => h("ul.notices", rest.map(item))),
  ];
}

export function banner(state, body, aside) {
  const { tone, shape, word } = look(state);
  return h(`section.banner.${tone}`, h("div.seal", icon(shape)), h("div.said", h("h2", word), body), aside);
}

export function verdictBanner(run) {
  const { report } = run;
  const { overall, comparison } = report;
  const running = run.state === "running";
  const progress = { value: overall.scored, max: overall.cases, "aria-label": t("Cases scored") };
  const casesLeft = overall.scored < overall.cases;
  // What a part of the cases falls short of is no verdict yet, so it is not given as one.
  const underWay = () => [
    h("p", casesLeft ? t("No verdict yet.") : t("No verdict yet: some cases are being run again.")),
    h("progress", progress),
  ];
  const ended = () => [
    report.reasons.length > 0 ? noticeList(report.reasons, run) : h("p", t("Nothing in this run fails the gate.")),
    !report.reasons.length && comparison && h("p", comparisonWords(comparison)),
    !report.reasons.length && run.filtered && h("p", h("b", t("Only some cases ran, and the others may fail."))),
  ];
  const aside = h(
    "div.headline",
    h("strong", percent(overall.rate, overall.floor)),
    h("span", passedOf(overall, running)),
    overall.interval && !running && h("span", t("95% interval: {span}", { span: span(overall.interval) })),
    gaps(overall).map((gap) => h("b", gap)),
  );
  if (running) return banner("running", underWay(), aside);
  return banner(run.state === "interrupted" ? run.state : report.verdict, ended(), aside);
}

export function warningsOf(run, wanted) {
  const warnings = run.report.warnings.filter((warning) => wanted(warning.code));
  if (!warnings.length || run.state === "running") return null;
  return h("section.warnings", { "aria-label": t("Warnings") }, noticeList(warnings, run, "warning"));
}

// The top of a run: what was evaluated, the verdict, and why.

import { look, tag } from "./badges.js";
import { fold, h, icon } from "./dom.js";
import { duration, gaps, money, passedOf, percent, shortVersion, span, when } from "./figures.js";
import { unbroken } from "./text.js";
import { inLanguage, t } from "./words.js";

// Of more notices than this, only the first few are shown at once.
const MANY_NOTICES = 5;
const FEW_NOTICES = 3;

// `titled` is for under the comparison's own title, which the sentence would repeat.
export function comparisonWords(comparison, { titled = false } = {}) {
  const said = inLanguage(comparison.message);
  // "Noise" is about the cases that broke. Beside a clear rise, it would seem to be about the rise.
  if (comparison.status === "noise" && comparison.interval[0] > 0) {
    return `${t("page.rate_rose")} ${said}`;
  }
  return titled ? said.replace(`${look("unchanged").word}. `, "") : said;
}

export function kindTags({ kind, model, filtered, benchmark }) {
  return [
    kind === "approve" && tag(t("page.approval")),
    kind === "regrade" && tag(t("page.regrade")),
    model && tag(model),
    filtered && tag(t("page.only_some_cases")),
    benchmark && tag(t("report.benchmark")),
  ];
}

export function runHeading(run, actions) {
  const { report } = run;
  const facts = [
    [t("page.run"), " ", h("code", report.run)],
    [t("page.version"), " ", h("code", shortVersion(report.version))],
    when(report.started),
    t("report.cases", { n: report.overall.cases }),
    report.seconds !== null && duration(report.seconds),
    report.usage.cost > 0 && money(report.usage.cost),
  ];
  return heading([report.eval, kindTags({ ...report, filtered: run.filtered })], facts, actions);
}

export function heading(title, facts = [], actions = null) {
  const items = facts.filter(Boolean).map((fact) => h("li", fact));
  return h("header.heading", h("div", h("h1", { tabindex: -1 }, title), h("ul.facts", items)), actions && h("div.actions", actions));
}

export function noticeList(notices, shape) {
  const item = (notice) => {
    const text = inLanguage(notice.message);
    // A format break quotes a line to paste.
    const pieces = notice.line
      ? text.split(notice.line).map((rest, at) => [at > 0 && h("code", notice.line), rest])
      : unbroken(text);
    return h("li", shape && icon(shape), h("div", pieces));
  };
  const shown = notices.length > MANY_NOTICES ? FEW_NOTICES : notices.length;
  const rest = notices.slice(shown);
  return [
    h("ul.notices", notices.slice(0, shown).map(item)),
    rest.length > 0 && fold(t("page.more", { n: rest.length }), () => h("ul.notices", rest.map(item))),
  ];
}

export function banner(state, body, aside) {
  const { tone, shape, word } = look(state);
  return h(`section.banner.${tone}`, h("div.seal", icon(shape)), h("div.said", h("h2", word), body), aside);
}

// The codes of the notices that reasons merely follow from, such as a format break.
function causesIn({ reasons, warnings }) {
  const codes = new Set([...reasons, ...warnings].filter((notice) => !notice.follows).map((notice) => notice.code));
  return new Set(reasons.map((reason) => reason.follows).filter((code) => codes.has(code)));
}

// The reasons for a verdict. A cause comes first, and what follows from it is folded.
export function reasonList(report) {
  const codes = causesIn(report);
  const causes = [...report.warnings, ...report.reasons].filter((notice) => codes.has(notice.code));
  const following = report.reasons.filter((reason) => codes.has(reason.follows));
  const others = report.reasons.filter((reason) => !codes.has(reason.code) && !codes.has(reason.follows));
  return [
    causes.length > 0 && noticeList(causes),
    following.length > 0 && fold(t("report.following", { n: following.length }), () => noticeList(following)),
    others.length > 0 && noticeList(others),
  ];
}

export function verdictBanner(run) {
  const { report } = run;
  const { overall, comparison } = report;
  const running = run.state === "running";
  const progress = { value: overall.scored, max: overall.cases, "aria-label": t("page.cases_scored") };
  const casesLeft = overall.scored < overall.cases;
  // What a part of the cases falls short of is no verdict yet, so it is not given as one.
  const underWay = () => [
    h("p", casesLeft ? t("page.no_verdict_yet") : t("page.rerunning")),
    h("progress", progress),
  ];
  const whyNotGated = inLanguage(report.warnings.find(({ code }) => code === "no_gate")?.message);
  const passed = () => [
    h("p", run.standing === "not_gated" ? (whyNotGated ?? t("report.nothing_checked")) : t("page.gate_met")),
    comparison && h("p", comparisonWords(comparison)),
    run.filtered && h("p", h("b", t("report.only_some_ran"))),
  ];
  const aside = h(
    "div.headline",
    h("strong", percent(overall.rate, overall.floor)),
    h("span", passedOf(overall, running)),
    overall.interval && !running && h("span", t("page.interval_is", { span: span(overall.interval) })),
    gaps(overall).map((gap) => h("b", gap)),
  );
  if (running) return banner("running", underWay(), aside);
  const state = run.state === "interrupted" ? run.state : run.standing;
  return banner(state, report.reasons.length ? reasonList(report) : passed(), aside);
}

// Whether the run's banner says what a warning of this code says.
export function inBanner(run, code) {
  return causesIn(run.report).has(code) || (code === "no_gate" && run.standing === "not_gated");
}

export function warningsOf(run, wanted) {
  const warnings = run.report.warnings.filter((warning) => wanted(warning.code));
  if (!warnings.length || run.state === "running") return null;
  return h("section.warnings", { "aria-label": t("report.warnings_title") }, noticeList(warnings, "warning"));
}

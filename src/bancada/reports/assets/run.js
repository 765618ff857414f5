// A whole run, as the report file and the app both show it.

import { badge, caseBadge, tag } from "./badges.js";
import { confusionCard, judgesCard, repeatsCard, spendingCard } from "./breakdown.js";
import { caseBrowser } from "./browser.js";
import { baselineCard, movedCard } from "./changes.js";
import { h, icon } from "./dom.js";
import { pairwiseCard } from "./pairwise.js";
import { categoryPlot, measurePlot } from "./plot.js";
import { textsOf } from "./search.js";
import { slicesCard, whereOf } from "./slices.js";
import { clipped, startOf, unbroken } from "./text.js";
import { inBanner, runHeading, verdictBanner, warningsOf } from "./verdict.js";
import { inLanguage, t } from "./words.js";

const STATE_ORDER = ["crashed", "failed", "flaky", "unscored", "passed", "pending"];

const worstOf = (item) => item.trials[item.worst ?? 0];

export function inputCell(item) {
  return h("td.input", item.file && h("div.file", icon("file"), item.file), clipped(item.input));
}

// The error, or a grader's reason, why the case did not pass. `moved` may name the grader or the field that broke.
function whyOf(item, moved = null) {
  const trial = worstOf(item);
  const failed = trial?.grades.filter(([, status]) => status === "failed") ?? [];
  const [grader, , , worded] = failed.find(([name]) => name === moved?.grader) ?? failed[0] ?? [];
  if (trial?.error || !grader) return trial?.error;
  const reason = inLanguage(worded) || t("report.failed");
  // `fields` gives a reason for each wrong field, and the one that broke may be the last.
  const from = moved?.field ? Math.max(0, reason.indexOf(`${moved.field}: `)) : 0;
  return (trial.grades.length > 1 && !from ? `${grader}: ` : "") + reason.slice(from);
}

export function outputOf(item, { besideExpected = false, moved = null } = {}) {
  const [why, output] = [whyOf(item, moved), worstOf(item)?.output];
  const obvious = besideExpected && why === t("report.expected_got", { expected: item.expected, got: output });
  return [clipped(output), why && !obvious && h("div.clip.why", unbroken(startOf(why)))];
}

export function caseTitle(item) {
  return [h("span.id", item.id), item.category && tag(item.category), item.critical && tag(t("report.critical"))];
}

// None for one grader with no floor, whose rate is the overall one.
function gradersToShow({ graders }) {
  const all = Object.entries(graders);
  return all.length > 1 || all.some(([, rate]) => rate.floor !== null) ? all : [];
}

// An id may be "constructor", which every object has.
const moveIn = ({ comparison }, id) => comparison && Object.hasOwn(comparison.moved, id) && comparison.moved[id];

function runBrowser({ report, cases }, { detail, moreTexts }) {
  const among = (names = []) => {
    const set = new Set(names);
    return (item) => set.has(item.id);
  };
  const { broken, fixed, added, edited } = report.comparison ?? {};
  const [isBroken, isFixed] = [among(broken), among(fixed)];
  const moves = (item) => [isBroken(item) && badge("broken"), isFixed(item) && badge("fixed")];
  const rank = (item) => (isBroken(item) ? -1 : STATE_ORDER.indexOf(item.state));
  const output = (item) => outputOf(item, { besideExpected: true, moved: moveIn(report, item.id) });
  const anyExpected = cases.some((item) => item.expected !== null);
  return caseBrowser({
    items: [...cases].sort((a, b) => rank(a) - rank(b)),
    filters: [
      ["failed", t("report.failed_title"), among(report.failed)],
      ["broken", t("report.broke_title"), isBroken],
      ["fixed", t("report.fixed_title"), isFixed],
      ["flaky", t("report.flaky_title"), among(report.flaky)],
      ["always", t("report.always_fails_title"), among(report.always_failing)],
      ["crashed", t("page.crashed"), (item) => worstOf(item)?.status === "crashed"],
      ["unscored", t("report.unscored_title"), among(report.unscored)],
      ["critical", t("page.critical"), (item) => item.critical],
      ["added", t("page.added"), among(added)],
      ["edited", t("page.edited"), among(edited)],
      ["passed", t("page.passing"), (item) => item.state === "passed"],
    ],
    headers: () => [
      h("th.state", t("page.result")),
      h("th.case", t("report.case_title")),
      t("report.input_title"),
      anyExpected && h("th.expected", t("report.expected_title")),
      t("report.output_title"),
    ],
    cells: (item, link) => [
      h("td.state", caseBadge(item), moves(item)),
      h("td.case", link, h("div.muted", item.category, item.critical && tag(t("report.critical")))),
      inputCell(item),
      anyExpected && h("td.expected", { "data-label": t("report.expected_title") }, clipped(item.expected)),
      h("td", { "data-label": t("report.output_title") }, output(item)),
    ],
    where: whereOf(gradersToShow(report), Object.entries(report.fields)),
    texts: textsOf,
    moreTexts,
    opened: async (item) => [[caseTitle(item), caseBadge(item), moves(item)], await detail(item)],
  });
}

// `detail(item)` gives the content of a case's sheet, and `moreTexts()` what search reads of its steps and calls.
export function runView(run, { detail, moreTexts, actions = null }) {
  const { report } = run;
  const browser = runBrowser(run, { detail, moreTexts });
  const summary = (name) => {
    const item = run.cases.find((each) => each.id === name);
    return item && clipped(whyOf(item, moveIn(report, name)) || item.input);
  };
  // The plot itself says which categories are thin, and how thin.
  const warnings = warningsOf(run, (code) => code !== "thin_category" && code !== "small_eval" && !inBanner(run, code));
  const changes = h("div.columns", movedCard(report, browser, summary), baselineCard(run));
  const figures = [confusionCard(report), judgesCard(report), repeatsCard(report), spendingCard(report, run.gate)];
  return [
    runHeading(run, actions),
    verdictBanner(run),
    pairwiseCard(run),
    // What broke and what changed belong on the first screen. After a pass, the warnings do.
    report.reasons.length ? [changes, warnings] : [warnings, changes],
    categoryPlot(report, (category) => browser.linkToAll({ category }), run.state === "running", run.advice_on_thin),
    measurePlot(report, "grader", gradersToShow(report), browser.linkToAll),
    measurePlot(report, "field", Object.entries(report.fields), browser.linkToAll),
    slicesCard(run, browser.linkToAll),
    warningsOf(run, (code) => code === "small_eval"),
    h("div.columns", figures),
    browser.node,
  ];
}

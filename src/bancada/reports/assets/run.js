// A whole run, as the report file and the app both show it.

import { badge, caseBadge, tag } from "./badges.js";
import { confusionCard, fieldsCard, judgesCard, repeatsCard, spendingCard } from "./breakdown.js";
import { caseBrowser } from "./browser.js";
import { baselineCard, movedCard } from "./changes.js";
import { h, icon } from "./dom.js";
import { categoryPlot } from "./plot.js";
import { runHeading, verdictBanner, warningsOf } from "./verdict.js";
import { reasonWords, t } from "./words.js";

const STATE_ORDER = ["crashed", "failed", "flaky", "unscored", "passed", "pending"];

const worstOf = (item) => item.trials[item.worst ?? 0];

// About what two lines of a row hold. The browser would lay out all of a longer text, only to hide it.
const CLIPPED = 140;

const startOf = (text) => (text?.length > CLIPPED ? `${text.slice(0, CLIPPED).replace(/\p{Cs}$/u, "")}…` : text);

// In a row, an object's outer braces only take up room.
export const clipped = (text) => h("div.clip", startOf(text)?.replace(/^\{\n {2}(".*?)(\n\})?$/s, "$1"));

export function inputCell(item) {
  return h("td.input", item.file && h("div.file", icon("file"), item.file), clipped(item.input));
}

const failedGrade = (item) => worstOf(item)?.grades.find(([, status]) => status === "failed");

// The error, or the grader's reason, why the case did not pass.
function whyOf(item) {
  const grade = failedGrade(item);
  return worstOf(item)?.error ?? (grade && reasonWords(grade));
}

export function outputOf(item, { besideExpected = false } = {}) {
  const [why, output] = [whyOf(item), worstOf(item)?.output];
  const obvious = besideExpected && failedGrade(item)?.[3] === `expected ${item.expected}, got ${output}`;
  return [clipped(output), why && !obvious && h("div.clip.why", startOf(why))];
}

export function textsOf(item) {
  const trials = item.trials.map((trial) => [trial.output, trial.error, trial.grades.map(reasonWords)]);
  return [item.id, item.category, item.file, item.input, item.expected, trials];
}

export function caseTitle(item) {
  return [h("span.id", item.id), item.category && tag(item.category), item.critical && tag(t("critical"))];
}

function runBrowser({ report, cases }, detail) {
  const among = (names = []) => {
    const set = new Set(names);
    return (item) => set.has(item.id);
  };
  const { broken, fixed, added, edited } = report.comparison ?? {};
  const [isBroken, isFixed] = [among(broken), among(fixed)];
  const moves = (item) => [isBroken(item) && badge("broken"), isFixed(item) && badge("fixed")];
  const rank = (item) => (isBroken(item) ? -1 : STATE_ORDER.indexOf(item.state));
  const anyExpected = cases.some((item) => item.expected !== null);
  return caseBrowser({
    items: [...cases].sort((a, b) => rank(a) - rank(b)),
    filters: [
      ["failed", t("Failed"), among(report.failed)],
      ["broken", t("Broke"), isBroken],
      ["fixed", t("Fixed"), isFixed],
      ["flaky", t("Flaky"), among(report.flaky)],
      ["always", t("Always fails"), among(report.always_failing)],
      ["crashed", t("Crashed"), (item) => worstOf(item)?.status === "crashed"],
      ["unscored", t("Unscored"), among(report.unscored)],
      ["critical", t("Critical"), (item) => item.critical],
      ["added", t("Added"), among(added)],
      ["edited", t("Edited"), among(edited)],
      ["passed", t("Passing"), (item) => item.state === "passed"],
    ],
    headers: () => [
      h("th.state", t("Result")),
      h("th.case", t("Case")),
      t("Input"),
      anyExpected && h("th.expected", t("Expected")),
      t("Output"),
    ],
    cells: (item, link) => [
      h("td.state", caseBadge(item), moves(item)),
      h("td.case", link, h("div.muted", item.category, item.critical && tag(t("critical")))),
      inputCell(item),
      anyExpected && h("td.expected", { "data-label": t("Expected") }, clipped(item.expected)),
      h("td", { "data-label": t("Output") }, outputOf(item, { besideExpected: true })),
    ],
    texts: textsOf,
    opened: async (item) => [[caseTitle(item), caseBadge(item), moves(item)], await detail(item)],
  });
}

// `detail(item)` gives the content of a case's sheet.
export function runView(run, { detail, actions = null }) {
  const { report } = run;
  const browser = runBrowser(run, detail);
  const summary = (name) => {
    const item = run.cases.find((each) => each.id === name);
    return item && clipped(whyOf(item) || item.input);
  };
  return [
    runHeading(run, actions),
    verdictBanner(run),
    // The plot itself says which categories are thin, and how thin.
    warningsOf(run, (code) => code !== "thin_category" && code !== "small_eval"),
    categoryPlot(report, (category) => browser.linkToAll({ category }), run.state === "running"),
    h("div.columns", baselineCard(report), movedCard(report, browser, summary)),
    warningsOf(run, (code) => code === "small_eval"),
    h(
      "div.columns",
      [confusionCard, fieldsCard, judgesCard, repeatsCard, spendingCard].map((make) => make(report)),
    ),
    browser.node,
  ];
}

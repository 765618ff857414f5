// The report file's entry point. Its data is in the file, one element for each run, worst first.

import { setting } from "./address.js";
import { badge, look, moveOf } from "./badges.js";
import { caseFollowedAddress } from "./browser.js";
import { inputOf, trialsOf } from "./detail.js";
import { card, fill, fold, h, icon, table } from "./dom.js";
import { duration, gaps, money, number, outOf, percent } from "./figures.js";
import { runView } from "./run.js";
import { innerTexts } from "./search.js";
import { kindTags } from "./verdict.js";
import { inLanguage, t } from "./words.js";

// With more runs than this, the overview folds the better ones, to leave room for the run that is open.
const FEW_RUNS = 4;

const allRuns = [...document.querySelectorAll("script.run")].map((element) => JSON.parse(element.textContent));
const common = JSON.parse(document.getElementById("common").textContent);

function overviewRow(run, chosen) {
  const { report } = run;
  const namesake = allRuns.some((other) => other.report.eval === report.eval && other.place !== run.place);
  const link = { href: `#run=${encodeURIComponent(report.run)}`, "aria-current": run === chosen && "true" };
  return h(
    "tr",
    h("td", badge(run.standing)),
    h(
      "th",
      { scope: "row" },
      h("a", link, namesake && `${run.place}/`, report.eval),
      kindTags({ ...report, filtered: run.filtered }),
    ),
    h(
      "td.figure",
      outOf(report.overall),
      gaps(report.overall).map((gap) => h("div.warn", gap)),
    ),
    h("td.figure", percent(report.overall.rate, report.overall.floor)),
    h("td.figure", moveOf(report.overall)),
    h("td.figure", money(report.usage.cost_per_trial)),
    h("td.figure", duration(report.usage.median_seconds)),
  );
}

function overviewTable(runs, chosen) {
  const figures = [
    t("report.passed_title"),
    t("report.rate_title"),
    t("report.change_title"),
    t("page.per_trial"),
    t("page.median_time"),
  ];
  const headers = [t("report.verdict_title"), t("report.eval_title"), ...figures.map((text) => h("th.figure", text))];
  return table(
    ".overview",
    headers,
    runs.map((run) => overviewRow(run, chosen)),
  );
}

// How many runs have each verdict. Benchmarks decide nothing, and are not counted.
function verdictCounts() {
  const standings = allRuns.filter((run) => !run.report.benchmark).map((run) => run.standing);
  const count = (state) => number(standings.filter((each) => each === state).length);
  return [...new Set(standings)].map((state) => badge(state, `${look(state).word} · ${count(state)}`));
}

function overview(chosen) {
  const many = allRuns.length > FEW_RUNS;
  const inSight = (run, at) => !many || at === 0 || run === chosen || (at < FEW_RUNS - 1 && run.standing !== "pass");
  const rest = allRuns.filter((run, at) => !inSight(run, at));
  return card(
    [t("page.in_this_report"), many && verdictCounts()],
    overviewTable(allRuns.filter(inSight), chosen),
    rest.length > 0 && fold(t("page.more", { n: rest.length }), () => overviewTable(rest, chosen)),
    common.advice.map((advice) => h("p.advice", inLanguage(advice))),
  );
}

function showReport() {
  const asked = allRuns.find(({ report }) => report.run === setting("run"));
  const run = asked ?? allRuns[0];
  const unknown = setting("run") && !asked;
  const detail = (item) => [inputOf(item), trialsOf(item, common.shared)];
  const moreTexts = () => innerTexts({ cases: run.cases, shared: common.shared });
  // Whoever forwards the file needs to know what is masked, and so does whoever wonders at a placeholder in a case.
  const masking = h("p.masking.muted", inLanguage(common.masking));
  fill(
    document.getElementById("page"),
    h("header.bar", h("span.brand", icon("bench"), "Bancada"), masking),
    h(
      "main",
      unknown && h("p.warn", { role: "alert" }, t("page.no_such_run", { id: setting("run") })),
      allRuns.length > 1 && overview(run),
      run && runView(run, { detail, moreTexts }),
    ),
  );
}

addEventListener("popstate", () => {
  if (caseFollowedAddress()) return;
  showReport();
  // The link that had the focus is gone, so the keyboard goes on from the run that it opened.
  document.querySelector("h1")?.focus();
});
showReport();

// The report file's entry point. Its data is in the file, one element for each run.

import { setting } from "./address.js";
import { badge, moveOf } from "./badges.js";
import { inputOf, trialsOf } from "./detail.js";
import { card, fill, h, icon, table } from "./dom.js";
import { duration, gaps, money, outOf, percent } from "./figures.js";
import { adviceInPortuguese } from "./notices_pt.js";
import { runView } from "./run.js";
import { kindTags } from "./verdict.js";
import { inPortuguese, t } from "./words.js";

const allRuns = [...document.querySelectorAll("script.run")].map((element) => JSON.parse(element.textContent));
const common = JSON.parse(document.getElementById("common").textContent);

function overview(chosen) {
  const row = (run) => {
    const { report } = run;
    const namesake = allRuns.some((other) => other.report.eval === report.eval && other.place !== run.place);
    const link = { href: `#run=${report.run}`, "aria-current": run === chosen && "true" };
    return h(
      "tr",
      h("td", badge(report.verdict)),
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
  };
  const figures = [t("Passed"), t("Rate"), t("Change"), t("Per trial"), t("Median time")];
  const first = allRuns[0].report.model;
  return card(
    t("In this report"),
    table(".overview", [t("Verdict"), t("Eval"), ...figures.map((text) => h("th.figure", text))], allRuns.map(row)),
    common.advice.map((advice) => h("p.advice", inPortuguese ? adviceInPortuguese(advice, first) : advice.message)),
  );
}

// With several runs, the one that opens is the one that most needs a look.
function worstRun() {
  const deciding = (verdict) => allRuns.find(({ report }) => report.verdict === verdict && !report.benchmark);
  return deciding("fail") ?? deciding("incomplete") ?? deciding("pass") ?? allRuns[0];
}

// Whoever forwards the file needs to know this, and so does whoever wonders at a placeholder in a case.
function maskingNote() {
  const sentences = {
    "Personal data is masked.": t("Personal data is masked."),
    "Personal data is not masked.": t("Personal data is not masked."),
    "People's names were not looked for.": t("People's names were not looked for."),
  };
  const said = common.masking.split(/(?<=\.) /).map((sentence) => sentences[sentence] ?? sentence);
  return h("p.masking.muted", said.join(" "));
}

function showReport() {
  const run = allRuns.find(({ report }) => report.run === setting("run")) ?? worstRun();
  const detail = (item) => [inputOf(item), trialsOf(item, common.shared)];
  fill(
    document.getElementById("page"),
    h("header.bar", h("span.brand", icon("bench"), "Bancada"), maskingNote()),
    h("main", allRuns.length > 1 && overview(run), run && runView(run, { detail })),
  );
}

addEventListener("hashchange", showReport);
showReport();

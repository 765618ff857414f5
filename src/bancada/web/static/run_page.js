// One run, as in the report file, with its cases fetched as they are opened.

import { inputOf, trialsOf } from "../shared/detail.js";
import { h } from "../shared/dom.js";
import { runView } from "../shared/run.js";
import { innerTexts } from "../shared/search.js";
import { t } from "../shared/words.js";
import { apiAddress, compareAddress, evalAddress, get } from "./api.js";
import { attachment } from "./attachment.js";

export const storedInput = (run, item) =>
  inputOf(item, attachment(item.file, apiAddress("file", { run, case: item.id })));

export function caseActions(about, item, { across = true } = {}) {
  const link = (rest, text) => h("a.button", { href: evalAddress(about, rest, { case: item.id }) }, text);
  return h(
    "div.actions",
    across && link("/case", t("app.across_versions")),
    item.expected !== null && link("/review/labels", t("app.correct_the_label")),
  );
}

// `work` gives content that needs the server. If that fails, the reason is the content.
export async function orWhyNot(work) {
  try {
    return await work();
  } catch (error) {
    return h("p.warn", { role: "alert" }, error.message);
  }
}

// What search reads of a run's steps and calls, which its rows do not hold.
export const innerTextsOf = async (run) => innerTexts(await get("run/cases", { run }));

export async function runPage(id) {
  const run = await get("run", { run: id });
  const { report } = run;
  const about = { eval: report.eval, place: run.place };
  const detail = (brief) =>
    orWhyNot(async () => {
      const item = await get("case", { run: report.run, case: brief.id });
      return [caseActions(about, item), storedInput(report.run, item), trialsOf(item)];
    });
  const actions =
    run.previous && h("a.button", { href: compareAddress(run.previous, report.run) }, t("app.compare_run_before"));
  return {
    title: `${report.eval} ${report.run}`,
    about,
    live: id === "latest" || run.state !== run.standing || report.verdict === "incomplete",
    content: runView(run, { detail, moreTexts: () => innerTextsOf(report.run), actions }),
  };
}

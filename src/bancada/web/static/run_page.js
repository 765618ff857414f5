// One run, as in the report file, with its cases fetched as they are opened.

import { inputOf, trialsOf } from "../shared/detail.js";
import { h } from "../shared/dom.js";
import { runView } from "../shared/run.js";
import { innerTexts } from "../shared/search.js";
import { t } from "../shared/words.js";
import { apiAddress, compareAddress, evalAddress, get } from "./api.js";
import { attachment } from "./attachment.js";
import { approvalNote } from "./standing.js";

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
  const [heading, ...sections] = runView(run, { detail, moreTexts: () => innerTextsOf(report.run), actions });
  // A run that has no verdict may be resumed, and an approval is recorded after its run has ended.
  const mayChange =
    id === "latest" || run.state !== run.standing || report.verdict === "incomplete" || report.kind === "approve";
  const follows = mayChange ? "runs" : "nothing";
  return {
    title: `${report.eval} ${report.run}`,
    about,
    follows: run.state === "running" ? "trials" : follows,
    content: [heading, approvalNote(run), sections],
  };
}

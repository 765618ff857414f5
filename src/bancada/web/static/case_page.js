// One case across an eval's versions.

import { addressWith, setting } from "../shared/address.js";
import { caseBadge, tag } from "../shared/badges.js";
import { trialsOf } from "../shared/detail.js";
import { part, textBlock } from "../shared/text.js";
import { card, fold, h } from "../shared/dom.js";
import { when } from "../shared/figures.js";
import { caseTitle } from "../shared/run.js";
import { heading, kindTags } from "../shared/verdict.js";
import { t } from "../shared/words.js";
import { evalAsked, get, runAddress } from "./api.js";
import { strip } from "./home_page.js";
import { caseActions, orWhyNot, storedInput } from "./run_page.js";
import { byVersion, versionFold } from "./versions.js";

const MARKS = 40;

// For one case, a run of some cases is as good as a whole one.
const counts = (run) => !run.model;

function inRun(run, newest) {
  const { id, trials } = run.case;
  const summary = [
    caseBadge(run.case),
    run.edited && tag(t("app.edited")),
    run.asked !== newest.asked && tag(run.case.file ? t("app.other_document") : t("app.other_input")),
    run.model && tag(run.model),
    h("span.clip", (trials[0]?.output ?? trials[0]?.error ?? "").slice(0, 200)),
    h("time.muted", when(run.started)),
  ];
  const content = async () => {
    const item = await get("case", { run: run.run, case: id });
    const link = h("a", { href: runAddress(run.run, { case: id }) }, t("page.run"), " ", h("code", run.run));
    return [
      run.asked !== newest.asked && storedInput(run.run, item),
      trialsOf({ ...item, earlier: null }),
      h("p", link, " ", kindTags(run)),
    ];
  };
  const node = fold(summary, () => orWhyNot(content));
  node.firstChild.id = `in-${run.run}`;
  return node;
}

export async function casePage(name) {
  const asked = { ...evalAsked(name), case: setting("case"), everything: setting("all") && "true" };
  const { case: item, runs, more } = await get("case-history", asked);
  const [latest] = runs;
  const states = runs
    .filter(counts)
    .slice(0, MARKS)
    .map((run) => run.case.state);
  const stretch = (each) =>
    h(
      "div.stretch",
      versionFold(each),
      h(
        "div.trials",
        each.runs.map((run) => inRun(run, latest)),
      ),
    );
  return {
    title: item.id,
    about: latest,
    follows: runs.some((run) => run.state === "running") ? "trials" : "runs",
    content: [
      heading(
        caseTitle(item),
        [latest.eval, t("app.runs", { n: runs.length })],
        caseActions(latest, item, { across: false }),
      ),
      h(
        "div.columns.top",
        h(
          "section.card",
          h("h2", t("app.as_in_run"), h("code", latest.run)),
          storedInput(latest.run, item),
          item.expected !== null && part(t("report.expected_title"), textBlock(item.expected)),
        ),
        card(
          [t("app.across_versions"), strip(states.reverse())],
          byVersion(runs, counts).map(stretch),
          more && h("p", h("a.button", { href: addressWith({ all: "1" }) }, t("app.show_older_runs"))),
        ),
      ),
    ],
  };
}

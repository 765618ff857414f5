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
import { byVersion, versionFold } from "./history_page.js";
import { strip } from "./home_page.js";
import { caseActions, orWhyNot, storedInput } from "./run_page.js";

const MARKS = 40;

function inRun(run, newest) {
  const { id, trials } = run.case;
  const summary = [
    caseBadge(run.case),
    run.edited && tag(t("app.edited")),
    h("span.clip", (trials[0]?.output ?? trials[0]?.error ?? "").slice(0, 200)),
    h("time.muted", when(run.started)),
  ];
  const content = async () => {
    const item = await get("case", { run: run.run, case: id });
    const link = h("a", { href: runAddress(run.run, { case: id }) }, t("page.run"), " ", h("code", run.run));
    return [
      item.input !== newest.input && storedInput(run.run, item),
      trialsOf({ ...item, earlier: null }),
      h("p", link, " ", kindTags(run)),
    ];
  };
  return fold(summary, () => orWhyNot(content));
}

export async function casePage(name) {
  const asked = { ...evalAsked(name), case: setting("case"), everything: setting("all") && "true" };
  const { case: item, runs, more } = await get("case-history", asked);
  const [latest] = runs;
  const states = runs.slice(0, MARKS).map((run) => run.case.state);
  const stretch = (each) =>
    h(
      "div.stretch",
      versionFold(each),
      h(
        "div.trials",
        each.runs.map((run) => inRun(run, item)),
      ),
    );
  return {
    title: item.id,
    about: latest,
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
          storedInput(latest.run, item),
          item.expected !== null && part(t("report.expected_title"), textBlock(item.expected)),
        ),
        card(
          [t("app.across_versions"), strip(states.reverse())],
          byVersion(runs).map(stretch),
          more && h("p", h("a.button", { href: addressWith({ all: "1" }) }, t("app.show_older_runs"))),
        ),
      ),
    ],
  };
}

// One eval's runs: a chart of their rates, then each version with what changed in it.

import { addressWith, remember, setting } from "../shared/address.js";
import { card, fill, h } from "../shared/dom.js";
import { gaps, outOf, percent, when } from "../shared/figures.js";
import { heading } from "../shared/verdict.js";
import { t } from "../shared/words.js";
import { compareAddress, evalAddress, evalAsked, get, runAddress } from "./api.js";
import { folderOf } from "./home_page.js";
import { runBadge, runTags, standingBadge } from "./standing.js";
import { trendCard } from "./trend.js";
import { byVersion, versionFold } from "./versions.js";

// A run of some cases would look like a jump in the rate, and one on another model like a change to the product.
const isCharted = (run) => Boolean(run.overall?.scored) && !run.filtered && !run.model;

function runList(stretches, runs) {
  let picked = setting("pick")
    .split(",")
    .filter((id) => runs.some((run) => run.run === id));
  const action = h("span.compare-action");
  const boxes = new Map();

  function drawChoice() {
    for (const [id, box] of boxes) box.checked = picked.includes(id);
    const [after, before] = runs.map((run) => run.run).filter((id) => picked.includes(id));
    const link = before && h("a.button.primary", { href: compareAddress(before, after) }, t("app.compare_these_two"));
    fill(action, link || (runs.length > 1 && h("span.muted", t("app.tick_two_runs_compare"))));
    action.classList.toggle("ready", Boolean(link));
  }

  function row(run) {
    const onchange = () => {
      picked = picked.includes(run.run) ? picked.filter((id) => id !== run.run) : [...picked, run.run].slice(-2);
      remember({ pick: picked.join() });
      drawChoice();
    };
    const label = t("app.compare_run", { run: run.run });
    boxes.set(run.run, h("input", { type: "checkbox", id: `pick-${run.run}`, "aria-label": label, onchange }));
    const { overall } = run;
    const progress = overall && { value: overall.scored, max: overall.cases, "aria-label": t("page.cases_scored") };
    return h(
      "li",
      boxes.get(run.run),
      h("a.id", { href: runAddress(run.run) }, run.run),
      h("span", runBadge(run)),
      h("b.figure", percent(overall?.rate, overall?.floor)),
      h(
        "span.notes",
        overall && h("span.muted", outOf(overall)),
        overall && gaps(overall).map((gap) => h("b.warn", gap)),
        run.state === "running" && overall && h("progress", progress),
        runTags(run),
      ),
      h("time.muted", when(run.started)),
    );
  }

  const list = stretches.map((stretch) => h("div.stretch", versionFold(stretch), h("ul.runs", stretch.runs.map(row))));
  drawChoice();
  return card([t("app.versions_and_runs"), action], list);
}

export async function historyPage(name) {
  const asked = { ...evalAsked(name), everything: setting("all") && "true" };
  const { runs, total, earlier, standing, last_two: lastTwo } = await get("history", asked);
  const [latest] = runs;
  const charted = runs.filter(isCharted).reverse();
  const trend = charted.length > 0 ? await trendCard(charted, earlier) : null;
  const facts = [folderOf(latest), t("app.runs", { n: total })];
  const actions = [
    h("a.button", { href: evalAddress(latest, "/review/questions") }, t("app.review")),
    lastTwo[1] && h("a.button", { href: compareAddress(lastTwo[1], lastTwo[0]) }, t("app.compare_the_last_two")),
    h("a.button.primary", { href: runAddress((standing ?? latest).run) }, t("app.latest_run")),
  ];
  return {
    title: latest.eval,
    about: latest,
    follows: "trials",
    content: [
      heading([latest.eval, standingBadge(standing), standing && runTags(standing)], facts, actions),
      trend?.node,
      runList(byVersion(runs, isCharted, earlier), runs),
      runs.length < total && h("p", h("a.button", { href: addressWith({ all: "1" }) }, t("app.show_older_runs"))),
    ],
    shown: trend?.shown,
    left: trend?.left,
  };
}

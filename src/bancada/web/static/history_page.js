// One eval's runs: a chart of their rates, then each version with what changed in it.

import { addressWith, remember, setting } from "../shared/address.js";
import { badge } from "../shared/badges.js";
import { versionChanges } from "../shared/changes.js";
import { textBlock } from "../shared/text.js";
import { card, fill, fold, h } from "../shared/dom.js";
import { gaps, outOf, percent, shortVersion, when } from "../shared/figures.js";
import { heading, kindTags } from "../shared/verdict.js";
import { t } from "../shared/words.js";
import { compareAddress, evalAddress, evalAsked, get, runAddress } from "./api.js";
import { folderOf } from "./home_page.js";
import { trendCard } from "./trend.js";

// Two stored runs never change, so what lies between them is asked for once.
const changes = new Map();

// Runs, newest first, in stretches of one version. `before` is the run that a stretch follows.
export function byVersion(runs, earlier = null) {
  const stretches = [];
  for (const run of runs) {
    if (stretches.at(-1)?.version === run.version) stretches.at(-1).runs.push(run);
    else stretches.push({ version: run.version, runs: [run] });
  }
  return stretches.map((stretch, at) => ({ ...stretch, before: stretches[at + 1]?.runs[0].run ?? earlier }));
}

async function changeIn({ runs, before }) {
  const { run, state } = runs.at(-1);
  const key = [before, run, state].join();
  try {
    if (!changes.has(key)) changes.set(key, await get("change", { before, run }));
  } catch (error) {
    return h("p.warn", error.message);
  }
  const found = changes.get(key);
  if (found.changes) return found.changes.length ? versionChanges(found.changes) : h("p.muted", t("app.nothing_changed"));
  return [
    found.parts.map(([name, text]) => h("figure.change", h("figcaption", h("code", name)), textBlock(text))),
    found.files.length > 0 && h("p.muted", t("app.files", { names: found.files.join(", ") })),
  ];
}

// A version's name, which opens to what changed in it.
export function versionFold(stretch) {
  const { run: first } = stretch.runs.at(-1);
  const summary = [
    h("b", t("app.version"), " ", h("code", shortVersion(stretch.version))),
    h("span.hint", stretch.before ? t("app.what_changed") : t("app.what_made")),
  ];
  const node = fold(summary, () => changeIn(stretch), setting("change") === first);
  node.firstChild.id = `version-${first}`;
  node.addEventListener("toggle", () => {
    if (node.open || setting("change") === first) remember({ change: node.open && first });
  });
  return node;
}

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
      h("span", badge(run.state)),
      h("b.figure", percent(overall?.rate, overall?.floor)),
      h(
        "span.notes",
        overall && h("span.muted", outOf(overall)),
        overall && gaps(overall).map((gap) => h("b.warn", gap)),
        run.state === "running" && overall && h("progress", progress),
        kindTags(run),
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
  const { runs, total, earlier, standing } = await get("history", asked);
  const [latest] = runs;
  const stretches = byVersion(runs, earlier);
  const reveal = (run) => {
    const { run: first } = stretches.find((stretch) => stretch.runs.includes(run)).runs.at(-1);
    const summary = document.getElementById(`version-${first}`);
    summary.parentElement.open = true;
    summary.scrollIntoView({ block: "center" });
    summary.focus();
  };
  // A run of only some cases would look like a jump in the rate.
  const charted = runs.filter((run) => run.overall?.scored && !run.filtered).reverse();
  const trend = charted.length > 0 ? trendCard(charted, reveal) : null;
  const facts = [folderOf(latest), t("app.runs", { n: total })];
  const actions = [
    h("a.button", { href: evalAddress(latest, "/review/questions") }, t("app.review")),
    runs[1] && h("a.button", { href: compareAddress(runs[1].run, latest.run) }, t("app.compare_the_last_two")),
    h("a.button.primary", { href: runAddress(latest.run) }, t("app.latest_run")),
  ];
  return {
    title: latest.eval,
    about: latest,
    live: true,
    content: [
      heading([latest.eval, badge(standing.state), kindTags(standing)], facts, actions),
      trend?.node,
      runList(stretches, runs),
      earlier && h("p", h("a.button", { href: addressWith({ all: "1" }) }, t("app.show_older_runs"))),
    ],
    shown: trend?.shown,
    left: trend?.left,
  };
}

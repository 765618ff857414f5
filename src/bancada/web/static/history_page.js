// One eval's runs: a chart of their rates, then each version with what changed in it.

import { addressWith, remember, setting } from "../shared/address.js";
import { badge } from "../shared/badges.js";
import { versionChanges } from "../shared/changes.js";
import { textBlock } from "../shared/detail.js";
import { card, fill, fold, h } from "../shared/dom.js";
import { gaps, outOf, percent, shortVersion, when } from "../shared/figures.js";
import { heading, kindTags } from "../shared/verdict.js";
import { t, tn } from "../shared/words.js";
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
  if (found.changes) return found.changes.length ? versionChanges(found.changes) : h("p.muted", t("Nothing changed."));
  return [
    found.parts.map(([name, text]) => h("figure.change", h("figcaption", h("code", name)), textBlock(text))),
    found.files.length > 0 && h("p.muted", t("Files: {names}", { names: found.files.join(", ") })),
  ];
}

// A version's name, which opens to what changed in it.
export function versionFold(stretch) {
  const { run: first } = stretch.runs.at(-1);
  const summary = [
    h("b", t("Version"), " ", h("code", shortVersion(stretch.version))),
    h("span.hint", stretch.before ? t("What changed") : t("What it is made of")),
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
    const link = before && h("a.button.primary", { href: compareAddress(before, after) }, t("Compare these two"));
    fill(action, link || (runs.length > 1 && h("span.muted", t("Tick two runs to compare them"))));
    action.classList.toggle("ready", Boolean(link));
  }

  function row(run) {
    const onchange = () => {
      picked = picked.includes(run.run) ? picked.filter((id) => id !== run.run) : [...picked, run.run].slice(-2);
      remember({ pick: picked.join() });
      drawChoice();
    };
    const label = t("Compare run {run}", { run: run.run });
    boxes.set(run.run, h("input", { type: "checkbox", id: `pick-${run.run}`, "aria-label": label, onchange }));
    const { overall } = run;
    const progress = overall && { value: overall.scored, max: overall.cases, "aria-label": t("Cases scored") };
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
  return card([t("Versions and runs"), action], list);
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
  const facts = [folderOf(latest), tn(total, "{n} run", "{n} runs")];
  const actions = [
    h("a.button", { href: evalAddress(latest, "/review/questions") }, t("Review")),
    runs[1] && h("a.button", { href: compareAddress(runs[1].run, latest.run) }, t("Compare the last two")),
    h("a.button.primary", { href: runAddress(latest.run) }, t("Latest run")),
  ];
  return {
    title: latest.eval,
    about: latest,
    live: true,
    content: [
      heading([latest.eval, badge(standing.state), kindTags(standing)], facts, actions),
      trend?.node,
      runList(stretches, runs),
      earlier && h("p", h("a.button", { href: addressWith({ all: "1" }) }, t("Show older runs"))),
    ],
    shown: trend?.shown,
    left: trend?.left,
  };
}

// Two runs side by side, changed cases first.

import { badge, caseBadge, look, tag } from "../shared/badges.js";
import { caseBrowser } from "../shared/browser.js";
import { difference, statusOf, whatChanged } from "../shared/changes.js";
import { part, trialsOf } from "../shared/detail.js";
import { card, fill, h, icon } from "../shared/dom.js";
import { gaps, percent, points, shortVersion, when } from "../shared/figures.js";
import { categoryPlot } from "../shared/plot.js";
import { caseTitle, inputCell, outputOf, textsOf } from "../shared/run.js";
import { banner, comparisonWords, heading, kindTags, noticeList, warningsOf } from "../shared/verdict.js";
import { t } from "../shared/words.js";
import { compareAddress, get, go, runAddress } from "./api.js";
import { caseActions, orWhyNot, storedInput } from "./run_page.js";

// The warnings that are about the difference between the two runs.
const ABOUT_THE_PAIR = ["graders_changed", "unwatched_change", "removed_failing", "edited_failing", "format_break"];

// How a case can differ between the runs, in the order that they are listed.
const CHANGES = ["broken", "fixed", "moved", "edited", "added", "removed", "reworded", "same", "pending"];

function changedFirst(pairs, comparison) {
  const casesThat = (change) => comparison[change].map((id) => [id, change]);
  const named = new Map(["edited", "fixed", "broken"].flatMap(casesThat));
  const item = (pair) => {
    const { id, input, category, critical, file } = pair.after ?? pair.before;
    return { ...pair, id, input, category, critical, file, change: named.get(id) ?? pair.change };
  };
  return pairs.map(item).sort((a, b) => CHANGES.indexOf(a.change) - CHANGES.indexOf(b.change));
}

function changeMark(change) {
  if (change === "broken" || change === "fixed") return badge(change);
  const words = {
    moved: t("result moved"),
    edited: t("edited"),
    added: t("added"),
    removed: t("removed"),
    reworded: t("other output"),
  };
  return change in words && tag(words[change]);
}

function chooser({ before, after, runs }) {
  const side = (label, run, address) => {
    const text = (other) =>
      `${other.run} · ${shortVersion(other.version)} · ${when(other.started)} · ${look(other.state).word}`;
    const option = (other) => h("option", { value: other.run, selected: other.run === run.run }, text(other));
    // A long history is listed only for a reader who is about to choose from it.
    const list = () => select.length < runs.length && fill(select, runs.map(option));
    const onchange = () => go(address(select.value));
    const select = h("select", { onfocus: list, onpointerdown: list, onchange }, option(run));
    return h(
      "div.side",
      h("label", h("b", label), select),
      h("p", badge(run.state), kindTags(run), h("a", { href: runAddress(run.run) }, t("Open this run"))),
    );
  };
  const swap = {
    href: compareAddress(after.run, before.run),
    "aria-label": t("Swap the two"),
    title: t("Swap the two"),
  };
  return h(
    "section.card.chooser",
    side(t("Before"), before, (id) => compareAddress(id, after.run)),
    h("a.button.square", swap, icon("swap")),
    side(t("After"), after, (id) => compareAddress(before.run, id)),
  );
}

function pairBrowser({ before, after }, items, everything) {
  const is = (change) => (item) => item.change === change;
  const side = (item, label) =>
    h("td", { "data-label": label }, item ? [caseBadge(item), outputOf(item)] : h("span.muted", t("not in this run")));

  async function both(item) {
    const load = (run, brief) => brief && get("case", { run: run.run, case: item.id });
    const [old, now] = await Promise.all([load(before, item.before), load(after, item.after)]);
    const differs = old && now && (old.input !== now.input || old.file !== now.file);
    const column = (label, run, whole) =>
      part(
        [h("b", label), h("code", run.run), whole && caseBadge(whole)],
        whole ? [differs && storedInput(run.run, whole), trialsOf(whole)] : h("p.muted", t("not in this run")),
      );
    return [
      caseActions(now ? after : before, now ?? old),
      !differs && storedInput(now ? after.run : before.run, now ?? old),
      h("div.sides.pair", column(t("Before"), before, old), column(t("After"), after, now)),
    ];
  }

  return caseBrowser({
    items,
    everything,
    filters: [
      ["changed", t("Changed"), (item) => item.change !== "same" && item.change !== "pending"],
      ["broken", t("Broke"), is("broken")],
      ["fixed", t("Fixed"), is("fixed")],
      ["edited", t("Edited"), is("edited")],
      ["added", t("Added"), is("added")],
      ["removed", t("Removed"), is("removed")],
      ["same", t("Same"), is("same")],
    ],
    headers: () => [h("th.state", t("Change")), h("th.case", t("Case")), t("Input"), t("Before"), t("After")],
    cells: (item, link) => [
      h("td.state", changeMark(item.change)),
      h("td.case", link, h("div.muted", item.category)),
      inputCell(item),
      side(item.before, t("Before")),
      side(item.after, t("After")),
    ],
    texts: (item) => [item.before, item.after].filter(Boolean).map(textsOf),
    opened: async (item) => [[caseTitle(item), changeMark(item.change)], await orWhyNot(() => both(item))],
  });
}

function ownVerdict(own) {
  const title = [t("The verdict of run {run} itself", { run: own.report.run }), badge(own.report.verdict)];
  return card(title, noticeList(own.report.reasons, own));
}

function comparisonBanner({ report: { comparison, overall }, before, after }) {
  const status = statusOf(comparison, after.state);
  const unfinished = [after.state, before.state].find((state) => state === "running" || state === "interrupted");
  // Nothing found in a part of the cases is not good news. A regression in a part is still bad news.
  const partial = status !== "regression" && (unfinished ?? (after.state === "incomplete" && after.state));
  const move =
    overall.delta !== null &&
    h(
      "div.headline",
      h("strong", points(overall.delta)),
      h("span", t("points")),
      h("span", `${percent(overall.before)} → ${percent(overall.before + overall.delta)}`),
      gaps(overall).map((gap) => h("b", gap)),
    );
  const body = [
    partial && h("p", h("b", t("Only the cases scored in both runs are compared."))),
    h("p", comparisonWords(comparison, { titled: !partial })),
    h("p.muted", difference(comparison)),
  ];
  return banner(partial || status, body, move);
}

// The server is on this machine, where its work would hold up the browser's.
const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));

export async function comparePage(beforeId, afterId) {
  const data = await get("compare", { before: beforeId, run: afterId });
  const { report, before, after } = data;
  const { comparison } = report;
  const live = before.state === "running" || after.state === "running";
  const everything = async () =>
    changedFirst((await get("compare/cases", { before: before.run, run: after.run })).pairs, comparison);
  // A filter in the address, or a place on the page to return to, needs every case from the start.
  const browser =
    live || location.search || history.state?.top
      ? pairBrowser(data, await everything())
      : pairBrowser(data, changedFirst(data.first, comparison), painted().then(everything));
  const names = before.eval === after.eval ? after.eval : `${before.eval}, ${after.eval}`;
  return {
    title: `${before.run} → ${after.run}`,
    about: after,
    live,
    content: [
      heading(t("{name}: two runs compared", { name: names })),
      chooser(data),
      comparisonBanner(data),
      data.own && comparison.status !== "regression" && ownVerdict(data.own),
      warningsOf(data, (code) => ABOUT_THE_PAIR.includes(code)),
      comparison.changes.length > 0 && card(t("What changed"), whatChanged(report)),
      browser.node,
      categoryPlot(report, (category) => browser.linkToAll({ category }), after.state === "running"),
    ],
  };
}

// Two runs side by side, changed cases first.

import { badge, caseBadge, look, tag } from "../shared/badges.js";
import { caseBrowser } from "../shared/browser.js";
import { difference, statusOf, whatChanged } from "../shared/changes.js";
import { part, trialsOf } from "../shared/detail.js";
import { card, h, icon } from "../shared/dom.js";
import { gaps, percent, points, shortVersion, when } from "../shared/figures.js";
import { categoryPlot } from "../shared/plot.js";
import { caseTitle, inputCell, outputOf, textsOf } from "../shared/run.js";
import { banner, comparisonWords, heading, kindTags, noticeList, warningsOf } from "../shared/verdict.js";
import { t } from "../shared/words.js";
import { compareAddress, get, go, runAddress } from "./api.js";
import { caseActions, orWhyNot, storedInput } from "./run_page.js";

// The warnings that are about the difference between the two runs.
const ABOUT_THE_PAIR = ["graders_changed", "unwatched_change", "removed_failing", "edited_failing", "format_break"];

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
    const options = runs.map((other) =>
      h("option", { value: other.run, selected: other.run === run.run }, text(other)),
    );
    return h(
      "div.side",
      h("label", h("b", label), h("select", { onchange: (event) => go(address(event.target.value)) }, options)),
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

function pairBrowser({ before, after, pairs }) {
  const items = pairs.map((pair) => ({ ...(pair.after ?? pair.before), ...pair }));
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
    filters: [
      ["changed", t("Changed"), (item) => item.change !== "same"],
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

export async function comparePage(beforeId, afterId) {
  const data = await get("compare", { before: beforeId, run: afterId });
  const { report, before, after } = data;
  const { comparison, overall } = report;
  const browser = pairBrowser(data);
  const move =
    overall.delta !== null &&
    h(
      "div.headline",
      h("strong", points(overall.delta)),
      h("span", `${percent(overall.before)} → ${percent(overall.before + overall.delta)}`),
      gaps(overall).map((gap) => h("b", gap)),
    );
  const names = before.eval === after.eval ? after.eval : `${before.eval}, ${after.eval}`;
  return {
    title: `${before.run} → ${after.run}`,
    about: after,
    live: before.state === "running" || after.state === "running",
    content: [
      heading(t("{name}: two runs compared", { name: names })),
      chooser(data),
      banner(statusOf(comparison), [h("p", comparisonWords(comparison)), h("p.muted", difference(comparison))], move),
      data.own && comparison.status !== "regression" && ownVerdict(data.own),
      warningsOf(data, (code) => ABOUT_THE_PAIR.includes(code)),
      comparison.changes.length > 0 && card(t("What changed"), whatChanged(report)),
      browser.node,
      categoryPlot(report, (category) => browser.linkToAll({ category })),
    ],
  };
}

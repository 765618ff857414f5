// Two runs side by side, changed cases first.

import { badge, caseBadge, tag } from "../shared/badges.js";
import { caseBrowser } from "../shared/browser.js";
import { difference, statusOf, whatChanged } from "../shared/changes.js";
import { trialsOf } from "../shared/detail.js";
import { part } from "../shared/text.js";
import { card, fill, h, icon } from "../shared/dom.js";
import { gaps, percent, points, shortVersion, when } from "../shared/figures.js";
import { pairwiseCard } from "../shared/pairwise.js";
import { categoryPlot } from "../shared/plot.js";
import { caseTitle, inputCell, outputOf } from "../shared/run.js";
import { textsOf } from "../shared/search.js";
import { banner, comparisonWords, heading, reasonList, warningsOf } from "../shared/verdict.js";
import { inLanguage, t } from "../shared/words.js";
import { compareAddress, get, go, runAddress } from "./api.js";
import { caseActions, innerTextsOf, orWhyNot, storedInput } from "./run_page.js";
import { runBadge, runLook, runTags } from "./standing.js";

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
    moved: t("app.result_moved"),
    edited: t("app.edited"),
    added: t("report.added"),
    removed: t("report.removed"),
    reworded: t("app.other_output"),
  };
  return change in words && tag(words[change]);
}

// Among the runs to choose from, what sets apart one that is no version of the product.
const kindOf = ({ model, filtered }) =>
  [model, filtered && t("page.only_some_cases")].map((kind) => (kind ? ` · ${kind}` : "")).join("");

function chooser({ before, after, runs }) {
  const side = (id, label, run, address) => {
    const text = (other) =>
      `${other.run} · ${shortVersion(other.version)} · ${when(other.started)} · ${runLook(other.state).word}${kindOf(other)}`;
    const option = (other) => h("option", { value: other.run, selected: other.run === run.run }, text(other));
    // A long history is listed only for a reader who is about to choose from it.
    const list = () => select.length < runs.length && fill(select, runs.map(option));
    const onchange = () => go(address(select.value));
    const select = h("select", { id, onfocus: list, onpointerdown: list, onchange }, option(run));
    return h(
      "div.side",
      h("label", h("b", label), select),
      h("p", runBadge(run), runTags(run), h("a", { href: runAddress(run.run) }, t("app.open_this_run"))),
    );
  };
  const swap = {
    href: compareAddress(after.run, before.run),
    "aria-label": t("app.swap_the_two"),
    title: t("app.swap_the_two"),
  };
  return h(
    "section.card.chooser",
    side("before", t("app.before"), before, (id) => compareAddress(id, after.run)),
    h("a.button.square", swap, icon("swap")),
    side("after", t("app.after"), after, (id) => compareAddress(before.run, id)),
  );
}

function pairBrowser({ before, after }, items, everything) {
  const is = (change) => (item) => item.change === change;
  const side = (item, label) =>
    h(
      "td",
      { "data-label": label },
      item ? [caseBadge(item), outputOf(item)] : h("span.muted", t("app.not_in_this_run")),
    );

  async function both(item) {
    const load = (run, brief) => brief && get("case", { run: run.run, case: item.id });
    const [old, now] = await Promise.all([load(before, item.before), load(after, item.after)]);
    const differs = old && now && old.asked !== now.asked;
    const column = (label, run, whole) =>
      part(
        [h("b", label), h("code", run.run), whole && caseBadge(whole)],
        whole
          ? [differs && storedInput(run.run, whole), trialsOf({ ...whole, earlier: null })]
          : h("p.muted", t("app.not_in_this_run")),
      );
    return [
      caseActions(now ? after : before, now ?? old),
      !differs && storedInput(now ? after.run : before.run, now ?? old),
      h("div.sides.pair", column(t("app.before"), before, old), column(t("app.after"), after, now)),
    ];
  }

  return caseBrowser({
    items,
    everything,
    filters: [
      ["changed", t("app.changed"), (item) => item.change !== "same" && item.change !== "pending"],
      ["broken", t("report.broke_title"), is("broken")],
      ["fixed", t("report.fixed_title"), is("fixed")],
      ["edited", t("page.edited"), is("edited")],
      ["added", t("page.added"), is("added")],
      ["removed", t("app.removed"), is("removed")],
      ["same", t("app.same"), is("same")],
    ],
    headers: () => [
      h("th.state", t("report.change_title")),
      h("th.case", t("report.case_title")),
      t("report.input_title"),
      t("app.before"),
      t("app.after"),
    ],
    cells: (item, link) => [
      h("td.state", changeMark(item.change)),
      h("td.case", link, h("div.muted", item.category)),
      inputCell(item),
      side(item.before, t("app.before")),
      side(item.after, t("app.after")),
    ],
    texts: (item) => [item.before, item.after].filter(Boolean).map(textsOf),
    async moreTexts() {
      const [old, now] = await Promise.all([before.run, after.run].map(innerTextsOf));
      return new Map([...old.keys(), ...now.keys()].map((id) => [id, [old.get(id), now.get(id)]]));
    },
    opened: async (item) => [[caseTitle(item), changeMark(item.change)], await orWhyNot(() => both(item))],
  });
}

function ownVerdict(own) {
  const title = [t("app.verdict_run_itself", { run: own.report.run }), badge(own.report.verdict)];
  return card(title, reasonList(own.report));
}

function comparisonBanner(data) {
  const { before, after } = data;
  const { comparison, overall } = data.report;
  const status = statusOf(data, after.state === "approved" ? "pass" : after.state);
  const some = comparison.paired < overall.scored;
  const unfinished = [after.state, before.state].find((state) => state === "running" || state === "interrupted");
  // Nothing found in a part of the cases is not good news. A regression in a part is still bad news.
  const partial = status !== "regression" && (unfinished ?? (after.state === "incomplete" && after.state));
  const move =
    overall.delta !== null &&
    h(
      "div.headline",
      h("strong", points(overall.delta)),
      h("span", t("app.points")),
      h("span", `${percent(overall.before)} → ${percent(overall.before + overall.delta)}`),
      some && h("span", t("app.over_cases_in_both", { n: comparison.paired })),
      some && h("b", t("app.whole_run_is_at", { rate: percent(overall.rate), n: overall.scored })),
      gaps(overall).map((gap) => h("b", gap)),
    );
  const body = [
    partial && h("p", h("b", t("app.only_cases_scored_both"))),
    after.filtered && h("p", h("b", t("report.only_some_ran"))),
    h("p", comparisonWords(comparison, { titled: !partial })),
    h("p.muted", difference(comparison)),
  ];
  // The judge's preference fails a comparison even where every grader is content.
  const lost = data.report.reasons.find(({ code }) => code === "less_preferred");
  if (lost) return banner("fail", [h("p", inLanguage(lost.message)), status === "regression" && body], move);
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
    follows: live ? "trials" : "runs",
    content: [
      heading(t("app.two_runs_compared", { name: names })),
      chooser(data),
      comparisonBanner(data),
      pairwiseCard(data),
      data.own && comparison.status !== "regression" && ownVerdict(data.own),
      warningsOf(data, (code) => ABOUT_THE_PAIR.includes(code)),
      comparison.changes.length > 0 && card(t("app.what_changed"), whatChanged(report)),
      browser.node,
      categoryPlot(report, (category) => browser.linkToAll({ category }), after.state === "running"),
    ],
  };
}

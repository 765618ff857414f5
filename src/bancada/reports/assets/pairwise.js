// A pairwise comparison: the wins by category, and both outputs of each case beside the judge's reasons.

import { badge, tag } from "./badges.js";
import { card, fill, h, table } from "./dom.js";
import { number, percent, span } from "./figures.js";
import { part, textBlock } from "./text.js";
import { inLanguage, named, t } from "./words.js";

const PAIRS_AT_A_TIME = 5;

// Each outcome with the state whose colour and shape it takes, and its word.
const outcomeLooks = () => ({
  loss: ["broken", t("pairwise.lost")],
  unscored: ["unscored", t("report.unscored_title")],
  win: ["fixed", t("pairwise.won")],
  flip: ["noise", t("pairwise.flipped")],
  tie: ["unchanged", t("pairwise.tied")],
});

function winsTable(pairwise) {
  const titles = [
    t("pairwise.wins"),
    t("pairwise.losses"),
    t("pairwise.ties"),
    t("pairwise.flips"),
    t("pairwise.unscored"),
    t("pairwise.win_rate"),
    t("report.interval"),
  ];
  const line = (name, wins) => {
    const counts = [wins.wins, wins.losses, wins.ties, wins.flips, wins.unscored].map((count) => number(count));
    const cells = [...counts, percent(wins.rate), span(wins.interval)].map((cell) => h("td.figure", cell));
    return h("tr", h("th", { scope: "row" }, name), cells);
  };
  const lines = Object.entries(pairwise.categories).map(([name, wins]) => line(named(name), wins));
  const headers = [t("report.category_title"), ...titles.map((title) => h("th.figure", title))];
  return table(".wins", headers, [...lines, line(h("b", t("report.overall")), pairwise)]);
}

function judgedPair(pair) {
  // A reason speaks of "the first" and "the second", so each is shown with the order that it is about.
  const orders = [
    [t("pairwise.before_shown_first"), { first: t("pairwise.before"), second: t("pairwise.after") }],
    [t("pairwise.after_shown_first"), { first: t("pairwise.after"), second: t("pairwise.before") }],
  ];
  const answer = ({ winner, reason }, at) => {
    const [order, sides] = orders[at];
    const choice = winner === "tie" ? t("pairwise.tied") : t("pairwise.chose", { side: sides[winner] });
    return h("p", h("span.muted", order), " ", h("b", choice, ". "), reason);
  };
  return h(
    "article.judged-pair",
    h("h3", badge(...outcomeLooks()[pair.outcome]), h("span.id", pair.id), pair.category && tag(pair.category)),
    h("p.clip", pair.input),
    h("div.sides", part(t("pairwise.before"), textBlock(pair.before)), part(t("pairwise.after"), textBlock(pair.after))),
    pair.error ? h("p.warn", inLanguage(pair.error)) : pair.answers.map(answer),
  );
}

function judgedPairs(pairs) {
  const list = h("div");
  const groups = Object.entries(outcomeLooks())
    .map(([outcome, [, word]]) => ({ word, members: pairs.filter((pair) => pair.outcome === outcome) }))
    .filter(({ members }) => members.length);
  const chips = groups.map(({ word, members }, at) =>
    h("button.chip", { onclick: () => show(at) }, word, h("span.count", number(members.length))),
  );
  function show(chosen, count = PAIRS_AT_A_TIME) {
    const { members } = groups[chosen];
    chips.forEach((chip, at) => chip.setAttribute("aria-pressed", at === chosen));
    const onclick = () => {
      show(chosen, count * 4);
      const next = list.children[count];
      next.tabIndex = -1;
      next.focus({ preventScroll: true });
    };
    const more = members.length > count && h("button.more", { onclick }, t("page.more", { n: members.length - count }));
    fill(list, members.slice(0, count).map(judgedPair), more);
  }
  if (!groups.length) return null;
  show(0);
  return [h("div.chips", { role: "group", "aria-label": t("page.show") }, chips), list];
}

// Null where the two runs were not compared pairwise.
export function pairwiseCard({ report: { pairwise }, preferred }) {
  if (!preferred) return null;
  return card(
    t("pairwise.title"),
    h("p", h("b", inLanguage(preferred.conclusion))),
    h("p.muted.clip", t("pairwise.about", pairwise)),
    winsTable(pairwise),
    judgedPairs(preferred.pairs),
  );
}

// What changed since the baseline: in the system, and in the cases' results.

import { badge, tag } from "./badges.js";
import { card, h } from "./dom.js";
import { number, points, shortVersion } from "./figures.js";
import { comparisonWords } from "./verdict.js";
import { listed, t } from "./words.js";

const CASES_NAMED = 6;

// Pieces of text, with what was removed struck through and what was added underlined.
export function marked(pieces, without = null) {
  return pieces
    .filter(([kind]) => kind !== without)
    .map(([kind, text]) => (kind === "same" ? text : h(kind === "added" ? "ins" : "del", text)));
}

export function versionChanges(changes) {
  const how = { changed: t("changed"), added: t("added"), removed: t("removed") };
  return changes.map((change) =>
    h(
      "figure.change",
      h("figcaption", h("code", change.name), !change.pieces.length && tag(how[change.how])),
      change.pieces.length > 0 && h("pre.text", marked(change.pieces)),
    ),
  );
}

export function whatChanged({ comparison, version }) {
  const versions = { before: shortVersion(comparison.version), after: shortVersion(version) };
  const same = comparison.version === version;
  return [
    h("h3", same ? t("Same version: {after}", versions) : t("From version {before} to {after}", versions)),
    versionChanges(comparison.changes),
  ];
}

export function difference({ delta, interval, paired }) {
  if (delta === null) return null;
  const values = { delta: points(delta), low: points(interval[0]), high: points(interval[1]), n: paired };
  return t("Change in points: {delta} (95% interval {low} to {high}). Cases compared: {n}.", values);
}

// Green is kept for a run that passed, however much better than the other it is.
export function statusOf({ paired, status }, verdict) {
  if (!paired) return "unpaired";
  return status === "better" && verdict !== "pass" ? "short" : status;
}

export function baselineCard(report) {
  const { comparison } = report;
  if (!comparison) return null;
  const name = comparison.baseline;
  const title = name === "approved" ? t("Against the approved baseline") : t("Against {name}", { name });
  const unpaired = [
    comparison.added.length > 0 && t("Added: {names}.", { names: listed(comparison.added) }),
    comparison.edited.length > 0 && t("Edited: {names}.", { names: listed(comparison.edited) }),
    comparison.removed.length > 0 && t("Removed: {names}.", { names: listed(comparison.removed, 20) }),
  ].filter(Boolean);
  return card(
    [title, badge(statusOf(comparison, report.verdict))],
    h("p", difference(comparison)),
    // Otherwise the banner has said it.
    report.reasons.length > 0 &&
      !report.reasons.some((reason) => reason.code === "regression") &&
      h("p.muted", comparisonWords(comparison, { titled: true })),
    whatChanged(report),
    unpaired.length > 0 && h("p.muted", t("Not compared."), " ", unpaired.join(" ")),
    comparison.accepted.map(({ date, reason }) =>
      h("p", tag(t("regression accepted on {date}", { date })), " ", reason),
    ),
  );
}

function evidence(moved) {
  if (!moved?.before) return null;
  const count = (pair) => ({ count: pair.join("/") });
  const said = [t("{count} before", count(moved.before)), t("{count} now", count(moved.now))];
  return [...said, ...(moved.reruns ? [t("{count} on re-runs", count(moved.reruns))] : [])].join(", ");
}

// `browser` is the table of cases, which opens one case or shows one group.
export function movedCard(report, browser, summary) {
  const { comparison } = report;
  const groups = [
    ["broken", "broken", t("Broke"), comparison?.broken ?? []],
    ["fixed", "fixed", t("Fixed"), comparison?.fixed ?? []],
    ["flaky", "flaky", t("Flaky"), report.flaky],
    ["always", "failed", t("Always fails"), report.always_failing],
  ].filter(([, , , names]) => names.length);
  if (!groups.length) return null;
  const most = Math.ceil(CASES_NAMED / groups.length);
  const line = (name) =>
    h("li", h("a.id", browser.linkTo(name), name), h("span.muted", evidence(comparison?.moved[name])), summary(name));
  return card(
    t("Cases to look at"),
    groups.map(([filter, state, title, names]) =>
      h(
        "div.group",
        h(
          "h3",
          badge(state, `${title} · ${number(names.length)}`),
          names.length > most && h("a", browser.linkToAll({ show: filter }), t("see all")),
        ),
        h("ul.moved", names.slice(0, most).map(line)),
      ),
    ),
  );
}

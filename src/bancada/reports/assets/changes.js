// What changed since the baseline: in the system, and in the cases' results.

import { badge, tag } from "./badges.js";
import { card, h } from "./dom.js";
import { number, points, shortVersion } from "./figures.js";
import { marked } from "./text.js";
import { comparisonWords } from "./verdict.js";
import { listed, t } from "./words.js";

const CASES_NAMED = 4;

export function versionChanges(changes) {
  const how = { changed: t("report.changed"), added: t("report.added"), removed: t("report.removed") };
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
    h("h3", same ? t("page.same_version", versions) : t("page.version_change", versions)),
    versionChanges(comparison.changes),
  ];
}

export function difference({ delta, interval, paired }) {
  if (delta === null) return null;
  const values = { delta: points(delta), low: points(interval[0]), high: points(interval[1]), n: paired };
  return t("page.difference", values);
}

// Whether the comparison leaves out some of the eval's cases, so that it does not say how the whole stands.
function comparesSome({ report: { comparison, overall }, filtered }) {
  return filtered || comparison.paired < overall.cases || comparison.removed.length > 0;
}

// Green is kept for a run that passed and is better as a whole, however much better than the other it is.
export function statusOf(run, standing) {
  const { paired, status } = run.report.comparison;
  if (!paired) return "unpaired";
  if (status !== "better") return status;
  if (standing !== "pass" && standing !== "not_gated") return "short";
  return comparesSome(run) ? "partly" : "better";
}

export function baselineCard(run) {
  const { report } = run;
  const { comparison } = report;
  if (!comparison) return null;
  const name = comparison.baseline;
  const title = name === "approved" ? t("page.against_the_approved_baseline") : t("page.against_run", { name });
  const unpaired = [
    comparison.added.length > 0 && t("page.cases_added", { names: listed(comparison.added) }),
    comparison.edited.length > 0 && t("page.cases_edited", { names: listed(comparison.edited) }),
    comparison.removed.length > 0 && t("page.cases_removed", { names: listed(comparison.removed, 20) }),
  ].filter(Boolean);
  const accepted = ({ date, reason }) => h("p.accepted", tag(t("report.accepted_on", { date })), " ", reason);
  return card(
    [title, badge(statusOf(run, run.standing))],
    whatChanged(report),
    comparison.accepted.map(accepted),
    h("p", difference(comparison)),
    // Otherwise the banner has said it.
    report.reasons.length > 0 &&
      !report.reasons.some((reason) => reason.code === "regression" || reason.code === "suspect") &&
      h("p.muted", comparisonWords(comparison, { titled: true })),
    unpaired.length > 0 && h("p.muted", t("page.not_compared"), " ", unpaired.join(" ")),
  );
}

function evidence(moved) {
  if (!moved?.before) return null;
  const count = (pair) => ({ count: pair.join("/") });
  const said = [t("report.count_before", count(moved.before)), t("report.count_now", count(moved.now))];
  if (moved.reruns) said.push(t("report.count_on_reruns", count(moved.reruns)));
  const measure = moved.field ?? moved.grader;
  return (measure ? `${measure}: ` : "") + said.join(", ");
}

// `browser` is the table of cases, which opens one case or shows one group.
export function movedCard(report, browser, summary) {
  const { comparison } = report;
  const broken = new Set(comparison?.broken);
  const others = (names) => names.filter((name) => !broken.has(name));
  const groups = [
    ["broken", "broken", t("report.broke_title"), comparison?.broken ?? []],
    ["fixed", "fixed", t("report.fixed_title"), comparison?.fixed ?? []],
    ["flaky", "flaky", t("report.flaky_title"), others(report.flaky)],
    ["always", "failed", t("report.always_fails_title"), others(report.always_failing)],
  ].filter(([, , , names]) => names.length);
  if (!groups.length) return null;
  // The first group is the one that matters most, and gets most of the room.
  const most = (at) => (at ? 2 : CASES_NAMED);
  const line = (name) =>
    h("li", h("a.id", browser.linkTo(name), name), h("span.muted", evidence(comparison?.moved[name])), summary(name));
  return card(
    t("page.cases_to_look_at"),
    groups.map(([filter, state, title, names], at) =>
      h(
        "div.group",
        h(
          "h3",
          badge(state, `${title} · ${number(names.length)}`),
          names.length > most(at) && h("a", browser.linkToAll({ show: filter }), t("page.see_all")),
        ),
        h("ul.moved", names.slice(0, most(at)).map(line)),
      ),
    ),
  );
}

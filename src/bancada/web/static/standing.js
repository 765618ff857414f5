// How a stored run is marked in the app, which also knows what became of it afterwards.

import { badge, look, tag } from "../shared/badges.js";
import { h } from "../shared/dom.js";
import { kindTags } from "../shared/verdict.js";
import { t } from "../shared/words.js";

// An approval whose only faults were against the baseline that it replaced.
export const runLook = (state) => (state === "approved" ? { ...look("pass"), word: t("app.approved") } : look(state));

export const runBadge = ({ state }) => (state === "approved" ? badge("pass", t("app.approved")) : badge(state));

// `standing` is the run that says how the eval stands. There may be none.
export const standingBadge = (standing) => (standing ? runBadge(standing) : badge("not_gated", t("app.no_whole_run")));

export const runTags = (run) => [
  kindTags(run),
  run.accepted && tag(t("app.accepted", { reason: run.accepted })),
  run.softer && tag(t("app.softer")),
];

// Above the report of an approval, whose verdict is against the baseline that it then replaced.
export function approvalNote({ approved, accepted, report }) {
  if (!approved || report.verdict === "pass") return null;
  return h(
    "section.card.approval",
    h("h2", badge("pass", t("app.approved")), accepted && t("app.accepted", { reason: accepted })),
    h("p.muted", t("app.became_the_baseline")),
  );
}

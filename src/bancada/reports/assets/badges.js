// Every state has a word and a shape of its own, so that colour never has to carry it.

import { h, icon } from "./dom.js";
import { percent, points } from "./figures.js";
import { t } from "./words.js";

const STATES = {
  pass: ["good", "check", () => t("Pass")],
  fail: ["bad", "cross", () => t("Fail")],
  incomplete: ["warn", "question", () => t("Incomplete")],
  running: ["info", "clock", () => t("Running")],
  interrupted: ["warn", "dash", () => t("Interrupted")],
  passed: ["good", "check", () => t("passed")],
  failed: ["bad", "cross", () => t("failed")],
  crashed: ["bad", "bolt", () => t("crashed")],
  flaky: ["warn", "wave", () => t("flaky")],
  unscored: ["warn", "question", () => t("unscored")],
  skipped: ["quiet", "dash", () => t("skipped")],
  pending: ["quiet", "clock", () => t("not run")],
  broken: ["bad", "down", () => t("broke")],
  fixed: ["good", "up", () => t("fixed")],
  regression: ["bad", "down", () => t("Regression")],
  suspect: ["warn", "warning", () => t("Suspect")],
  noise: ["quiet", "wave", () => t("Could be noise")],
  better: ["good", "up", () => t("Better")],
  short: ["warn", "up", () => t("Better, but not a pass")],
  unchanged: ["quiet", "dash", () => t("No regression found")],
  unpaired: ["warn", "question", () => t("Nothing to compare")],
};

export function look(state) {
  const [tone, shape, word] = STATES[state];
  return { tone, shape, word: word() };
}

export function badge(state, text) {
  const { tone, shape, word } = look(state);
  return h(`span.badge.${tone}`, icon(shape), text ?? word);
}

// A case's state, with its count when it had several trials.
export function caseBadge(item) {
  return badge(item.state, look(item.state).word + (item.scored > 1 ? ` ${item.passed}/${item.scored}` : ""));
}

export const tag = (text) => h("span.tag", text);

export function moveOf(rate) {
  if (rate.delta === null) return h("span.muted", "–");
  const text = points(rate.delta);
  const title = t("was {value}", { value: percent(rate.before) });
  if (text === "0") return h("span.muted", { title }, text);
  return h(`span.move.${rate.delta < 0 ? "bad" : "good"}`, { title }, icon(rate.delta < 0 ? "down" : "up"), text);
}

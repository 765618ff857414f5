// Every state has a word and a shape of its own, so that colour never has to carry it.

import { h, icon } from "./dom.js";
import { percent, points } from "./figures.js";
import { t } from "./words.js";

const STATES = {
  pass: ["good", "check", () => t("report.pass")],
  fail: ["bad", "cross", () => t("report.fail")],
  incomplete: ["warn", "question", () => t("report.incomplete")],
  not_gated: ["quiet", "dash", () => t("report.not_gated")],
  running: ["info", "clock", () => t("page.running")],
  interrupted: ["warn", "dash", () => t("page.interrupted")],
  passed: ["good", "check", () => t("report.passed")],
  failed: ["bad", "cross", () => t("report.failed")],
  crashed: ["bad", "bolt", () => t("report.crashed")],
  flaky: ["warn", "wave", () => t("report.flaky")],
  unscored: ["warn", "question", () => t("report.unscored")],
  skipped: ["quiet", "dash", () => t("report.skipped")],
  pending: ["quiet", "clock", () => t("report.not_run")],
  broken: ["bad", "down", () => t("page.case_broke")],
  fixed: ["good", "up", () => t("page.case_fixed")],
  regression: ["bad", "down", () => t("page.regression")],
  suspect: ["warn", "warning", () => t("page.suspect")],
  noise: ["quiet", "wave", () => t("page.could_be_noise")],
  better: ["good", "up", () => t("page.better")],
  short: ["warn", "up", () => t("page.better_but_not_a_pass")],
  partly: ["quiet", "up", () => t("page.better_on_some_cases")],
  unchanged: ["quiet", "dash", () => t("page.no_regression_found")],
  unpaired: ["warn", "question", () => t("page.nothing_to_compare")],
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
  const title = t("report.was", { value: percent(rate.before) });
  if (text === "0") return h("span.muted", { title }, text);
  return h(`span.move.${rate.delta < 0 ? "bad" : "good"}`, { title }, icon(rate.delta < 0 ? "down" : "up"), text);
}

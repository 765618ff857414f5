// One case in full: its input, the expected and actual values, every trial and grade, and the model calls.

import { badge, tag } from "./badges.js";
import { marked } from "./changes.js";
import { fold, h, icon, table } from "./dom.js";
import { duration, money, number } from "./figures.js";
import { reasonWords, t } from "./words.js";

export function textBlock(text) {
  if (text === null || text === undefined) return h("p.text.muted", t("(none)"));
  return text.length ? h("pre.text", text) : h("p.text.muted", t("(empty)"));
}

export const part = (title, ...content) => h("div.part", h("h3", title), content);

function conversation(turns) {
  return h(
    "dl.turns",
    turns.map(([role, text]) => h("div", h("dt", role), h("dd", textBlock(text)))),
  );
}

// `attachment` shows the case's file, where that is at hand.
export function inputOf(item, attachment = null) {
  return part(
    t("Input"),
    item.turns ? conversation(item.turns) : item.input !== null && textBlock(item.input),
    item.file && (attachment ?? h("p.file", icon("file"), item.file)),
    item.extra && fold(t("Other columns"), () => conversation(item.extra)),
  );
}

function side(text, marks, without) {
  return marks && text ? h("pre.text", marked(marks, without)) : textBlock(text);
}

function fieldTable(fields) {
  const row = (field) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("code", field.name)),
      h("td", side(field.expected, field.marks, "added")),
      h("td", side(field.output, field.marks, "removed")),
      h("td", field.right !== null && badge(field.right ? "passed" : "failed")),
    );
  return table(".fields", [t("Field"), t("Expected"), t("Output"), t("Result")], fields.map(row));
}

function values(item, trial) {
  if (trial.output === null) return item.expected !== null && part(t("Expected"), textBlock(item.expected));
  if (trial.fields) return [fieldTable(trial.fields), fold(t("Whole output"), () => textBlock(trial.output))];
  return h(
    "div.sides",
    item.expected !== null && part(t("Expected"), side(item.expected, trial.marks, "added")),
    part(t("Output"), side(trial.output, trial.marks, "removed")),
  );
}

function callOf(title, call, lookUp) {
  const [sent, got] = call.tokens;
  const facts = [
    call.model,
    sent !== null && t("{sent} tokens in, {got} out", { sent, got: number(got) }),
    call.seconds && duration(call.seconds),
    call.cost > 0 && money(call.cost),
    call.stop,
  ];
  return fold([title, h("span.muted", facts.filter(Boolean).join(" · "))], () =>
    conversation(
      [
        ...lookUp(call.opening),
        ...call.last,
        "reply" in call && [t("reply"), call.reply],
        ...(call.tool_calls ?? []).map(([name, given]) => [t("tool call"), `${name} ${given}`]),
        "error" in call && [t("error"), call.error],
        "tools" in call && [t("tools"), lookUp(call.tools)],
        "params" in call && [t("parameters"), lookUp(call.params)],
      ].filter(Boolean),
    ),
  );
}

function trialBody(item, trial, lookUp) {
  const grade = ([grader, status, score, reason]) =>
    h(
      "li",
      badge(status),
      h("code", grader),
      score > 0 && score < 1 && tag(number(score, 3)),
      h("span.reason", reasonWords([grader, status, score, reason])),
    );
  return [
    values(item, trial),
    trial.cut_off && h("p.warn", t("The token cap cut this output off.")),
    trial.truncated && h("p.warn", t("The output was graded whole, but only its start is stored.")),
    trial.error && part(t("Error"), textBlock(trial.error)),
    trial.grades.length > 0 && h("ul.grades", { "aria-label": t("Grades") }, trial.grades.map(grade)),
    trial.context && fold(t("Context"), () => trial.context.map((text) => textBlock(lookUp(text)))),
    trial.calls?.map((call) => callOf(t("Model call"), call, lookUp)),
    trial.judge_calls?.map((call) => callOf(t("Judge call"), call, lookUp)),
  ];
}

// In a report file, a number stands for an entry of `shared`.
export function trialsOf(item, shared = []) {
  const lookUp = (value) => (typeof value === "number" ? shared[value] : value);
  if (!item.trials.length) {
    return [item.expected !== null && part(t("Expected"), textBlock(item.expected)), h("p", badge("pending"))];
  }
  if (item.trials.length === 1) return h("div.trial", trialBody(item, item.trials[0], lookUp));
  const first = item.trials.filter((trial) => !trial.phase).length;
  const one = (trial, place) => {
    const name = trial.phase ? t("Re-run {n}", { n: place - first + 1 }) : t("Trial {n}", { n: place + 1 });
    const summary = [
      name,
      badge(trial.status),
      h("span.muted.clip", (trial.output ?? trial.error ?? "").slice(0, 200)),
      trial.seconds && h("span.muted", duration(trial.seconds)),
    ];
    return fold(summary, () => h("div.trial", trialBody(item, trial, lookUp)), place === item.worst);
  };
  return h("div.trials", item.trials.map(one));
}

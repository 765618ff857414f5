// What happened in a trial: its steps in order, and the model calls as they were sent.
// `own` and `shared` look up a text of the case, and a part that many cases repeat.

import { badge } from "./badges.js";
import { fold, h } from "./dom.js";
import { duration, money, number } from "./figures.js";
import { labelled, part, textBlock } from "./text.js";
import { inLanguage, t } from "./words.js";

// A tool's result that is longer than this is folded.
const LONG_RESULT = 300;
// With more system prompts than this, as when one holds the time, they are folded together.
const FEW_PROMPTS = 3;

function result(text) {
  if (text.length <= LONG_RESULT) return textBlock(text);
  return fold([t("report.step_result"), h("span.muted", text.slice(0, 200))], () => textBlock(text));
}

function documentList(documents, shared) {
  const one = ([id, part]) => {
    const text = shared(part);
    return fold([id && h("code", id), h("span.muted", text.slice(0, 200))], () => textBlock(text));
  };
  return documents.length ? documents.map(one) : h("p.muted", t("report.nothing_found"));
}

function stepItem(step, objections, { own, shared }) {
  const titles = {
    user: t("report.step_user"),
    reply: t("report.step_reply"),
    tool: t("report.step_tool"),
    retrieval: t("report.step_retrieval"),
    model: t("page.model_call"),
  };
  const isTurn = step.kind === "user" || step.kind === "reply";
  const objection = ([grader, , , reason]) => h("p.objection", badge("failed", grader), " ", inLanguage(reason));
  return h(
    `li.step.${step.kind}${objections.length ? ".objected" : ""}`,
    { "data-place": step.place },
    h("h4", titles[step.kind], step.name && h("code", step.name), step.seconds && h("span", duration(step.seconds))),
    "input" in step && h("pre.given", own(step.input)),
    "output" in step && (isTurn ? textBlock(own(step.output)) : result(own(step.output))),
    step.documents && documentList(step.documents, shared),
    step.error && h("p.warn", step.error),
    objections.map(objection),
  );
}

export function transcript(trial, texts) {
  const { shared } = texts;
  const objections = (step) => trial.grades.filter(([, , , , places]) => places?.includes(step.place));
  const prompts = new Set((trial.calls ?? []).filter((call) => "system" in call).map((call) => shared(call.system)));
  const prompt = (text) => fold([t("report.system_prompt"), h("span.muted", text.slice(0, 200))], () => textBlock(text));
  const allPrompts = () => [...prompts].map(prompt);
  return part(
    t("report.transcript"),
    prompts.size > FEW_PROMPTS ? fold(t("report.system_prompts", { n: prompts.size }), allPrompts) : allPrompts(),
    h(
      "ol.steps",
      trial.steps.map((step) => stepItem(step, objections(step), texts)),
    ),
    trial.ended === "max_turns" && h("p.warn", t("report.ended_max_turns")),
  );
}

// A call holds only the turns that it adds to the first `kept` turns of the earlier call `after`.
function turnsSent(calls, place, { own, shared }) {
  const chain = [calls[place]];
  while ("after" in chain[0]) chain.unshift(calls[chain[0].after]);
  let turns = [];
  for (const call of chain) {
    const examples = "examples" in call ? shared(call.examples) : [];
    turns = [...turns.slice(0, call.kept), ...examples, ...call.turns.map(([role, text]) => [role, own(text)])];
  }
  return turns;
}

export function callFolds(title, calls, texts) {
  const { own, shared } = texts;
  return calls.map((call, place) => {
    const [sent, got] = call.tokens;
    const facts = [
      call.model,
      sent !== null && t("report.tokens", { sent, got: number(got) }),
      call.seconds && duration(call.seconds),
      call.cost > 0 && money(call.cost),
      call.stop,
    ];
    const content = () => [
      "system" in call && [t("report.system_prompt"), shared(call.system)],
      ...turnsSent(calls, place, texts),
      "reply" in call && [t("page.reply"), own(call.reply)],
      ...(call.tool_calls ?? []).map(([name, given]) => [t("report.tool_call"), `${name} ${own(given)}`]),
      "error" in call && [t("page.call_error"), call.error],
      "tools" in call && [t("report.tools"), shared(call.tools)],
      "params" in call && [t("report.parameters"), shared(call.params)],
    ];
    return fold([title, h("span.muted", facts.filter(Boolean).join(" · "))], () => labelled(content().filter(Boolean)));
  });
}

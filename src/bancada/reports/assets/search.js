// What the search box reads of a case.

import { inLanguage } from "./words.js";

// Without letter case or accents: "cartao" finds "Cartão".
export const folded = (text) =>
  text
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

export function textsOf(item) {
  const reasons = (trial) => trial.grades.map(([, , , reason]) => inLanguage(reason));
  const trials = item.trials.map((trial) => [trial.output, trial.error, reasons(trial)]);
  const extra = item.extra?.map(([, text]) => text);
  return [item.id, item.category, item.file, item.input, item.expected, extra, trials];
}

const callsOf = (trial) => [...(trial.calls ?? []), ...(trial.judge_calls ?? []), ...(trial.aside_calls ?? [])];

function promptsOf(item) {
  const sent = item.trials.flatMap(callsOf).flatMap((call) => [call.system, call.examples, call.tools, call.params]);
  return new Set(sent.filter((part) => part !== undefined));
}

// Each whole case's steps, context and model calls, by its id. A prompt that was sent with every case that called a
// model is left out: it tells no case from another, and its words would match them all.
export function innerTexts({ cases, shared }) {
  const prompts = cases.map(promptsOf);
  const sending = prompts.filter((sent) => sent.size);
  const common = new Set(sending.length > 1 ? sending[0] : []);
  for (const part of common) if (!sending.every((sent) => sent.has(part))) common.delete(part);
  const lookUp = (part) => (typeof part === "number" ? shared[part] : part);
  const inTrial = (trial) => [
    trial.context?.map(lookUp),
    trial.steps?.map((step) => [step.name, step.error, step.documents?.map(([id, text]) => [id, lookUp(text)])]),
    callsOf(trial).map((call) => [call.error, call.tool_calls?.map(([name]) => name)]),
  ];
  const inCase = (item, at) => [
    item.texts?.slice(0, item.earlier?.first_text),
    [...prompts[at]].filter((part) => !common.has(part)).map(lookUp),
    item.trials.map(inTrial),
  ];
  return new Map(cases.map((item, at) => [item.id, inCase(item, at)]));
}

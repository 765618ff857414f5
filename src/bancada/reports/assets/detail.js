// One case in full: its input, the expected and actual values, every trial and grade, and the model calls.

import { badge, tag } from "./badges.js";
import { fold, h, icon, table } from "./dom.js";
import { duration, number } from "./figures.js";
import { labelled, markedBlock, part, textBlock, unbroken } from "./text.js";
import { callFolds, transcript } from "./transcript.js";
import { inLanguage, t } from "./words.js";

// With more columns than this, they would push the output out of sight.
const FEW_COLUMNS = 4;

// `attachment` shows the case's file, where that is at hand.
export function inputOf(item, attachment = null) {
  const given = () => (item.turns ? labelled(item.turns) : item.input !== null && textBlock(item.input));
  const columns = () => h("div.columns-of-case", labelled(item.extra));
  return part(
    t("report.input_title"),
    item.input_in_transcript ? fold(t("page.as_written"), given) : given(),
    item.file && (attachment ?? h("p.file", icon("file"), item.file)),
    item.extra && fold(t("page.other_columns"), columns, item.extra.length <= FEW_COLUMNS),
  );
}

function fieldTable(fields) {
  const [expected, output] = [t("report.expected_title"), t("report.output_title")];
  const row = (field) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("code", field.name)),
      h("td", { "data-label": expected }, markedBlock(field.expected, field.marks, "added")),
      h("td", { "data-label": output }, markedBlock(field.output, field.marks, "removed")),
      h("td.state", field.right !== null && badge(field.right ? "passed" : "failed")),
    );
  return table(".fields", [t("report.field_title"), expected, output, t("page.result")], fields.map(row));
}

function expectedOf(item, marks = null) {
  return item.expected !== null && part(t("report.expected_title"), markedBlock(item.expected, marks, "added"));
}

function values(item, trial) {
  if (trial.output_in_transcript) {
    return item.expected !== null && fold(t("report.expected_title"), () => textBlock(item.expected));
  }
  if (trial.output === null) return expectedOf(item);
  if (trial.fields) return [fieldTable(trial.fields), fold(t("page.whole_output"), () => textBlock(trial.output))];
  const output = part(t("report.output_title"), markedBlock(trial.output, trial.marks, "removed"));
  return h("div.sides", expectedOf(item, trial.marks), output);
}

function gradeItem([grader, status, score, reason, places], hasSteps) {
  const toStep = (event) => {
    const step = event.target.closest(".trial").querySelector(`[data-place="${Math.min(...places)}"]`);
    step.tabIndex = -1;
    step.focus();
  };
  return h(
    "li",
    badge(status),
    h("code", grader),
    score > 0 && score < 1 && tag(number(score, 3)),
    h("span.reason", unbroken(inLanguage(reason))),
    places && hasSteps && h("button.small", { onclick: toStep }, t("page.go_to_step")),
  );
}

function trialBody(item, trial, texts) {
  const calls = () => callFolds(t("page.model_call"), trial.calls, texts);
  const asideCalls = () => callFolds(t("page.model_call"), trial.aside_calls, texts);
  const grades = trial.grades.map((grade) => gradeItem(grade, Boolean(trial.steps)));
  const context = () => trial.context.map((text) => textBlock(texts.shared(text)));
  return h(
    "div.trial",
    values(item, trial),
    trial.cut_off && h("p.warn", t("report.cut_off")),
    trial.truncated && h("p.warn", t("report.truncated")),
    trial.error && part(t("report.error_title"), textBlock(trial.error)),
    trial.teardown_error && h("p.warn", t("report.teardown_failed", { error: trial.teardown_error })),
    grades.length > 0 && h("ul.grades", { "aria-label": t("report.grades_title") }, grades),
    trial.steps && transcript(trial, texts),
    trial.context && fold(t("report.context_title"), context),
    trial.calls && (trial.steps ? fold(t("report.model_calls", { n: trial.calls.length }), calls) : calls()),
    trial.judge_calls && callFolds(t("page.judge_call"), trial.judge_calls, texts),
    trial.aside_calls && fold(t("report.aside_calls", { n: trial.aside_calls.length }), asideCalls),
  );
}

// Two transcripts are read side by side. A plain output is compared with the expected value first.
function withEarlier(item, trial, texts) {
  const { run, trial: passed } = item.earlier;
  const title = t("report.passed_earlier", { run });
  const now = () => trialBody(item, trial, texts);
  const before = () => trialBody({ ...item, expected: null }, passed, texts);
  if (!trial.steps && !passed.steps) return [now(), fold(title, before)];
  return h("div.beside", part(t("page.this_run"), now()), part(title, before()));
}

// In a report file, a number in place of a prompt or a document stands for an entry of `parts`.
export function trialsOf(item, parts = []) {
  const texts = {
    own: (place) => item.texts[place],
    shared: (value) => (typeof value === "number" ? parts[value] : value),
  };
  const body = (trial, place) =>
    item.earlier && place === item.worst ? withEarlier(item, trial, texts) : trialBody(item, trial, texts);
  if (!item.trials.length) return [expectedOf(item), h("p", badge("pending"))];
  if (item.trials.length === 1) return body(item.trials[0], 0);
  const first = item.trials.filter((trial) => !trial.phase).length;
  const one = (trial, place) => {
    const name = trial.phase ? t("report.rerun", { n: place - first + 1 }) : t("report.trial", { n: place + 1 });
    const summary = [
      name,
      badge(trial.status),
      h("span.muted.clip", (trial.output ?? trial.error ?? "").slice(0, 200)),
      trial.seconds && h("span.muted", duration(trial.seconds)),
    ];
    return fold(summary, () => body(trial, place), place === item.worst);
  };
  return h("div.trials", item.trials.map(one));
}

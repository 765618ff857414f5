// Labelling outputs pass or fail, for one judge. The server sends no judge's verdict, so there is none to hide.

import { addressWith, setting } from "../shared/address.js";
import { card, fill, fold, h, icon } from "../shared/dom.js";
import { part, textBlock } from "../shared/text.js";
import { transcript } from "../shared/transcript.js";
import { inLanguage, t } from "../shared/words.js";
import { apiAddress, get, post } from "./api.js";
import { attachment } from "./attachment.js";
import { inputWithColumns, keyed, makeQueue } from "./queue.js";

function progressOf({ have, needs }) {
  const meter = (label, at) =>
    h(
      "label.meter-line",
      h("span", h("b", label), h("span.muted", t("app.labels", { n: have[at] }))),
      h("progress", { value: have[at], max: have[at] + needs[at] }),
      h("span.muted", needs[at] ? t("app.more_needed", { n: needs[at] }) : t("app.enough")),
    );
  const enough = !needs[0] && !needs[1];
  return [
    meter(t("page.pass"), 0),
    meter(t("page.fail"), 1),
    h("p", enough ? t("app.enough_measure_judge") : t("app.enough_both_measure_judge")),
  ];
}

function judgeLinks({ judge, judges }) {
  const link = (name) =>
    h("a.button.chip", { href: addressWith({ judge: name }), "aria-current": name === judge && "true" }, name);
  return judges.length > 1 && h("nav.chips.judges", { "aria-label": t("app.judges") }, judges.map(link));
}

function outputOf(item) {
  const texts = { own: (place) => item.texts[place], shared: (text) => text };
  return h(
    "div.judged.queue-item",
    item.steps && transcript({ steps: item.steps, grades: [] }, texts),
    !item.output_in_transcript && part(t("report.output_title"), textBlock(item.output)),
  );
}

export async function outputsQueue(asked) {
  const labelled = Boolean(setting("labelled"));
  const first = await get("review/outputs", { ...asked, judge: setting("judge"), labelled });
  const request = { ...asked, judge: first.judge ?? "" };
  const progress = h("div.progress", progressOf(first));
  const rubric = h("section.card.rubric");

  function draw(item, queue) {
    const button = (human, key, tone, shape, label, said) => {
      const work = async () => {
        const which = { key: item.key, run: item.run, case: item.case, shown_human: item.human };
        const answer = await post("review/verdict", { ...request, ...which, human });
        fill(progress, progressOf(answer));
        return { undo: answer.undo, item: { ...item, human } };
      };
      // Only the other verdict can be in the way of this one.
      const current = async () => ({ ...item, human: human === "pass" ? "fail" : "pass" });
      const attributes = {
        "aria-pressed": String(item.human === human),
        onclick: () => queue.save(work, said, current),
      };
      return keyed(`.verdict.${tone}`, key, attributes, icon(shape), label);
    };
    return [
      inputWithColumns(item, attachment(item.file, apiAddress("file", { run: item.run, case: item.case }))),
      item.context && fold(t("report.context_title"), () => item.context.map(textBlock), true),
      item.expected !== null && part(t("report.expected_title"), textBlock(item.expected)),
      outputOf(item),
      h(
        "div.decide",
        button("pass", "P", "good", "check", t("app.it_passes"), t("app.labelled_pass")),
        button("fail", "F", "bad", "cross", t("app.it_fails"), t("app.labelled_fail")),
      ),
    ];
  }

  // A rubric may name a case's columns, so each item has its own.
  function showRubric(item) {
    const text = item?.rubric && [textBlock(inLanguage(item.rubric)), h("p.muted", t("app.do_not_see_judge"))];
    const title = h("h2", t("app.the_rubric"), first.judges.length > 1 && h("code", first.judge));
    fill(rubric, title, text || h("p.muted", t("app.no_judge_found_eval"))).hidden = !item;
  }

  function empty() {
    if (labelled) return h("h2", t("app.no_more_labels_look"));
    return [
      h("h2", t("app.no_output_waits_label")),
      h("p", t("app.outputs_come_from_latest")),
      h("p", t("app.more_run_eval_again")),
    ];
  }

  const queue = makeQueue({
    asked,
    first,
    loadMore: (listed) => post("review/outputs", { ...request, labelled, listed }),
    draw,
    empty,
    keepsItems: labelled,
    changed: showRubric,
    undone: async () => fill(progress, progressOf(await get("review/progress", request))),
  });
  const other = { href: addressWith({ labelled: labelled ? "" : "1" }) };
  const soFar = card(
    t("app.labels_so_far"),
    progress,
    h("pre.command", first.command),
    h("p.muted", t("app.saved_masked_in", { file: first.file })),
    first.unclaimed_file && h("p.warn", t("app.unclaimed_labels", { shared: first.unclaimed_file, file: first.file })),
    h("a", other, labelled ? t("app.back_unlabelled_outputs") : t("app.look_at_labels_given")),
  );
  return { ...queue, node: [judgeLinks(first), h("div.with-aside", queue.node, h("aside", rubric, soFar))] };
}

// Labelling outputs pass or fail. The server sends no judge's verdict, so there is none to hide.

import { addressWith, setting } from "../shared/address.js";
import { inputOf } from "../shared/detail.js";
import { part, textBlock } from "../shared/text.js";
import { card, fill, fold, h, icon } from "../shared/dom.js";
import { t } from "../shared/words.js";
import { apiAddress, get, post } from "./api.js";
import { attachment } from "./attachment.js";
import { keyed, makeQueue } from "./queue.js";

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
    h("pre.command", "bancada calibrate"),
  ];
}

export async function outputsQueue(asked) {
  const labelled = Boolean(setting("labelled"));
  const data = await get("review/outputs", { ...asked, labelled: labelled && "true" });
  const progress = h("div.progress", progressOf(data));

  function draw(item, queue) {
    const button = (human, key, tone, shape, label, said) => {
      const work = async () => {
        const { key: which, run, case: id } = item;
        fill(progress, progressOf(await post("review/verdict", { ...asked, key: which, run, case: id, human })));
        item.human = human;
      };
      const attributes = { "aria-pressed": String(item.human === human), onclick: () => queue.save(work, said) };
      return keyed(`.verdict.${tone}`, key, attributes, icon(shape), label);
    };
    return [
      inputOf(item, attachment(item.file, apiAddress("file", { run: item.run, case: item.case }))),
      item.context && fold(t("report.context_title"), () => item.context.map(textBlock), true),
      item.expected !== null && part(t("report.expected_title"), textBlock(item.expected)),
      h("div.judged", part(t("report.output_title"), textBlock(item.output))),
      h(
        "div.decide",
        button("pass", "P", "good", "check", t("app.it_passes"), t("app.labelled_pass")),
        button("fail", "F", "bad", "cross", t("app.it_fails"), t("app.labelled_fail")),
      ),
    ];
  }

  function ended() {
    const skipped = data.items.some((item) => !item.human);
    if (data.more || skipped) {
      return [
        h("h2", t("app.end_batch")),
        h("a.button.primary", { href: addressWith({}) }, t("app.load_what_is_left")),
      ];
    }
    if (labelled) return h("h2", t("app.no_more_labels_look"));
    return [
      h("h2", t("app.no_output_waits_label")),
      h("p", t("app.outputs_come_from_latest")),
      h("p", t("app.more_run_eval_again")),
    ];
  }

  const queue = makeQueue({ ...data, draw, ended });
  const other = { href: addressWith({ labelled: labelled ? "" : "1" }) };
  const aside = h(
    "aside",
    data.rubrics.length > 0
      ? card(
          t("app.the_rubric"),
          data.rubrics.map(textBlock),
          h("p.muted", t("app.do_not_see_judge")),
        )
      : card(
          t("app.the_rubric"),
          h("p.muted", t("app.no_judge_found_eval")),
        ),
    card(
      t("app.labels_so_far"),
      progress,
      h("p.muted", t("app.saved_masked_in", { file: data.file })),
      h("a", other, labelled ? t("app.back_unlabelled_outputs") : t("app.look_at_labels_given")),
    ),
  );
  return { ...queue, node: h("div.with-aside", queue.node, aside) };
}

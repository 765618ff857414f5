// Labelling outputs pass or fail. The server sends no judge's verdict, so there is none to hide.

import { addressWith, setting } from "../shared/address.js";
import { inputOf, part, textBlock } from "../shared/detail.js";
import { card, fill, fold, h, icon } from "../shared/dom.js";
import { t, tn } from "../shared/words.js";
import { apiAddress, get, post } from "./api.js";
import { attachment } from "./attachment.js";
import { keyed, makeQueue } from "./queue.js";

function progressOf({ have, needs }) {
  const meter = (label, at) =>
    h(
      "label.meter-line",
      h("span", h("b", label), h("span.muted", tn(have[at], "{n} label", "{n} labels"))),
      h("progress", { value: have[at], max: have[at] + needs[at] }),
      h("span.muted", needs[at] ? tn(needs[at], "{n} more needed", "{n} more are needed") : t("enough")),
    );
  const enough = !needs[0] && !needs[1];
  return [
    meter(t("Pass"), 0),
    meter(t("Fail"), 1),
    h("p", enough ? t("That is enough to measure the judge:") : t("With enough of both, measure the judge:")),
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
      item.context && fold(t("Context"), () => item.context.map(textBlock), true),
      item.expected !== null && part(t("Expected"), textBlock(item.expected)),
      h("div.judged", part(t("Output"), textBlock(item.output))),
      h(
        "div.decide",
        button("pass", "P", "good", "check", t("It passes"), t("Labelled pass")),
        button("fail", "F", "bad", "cross", t("It fails"), t("Labelled fail")),
      ),
    ];
  }

  function ended() {
    const skipped = data.items.some((item) => !item.human);
    if (data.more || skipped) {
      return [
        h("h2", t("The end of this batch")),
        h("a.button.primary", { href: addressWith({}) }, t("Load what is left")),
      ];
    }
    if (labelled) return h("h2", t("No more labels to look at"));
    return [
      h("h2", t("No output waits for a label")),
      h("p", t("Outputs come from the latest runs, once the other graders have passed them.")),
      h("p", t("For more, run the eval again or add cases.")),
    ];
  }

  const queue = makeQueue({ ...data, draw, ended });
  const other = { href: addressWith({ labelled: labelled ? "" : "1" }) };
  const aside = h(
    "aside",
    data.rubrics.length > 0
      ? card(
          t("The rubric"),
          data.rubrics.map(textBlock),
          h("p.muted", t("You do not see the judge's verdict, so it cannot sway yours.")),
        )
      : card(
          t("The rubric"),
          h("p.muted", t("No judge was found in this eval. Your labels will measure one when you add it.")),
        ),
    card(
      t("Labels so far"),
      progress,
      h("p.muted", t("Saved, masked, in {file}", { file: data.file })),
      h("a", other, labelled ? t("Back to the unlabelled outputs") : t("Look at the labels given")),
    ),
  );
  return { ...queue, node: h("div.with-aside", queue.node, aside) };
}

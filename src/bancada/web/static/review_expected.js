// Giving a question its expected value, or correcting a case's.

import { addressWith, setting } from "../shared/address.js";
import { tag } from "../shared/badges.js";
import { inputOf } from "../shared/detail.js";
import { part, textBlock } from "../shared/text.js";
import { fill, h } from "../shared/dom.js";
import { t } from "../shared/words.js";
import { apiAddress, get, post } from "./api.js";
import { attachment } from "./attachment.js";
import { keyed, makeQueue } from "./queue.js";

const NUMBER_KEYS = 9;

const suggestions = (id, values) =>
  h(
    "datalist",
    { id },
    values.map((value) => h("option", { value })),
  );

function formFor(item, { choices, categories }, submit) {
  const whole = item.form.length === 1 && item.form[0].name === null;
  const listed = whole && choices.length > 0 && !item.form[0].text.includes("\n");
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) submit();
  };
  const boxes = item.form.map(({ text }) => {
    const box = listed ? h("input", { list: "choices", autocomplete: "off" }) : h("textarea", { rows: whole ? 3 : 1 });
    box.value = text;
    box.addEventListener("keydown", onkeydown);
    box.addEventListener("input", markChoice);
    return box;
  });
  const category =
    categories && h("input", { list: "categories", autocomplete: "off", value: item.category, onkeydown });
  const offered = listed && choices.length <= NUMBER_KEYS ? choices : [];
  const buttons = offered.map((choice, at) => keyed(".chip", String(at + 1), { onclick: () => put([choice]) }, choice));

  function markChoice() {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", boxes[0].value === offered[at]));
  }

  function put(texts) {
    boxes.forEach((box, at) => (box.value = texts[at] ?? box.value));
    markChoice();
    node.closest(".queue").focus();
  }

  const title = ({ name, json }) => [name === null ? t("app.the_right_answer") : h("code", name), json && tag("JSON")];
  const node = h(
    "div.form",
    boxes.map((box, at) => h("label", h("span", title(item.form[at])), box)),
    buttons.length > 0 && h("div.chips", buttons),
    listed && suggestions("choices", choices),
    category && [h("label", h("span", t("report.category_title")), category), suggestions("categories", categories)],
  );
  markChoice();
  return {
    node,
    put,
    focus: () => (boxes[0] ?? category)?.select(),
    isBlank: () => boxes.length > 0 && boxes.every((box) => !box.value.trim()),
    typed: () => ({
      expected: item.form.map((box, at) => ({ ...box, text: boxes[at].value })),
      category: category?.value ?? "",
    }),
  };
}

// Nothing brings a dismissed question back, so the first press only asks.
function dismissButton(dismiss) {
  let asked = false;
  const text = h("span", t("app.dismiss"));
  const onclick = () => {
    if (asked) return dismiss();
    asked = true;
    fill(text, t("app.again_to_delete_it"));
    button.classList.add("verdict", "bad");
  };
  const button = keyed(".dismiss", "D", { onclick }, text);
  return button;
}

// `route` is "questions" or "labels".
export async function expectedQueue(asked, route) {
  const data = await get(`review/${route}`, { ...asked, case: setting("case") });
  const waiting = route === "questions";

  function draw(item, queue) {
    const which = { ...asked, case: item.case, inbox: Boolean(item.inbox) };
    if (item.dismissed) return [inputOf({ ...item, file: null }), h("p", tag(t("app.dismissed")))];
    const keep = async () =>
      Object.assign(item, await post("review/expected", { ...which, ...form.typed() }), { saved: true });
    const drop = async () => Object.assign(item, await post("review/dismiss", which), { dismissed: true });
    const submit = () => (form.isBlank() ? form.focus() : queue.save(keep, t("app.saved_case_file")));
    const form = formFor(item, data, submit);
    const origin = item.saved ? t("app.saved") : item.inbox ? t("app.tried_by_hand") : waiting && t("app.imported");
    return [
      h("h2", h("span.id", item.case), origin && tag(origin)),
      h(
        item.file ? "div.sides.pair" : "div.queue-item",
        inputOf(item, attachment(item.file, apiAddress("review/file", { ...asked, case: item.case }))),
        h("div.queue-item", item.answer !== null && part(t("app.the_system_answered"), textBlock(item.answer)), form.node),
      ),
      h(
        "div.decide",
        keyed(".primary", "Enter", { onclick: submit }, waiting ? t("app.keep_as_a_case") : t("app.save_the_label")),
        item.form.length > 0 && keyed("", "E", { onclick: form.focus }, t("app.type_it")),
        item.offered.some((text) => text !== null) &&
          keyed("", "U", { onclick: () => form.put(item.offered) }, t("app.use_its_answer")),
        waiting && !item.saved && dismissButton(() => queue.save(drop, t("app.dismissed_said"))),
      ),
    ];
  }

  function ended() {
    if (waiting && (data.more || data.items.some((item) => !item.saved && !item.dismissed))) {
      return [
        h("h2", t("app.end_batch")),
        h("a.button.primary", { href: addressWith({}) }, t("app.load_what_is_left")),
      ];
    }
    if (waiting) {
      return [
        h("h2", t("app.no_question_is_waiting")),
        h("p", t("app.questions_arrive_from_bancada")),
      ];
    }
    return [
      h("h2", t("app.no_more_labels_look")),
      h("p", t("app.corrected_label_counts_from")),
      setting("case") &&
        h("a.button", { href: addressWith({ case: "" }) }, t("app.see_others_system_disagrees")),
    ];
  }

  return makeQueue({ ...data, draw, ended });
}

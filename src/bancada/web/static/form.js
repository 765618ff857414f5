// The form for one case's expected value and category. What is typed is kept on the item, as its `draft`.

import { badge, tag } from "../shared/badges.js";
import { h } from "../shared/dom.js";
import { clipped } from "../shared/text.js";
import { t } from "../shared/words.js";
import { keyed } from "./queue.js";

const NUMBER_KEYS = 9;

const suggestions = (id, values) =>
  h(
    "datalist",
    { id },
    values.map((value) => value !== null && h("option", { value })),
  );

// `choices` are the labels by box, and `categories` is null where the file has none.
// `submit()` is for Enter in a box, and `edited()` is told of each change.
export function formFor(item, { choices, categories }, { submit, edited }) {
  item.draft ??= { texts: new Map(), category: null };
  const { draft } = item;
  const boxes = [];
  const fields = h("div.form");

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) submit();
  }

  function addBox(field) {
    const id = `box-${boxes.length}`;
    const listed = field.listed && !field.text.includes("\n");
    const input = listed
      ? h("input", { id, list: `${id}-choices`, autocomplete: "off" })
      : h("textarea", { id, rows: item.has_fields ? 1 : 3 });
    input.value = field.text;
    // Not `field.text`: a box spells line ends in its own way.
    const box = { ...field, input, untouched: input.value };
    input.value = draft.texts.get(field.name) ?? input.value;
    const hidesFile = field.text !== "" && input.value !== box.untouched;
    input.addEventListener("keydown", onkeydown);
    input.addEventListener("input", () => noteChange(box));
    boxes.push(box);
    const title = [
      field.name === null ? t("app.the_right_answer") : h("code", field.name),
      field.json && tag("JSON"),
      field.wrong && badge("failed", t("app.disagrees")),
    ];
    const use = { "aria-label": t("app.use_it_for", { name: field.name }), onclick: () => put(box, field.offered) };
    const offer = item.has_fields && field.offered !== null && (field.wrong || !field.text);
    const content = [
      h("label", { for: id }, title),
      input,
      listed && suggestions(`${id}-choices`, choices[field.name ?? ""] ?? []),
      hidesFile && h("div.offer", t("app.in_the_file"), clipped(field.text)),
      offer && h("div.offer", t("app.system_gave"), clipped(field.offered), h("button.small", use, t("app.use_it"))),
    ];
    fields.append(h(field.wrong ? "div.box.wrong" : "div.box", content));
    return box;
  }

  function noteChange(box) {
    if (box.input.value === box.untouched) draft.texts.delete(box.name);
    else draft.texts.set(box.name, box.input.value);
    markChoice();
    edited();
  }

  function put(box, text) {
    box.input.value = text;
    noteChange(box);
    node.closest(".queue").focus({ preventScroll: true });
  }

  const addField = (name) => addBox({ name, text: "", json: false, offered: null });
  item.form.forEach(addBox);
  for (const name of draft.texts.keys()) {
    if (name !== null && item.has_fields && !boxes.some((box) => box.name === name)) addField(name);
  }

  function fieldAdder() {
    const add = () => {
      const name = input.value.trim();
      if (!name) return input.focus();
      input.value = "";
      (boxes.find((box) => box.name === name) ?? addField(name)).input.focus();
    };
    const onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      add();
    };
    const input = h("input", { "aria-label": t("app.new_field"), placeholder: t("app.new_field"), onkeydown });
    return h("div.add-field", input, h("button", { onclick: add }, t("app.add_field")));
  }

  const labels = !item.has_fields && item.form[0]?.listed ? (choices[""] ?? []) : [];
  // Where a label starts with a digit, that key has to type it.
  const numbered = !labels.some((label) => /^\d/.test(label ?? ""));
  const chip = (label, at) => {
    const attributes = { value: label, onclick: () => put(boxes[0], label) };
    return numbered ? keyed(".chip", String(at + 1), attributes, label) : h("button.chip", attributes, label);
  };
  const chips = labels
    .slice(0, NUMBER_KEYS)
    .map((label, at) => label !== null && chip(label, at))
    .filter(Boolean);

  function markChoice() {
    for (const button of chips) button.setAttribute("aria-pressed", boxes[0].input.value === button.value);
  }

  function putCategory(text) {
    category.value = draft.category = text;
    edited();
  }

  const category =
    categories &&
    h("input", {
      id: "box-category",
      list: "categories",
      autocomplete: "off",
      value: draft.category ?? item.category,
      onkeydown,
      oninput: () => putCategory(category.value),
    });

  function suggestedCategory(name) {
    const onclick = () => (category ? putCategory(name) : put(boxes[0], name));
    const usable = category || (!item.has_fields && boxes.length > 0);
    return h(
      "div.offer",
      t("app.looks_like"),
      clipped(name),
      usable && h("button.small", { onclick }, t("app.use_it")),
    );
  }

  const node = h(
    "div.form",
    fields,
    chips.length > 0 && h("div.chips", chips),
    item.has_fields && item.waiting && fieldAdder(),
    item.suggested_category && suggestedCategory(item.suggested_category),
    category && h("div.box", h("label", { for: category.id }, t("report.category_title")), category),
    category && suggestions("categories", categories),
  );
  markChoice();

  // Where fields are marked, the others are right as they are.
  const wrong = boxes.filter((box) => box.wrong);
  const offered = (wrong.length ? wrong : boxes).filter((box) => box.offered !== null);
  return {
    node,
    hasOffer: offered.length > 0,
    useOffer: () => offered.forEach((box) => put(box, box.offered)),
    putLabel: (name, text) =>
      put(
        boxes.find((box) => box.name === name),
        text,
      ),
    putCategory,
    focus() {
      const input = (wrong[0] ?? boxes[0])?.input ?? node.querySelector("input");
      input?.focus();
      input?.select();
    },
    isBlank: () => (boxes.length > 0 || item.has_fields) && boxes.every((box) => !box.input.value.trim()),
    typed: () => ({
      expected: boxes
        .filter((box) => box.input.value !== box.untouched)
        .map(({ name, json, input }) => ({ name, json, text: input.value })),
      category: category?.value ?? "",
    }),
  };
}

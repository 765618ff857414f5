// Users' text on the page: whole, cut short, or with its differences marked.

import { h } from "./dom.js";
import { t } from "./words.js";

// About what two lines of a row hold. The browser would lay out all of a longer text, only to hide it.
const CLIPPED = 140;
// What is kept in sight on each side of a difference: this many characters, on at most two lines.
const AROUND = 100;
// A value this short, such as an amount or a date, is never broken across lines.
const SHORT = 24;

const AMOUNT = /((?:[A-Z]{0,2}\p{Sc} ?)?-?\d{1,3}(?:[.,]\d{2,3}){1,5})/u;

// On a narrow screen, "R$ 1.234,56" on two lines reads as another amount.
export function unbroken(text) {
  if (!text || text.length > 5000) return text;
  return text.split(AMOUNT).map((piece, at) => (at % 2 ? h("span.unbroken", piece) : piece));
}

export function startOf(text) {
  if (!text || text.length <= CLIPPED) return text;
  return `${text.slice(0, CLIPPED).replace(/\p{Cs}$/u, "")}…`;
}

// In a row, an object's outer braces only take up room.
export const clipped = (text) => h("div.clip", unbroken(startOf(text)?.replace(/^\{\n {2}(".*?)(\n\})?$/s, "$1")));

// Pieces of text, with what was removed struck through and what was added underlined.
export function marked(pieces) {
  const tags = { added: "ins", removed: "del" };
  return pieces.map(([kind, text]) => (kind === "same" ? text : h(tags[kind], text)));
}

// An unchanged stretch, with all that is far from a difference behind a button.
function shortened(text, first, last) {
  const head = first ? "" : text.slice(0, AROUND).split("\n").slice(0, 2).join("\n");
  const tail = last ? "" : text.slice(-AROUND).split("\n").slice(-2).join("\n");
  const hidden = text.slice(head.length, text.length - tail.length);
  if (hidden.length < 2 * AROUND && hidden.split("\n").length < 5) return text;
  const onclick = () => {
    const block = button.closest("pre");
    button.replaceWith(h("span", hidden));
    block.focus({ preventScroll: true });
  };
  const button = h("button.unchanged", { onclick }, t("page.show_unchanged", { n: hidden.length }));
  return [head, button, tail];
}

export function textBlock(text) {
  if (text === null || text === undefined) return h("p.text.muted", t("page.none"));
  return text.length ? h("pre.text", unbroken(text)) : h("p.text.muted", t("report.empty"));
}

// One side of a difference: `marks` without the pieces of the other side, whose kind is `without`.
export function markedBlock(text, marks, without) {
  if (!marks || !text) return textBlock(text);
  const piece = ([kind, part], at) => {
    if (kind === "same") return shortened(part, at === 0, at === marks.length - 1);
    return kind !== without && marked([[kind, part]]);
  };
  return h(text.length <= SHORT ? "pre.text.short" : "pre.text", { tabindex: -1 }, marks.map(piece));
}

export const part = (title, ...content) => h("div.part", h("h3", title), content);

// Texts under their labels, as [label, text].
export function labelled(texts) {
  return h(
    "dl.turns",
    texts.map(([label, text]) => h("div", h("dt", label), h("dd", textBlock(text)))),
  );
}

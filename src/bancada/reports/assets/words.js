// The page's language. Texts are written in English where they are used, and pt.js has their Portuguese.

import { errorInPortuguese, reasonInPortuguese } from "./messages_pt.js";
import { PORTUGUESE } from "./pt.js";

const preferred = navigator.languages.find((tag) => /^(en|pt)\b/i.test(tag)) ?? "en";
export const inPortuguese = /^pt/i.test(preferred);
export const locale = inPortuguese ? "pt-BR" : "en";
document.documentElement.lang = locale;

const wholeNumber = new Intl.NumberFormat(locale);

// t("{n} of {all} scored", { n, all }). Values go in once, so braces inside them stay as they are.
export function t(text, values = {}) {
  const template = (inPortuguese && PORTUGUESE[text]) || text;
  return template.replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? wholeNumber.format(values[name]) : values[name],
  );
}

// tn(3, "{n} case", "{n} cases")
export function tn(n, one, many, values = {}) {
  return t(n === 1 ? one : many, { n, ...values });
}

// The core's names for what has no name of the user's.
export function named(name) {
  if (name === "(no category)") return t("(no category)");
  return name === "(other)" ? t("(other)") : name;
}

// A grade's reason. What a judge wrote is its own text, and is left alone.
export function reasonWords([grader, status, , reason]) {
  const written = grader.startsWith("judge") && status !== "skipped";
  return inPortuguese && !written ? reasonInPortuguese(reason) : reason;
}

export const errorWords = (message) => (inPortuguese ? errorInPortuguese(message) : message);

export function listed(names, most = 3) {
  const first = names.slice(0, most).join(", ");
  return names.length > most ? t("{first} and {n} more", { first, n: names.length - most }) : first;
}

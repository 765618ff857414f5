// The reader's language. Wordings come from messages/LANGUAGE/TOPIC.json, which Python gives as catalogue.js.

import { CATALOGUE } from "./catalogue.js";

const LOCALES = { en: "en", pt: "pt-BR" };

const language = navigator.languages.map((tag) => tag.slice(0, 2).toLowerCase()).find((tag) => tag in LOCALES) ?? "en";
export const locale = LOCALES[language];
document.documentElement.lang = locale;

const wholeNumber = new Intl.NumberFormat(locale);

// t("report.cases", { n: 3 }). A wording may hold {name} and {name:one|several}, as in Python.
// Values go in once, so braces inside them stay as they are.
export function t(code, values = {}) {
  const [topic, name] = code.split(".");
  const wording = CATALOGUE[language][topic][name];
  return wording.replace(/\{(\w+)(?::([^|}]*)\|([^}]*))?\}/g, (_, parameter, one, several) => {
    const value = values[parameter];
    if (one !== undefined) return value === 1 ? one : several;
    return typeof value === "number" ? wholeNumber.format(value) : value;
  });
}

// What Python's `worded` gives: a text for each language, or one text for all.
export const inLanguage = (worded) => (worded?.constructor === Object ? worded[language] : worded);

// The core's names for what has no name of the user's.
export function named(name) {
  if (name === "(no category)") return t("report.no_category");
  return name === "(other)" ? t("page.other") : name;
}

export function listed(names, most = 3) {
  const first = names.slice(0, most).join(", ");
  return names.length > most ? t("common.listed", { names: first, more: names.length - most }) : first;
}

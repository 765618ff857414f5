// A table of cases with search, filters and pages, whose rows open in a sheet. Its state is kept in the address.

import { inPlace, remember, setting } from "./address.js";
import { fill, h, icon, shortcut, table } from "./dom.js";
import { number } from "./figures.js";
import { makeSheet } from "./sheet.js";
import { named, t } from "./words.js";

const PAGE_ROWS = 25;

// Without letter case or accents: "cartao" finds "Cartão".
const folded = (text) =>
  text
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

const categoryOf = (item) => item.category ?? "(no category)";

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (search && shortcut(event) === "/" && !document.querySelector("dialog[open]")) {
    event.preventDefault();
    search.focus();
  }
});

// `filters` are [name, label, test]. `cells(item, link)` gives a row, `texts(item)` what search reads,
// and `opened(item)` the sheet's heading and content.
export function caseBrowser({ items, filters, headers, cells, texts, opened, spec = "" }) {
  const byId = new Map(items.map((item) => [item.id, item]));
  const haystacks = new Map();
  const results = h("div.results");
  const status = h("span.muted", { role: "status" });
  const sheet = makeSheet({ step, closed });
  let matching = items;
  let current = null;

  function haystack(item) {
    if (!haystacks.has(item)) haystacks.set(item, folded(texts(item).flat(Infinity).join("\n")));
    return haystacks.get(item);
  }

  const offered = [["", t("All"), () => true], ...filters]
    .map(([name, label, test]) => ({ name, label, test, count: h("span.count") }))
    .filter(({ name, test }) => !name || name === setting("show") || items.some(test));
  for (const filter of offered) {
    const onclick = () => change({ show: filter.name });
    filter.button = h("button.chip", { id: `show-${filter.name}`, onclick }, filter.label, filter.count);
  }
  const search = h("input", {
    id: "search",
    type: "search",
    placeholder: t("Search cases ( / )"),
    "aria-label": t("Search cases"),
    oninput: () => change({ q: search.value }),
  });
  const categories = [...new Set(items.map(categoryOf))].sort();
  const category = h(
    "select",
    { id: "category", "aria-label": t("Category"), onchange: () => change({ category: category.value }) },
    h("option", { value: "" }, t("All categories")),
    categories.map((name) => h("option", { value: name }, named(name))),
  );

  function change(settings) {
    remember({ page: "", ...settings });
    draw();
  }

  function draw() {
    const [query, wanted] = [setting("q"), setting("category")];
    const words = folded(query).split(/\s+/).filter(Boolean);
    const chosen = offered.find(({ name }) => name === setting("show")) ?? offered[0];
    const found = items.filter(
      (item) => (!wanted || categoryOf(item) === wanted) && words.every((word) => haystack(item).includes(word)),
    );
    matching = found.filter(chosen.test);
    if (search.value !== query) search.value = query;
    category.value = wanted;
    for (const filter of offered) {
      filter.button.setAttribute("aria-pressed", filter === chosen);
      fill(filter.count, number(found.filter(filter.test).length));
    }
    const pages = Math.ceil(matching.length / PAGE_ROWS);
    const page = Math.max(1, Math.min(parseInt(setting("page")) || 1, pages));
    const rows = matching.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS).map(row);
    fill(status, t("{n} of {all}", { n: matching.length, all: items.length }));
    const reset = h("button", { onclick: () => change({ q: "", show: "", category: "" }) }, t("Clear filters"));
    fill(
      results,
      rows.length ? table(`.cases${spec}`, headers(), rows) : h("div.nothing", h("p", t("No case matches.")), reset),
      pages > 1 && pager(page, pages),
    );
  }

  function row(item) {
    const onclick = (event) => event.target.closest("a") || String(getSelection()) || open(item.id);
    return h("tr", { onclick }, cells(item, h("a.id", { ...linkTo(item.id), "data-case": item.id }, item.id)));
  }

  function pager(page, pages) {
    const turn = (id, to, label, shape) => {
      const onclick = () => {
        change({ page: to > 1 ? to : "" });
        node.scrollIntoView();
        document.getElementById(id).focus({ preventScroll: true });
      };
      return h("button.square", { id, "aria-label": label, disabled: to < 1 || to > pages, onclick }, icon(shape));
    };
    return h(
      "nav.pager",
      { "aria-label": t("Pages") },
      turn("page-back", page - 1, t("Previous page"), "left"),
      t("Page {n} of {all}", { n: page, all: pages }),
      turn("page-on", page + 1, t("Next page"), "right"),
    );
  }

  async function open(id) {
    const item = byId.get(id);
    if (!item) return;
    current = item;
    remember({ case: id });
    const [heading, content] = await opened(item);
    // Another case, or another view, may have been asked for meanwhile.
    if (current !== item || !node.isConnected) return;
    const place = matching.indexOf(item) + 1;
    sheet.show(heading, place > 0 && t("{n} of {all}", { n: place, all: matching.length }), content);
  }

  function step(by) {
    const next = matching[matching.indexOf(current) + by];
    if (next) open(next.id);
  }

  function closed() {
    if (!node.isConnected) return;
    remember({ case: "" });
    // After stepping through cases from the table, the focus goes on from the last one.
    if (results.contains(document.activeElement)) {
      [...results.querySelectorAll("a.id")].find((link) => link.dataset.case === current?.id)?.focus();
    }
  }

  function linkTo(id) {
    return inPlace({ case: id }, () => open(id));
  }

  function linkToAll(settings) {
    const all = { q: "", show: "", category: "", page: "", ...settings };
    return inPlace(all, () => {
      change(all);
      node.scrollIntoView();
      node.focus({ preventScroll: true });
    });
  }

  const node = h(
    "section.card.browser",
    { tabindex: -1 },
    h("h2", t("Cases"), status),
    h(
      "div.tools",
      h(
        "div.chips",
        { role: "group", "aria-label": t("Show") },
        offered.map((filter) => filter.button),
      ),
      h("div.finders", categories.length > 1 && category, search),
    ),
    results,
    sheet.node,
  );
  draw();
  // By then the caller has put the node in the page, which a dialog needs.
  setTimeout(() => open(setting("case")));
  return { node, linkTo, linkToAll };
}

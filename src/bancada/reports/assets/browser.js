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
// and `opened(item)` the sheet's heading and content. With `everything`, which is a promise of all the items,
// `items` are only the first of them, and are shown meanwhile.
export function caseBrowser({ items, everything = null, filters, headers, cells, texts, opened, spec = "" }) {
  const haystacks = new Map();
  const listing = h("div");
  const below = h("div");
  const results = h("div.results", listing, below);
  const chips = h("div.chips", { role: "group", "aria-label": t("Show") });
  const status = h("span.muted", { role: "status" });
  const sheet = makeSheet({ step, closed });
  let matching = items;
  let current = null;
  let offered = [];
  let onPage = [];
  // What stands in for the items that have not come.
  let lacking = everything && h("p.nothing", t("Loading the cases…"));

  function haystack(item) {
    if (!haystacks.has(item)) haystacks.set(item, folded(texts(item).flat(Infinity).join("\n")));
    return haystacks.get(item);
  }

  const allFilters = [["", t("All"), () => true], ...filters].map(([name, label, test]) => {
    const count = h("span.count");
    const button = h("button.chip", { id: `show-${name}`, onclick: () => change({ show: name }) }, label, count);
    return { name, test, count, button };
  });
  const search = h("input", {
    id: "search",
    type: "search",
    placeholder: t("Search cases ( / )"),
    "aria-label": t("Search cases"),
    oninput: () => change({ q: search.value }),
  });
  const category = h("select", {
    id: "category",
    "aria-label": t("Category"),
    onchange: () => change({ category: category.value }),
  });

  // Offers the filters and the categories that the items have.
  function offer() {
    const known = lacking ? [] : items;
    const categories = [...new Set(known.map(categoryOf))].sort();
    offered = allFilters.filter(({ name, test }) => !name || name === setting("show") || known.some(test));
    fill(
      chips,
      offered.map((filter) => filter.button),
    );
    fill(
      category,
      h("option", { value: "" }, t("All categories")),
      categories.map((name) => h("option", { value: name }, named(name))),
    ).hidden = categories.length < 2;
  }

  function change(settings) {
    remember({ page: "", ...settings });
    draw();
  }

  // With `keep`, rows that stay are left alone, and so is the focus on one of them.
  function draw({ keep = false } = {}) {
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
      fill(filter.count, !lacking && number(found.filter(filter.test).length));
    }
    const pages = Math.ceil(matching.length / PAGE_ROWS);
    const page = Math.max(1, Math.min(parseInt(setting("page")) || 1, pages));
    const shown = matching.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS);
    fill(status, !lacking && t("{n} of {all}", { n: matching.length, all: items.length }));
    if (!keep || shown.length !== onPage.length || shown.some((item, at) => item.id !== onPage[at].id)) {
      fill(listing, shown.length > 0 && table(`.cases${spec}`, headers(), shown.map(row)));
    }
    onPage = shown;
    const reset = h("button", { onclick: () => change({ q: "", show: "", category: "" }) }, t("Clear filters"));
    const none = !shown.length && h("div.nothing", h("p", t("No case matches.")), reset);
    fill(below, lacking || none || (pages > 1 && pager(page, pages)));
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
    const item = items.find((each) => each.id === id);
    if (!item) return;
    current = item;
    remember({ case: id });
    const [heading, content] = await opened(item);
    // Another case, or another view, may have been asked for meanwhile.
    if (current !== item || !node.isConnected) return;
    const place = placeOf(item) + 1;
    sheet.show(heading, place > 0 && !lacking && t("{n} of {all}", { n: place, all: matching.length }), content);
  }

  const placeOf = ({ id }) => matching.findIndex((item) => item.id === id);

  function step(by) {
    const next = matching[placeOf(current) + by];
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
    h("div.tools", chips, h("div.finders", category, search)),
    results,
    sheet.node,
  );
  offer();
  draw();
  everything
    ?.then(
      (all) => ([items, lacking] = [all, null]),
      (error) => (lacking = h("p.nothing.warn", { role: "alert" }, error.message)),
    )
    .then(() => {
      if (!node.isConnected) return;
      offer();
      draw({ keep: true });
    });
  // By then the caller has put the node in the page, which a dialog needs.
  setTimeout(() => open(setting("case")));
  return { node, linkTo, linkToAll };
}

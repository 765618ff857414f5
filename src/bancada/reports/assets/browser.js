// A table of cases with search, filters and pages, whose rows open in a sheet. Its state is kept in the address.

import { addressWith, enter, inPlace, leave, remember, setting } from "./address.js";
import { fill, h, icon, shortcut, table } from "./dom.js";
import { number } from "./figures.js";
import { folded } from "./search.js";
import { makeSheet } from "./sheet.js";
import { named, t } from "./words.js";

const PAGE_ROWS = 25;
// With more cases than this, the page takes a while to open, and leaves the table's layout for later.
const MANY_CASES = 200;
const NO_FILTERS = { q: "", show: "", category: "", where: "", page: "" };

const categoryOf = (item) => item.category ?? "(no category)";

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (search && shortcut(event) === "/" && !document.querySelector("dialog[open]")) {
    event.preventDefault();
    search.focus();
  }
});

// How the table on the page answers Back and Forward.
let follow = () => false;

// True if Back or Forward only closed or opened a case, which the table has then done: the view can stay.
export const caseFollowedAddress = () => follow();

// `filters` are [name, label, test]. `cells(item, link)` gives a row, and `opened(item)` the sheet's heading and content.
// Search reads `texts(item)` and, from the first search on, the texts by id that `moreTexts()` promises.
// `where` narrows the cases further: it has a `test(item, value)`, and `choices(items)` as [title, [[value, label]]].
// With `everything`, which is a promise of all the items, `items` are only the first of them, and are shown meanwhile.
export function caseBrowser({ items, everything, filters, where, headers, cells, texts, moreTexts, opened }) {
  const haystacks = new Map();
  const listing = h("div");
  const below = h("div");
  const problem = h("p.warn", { role: "alert" });
  const results = h(everything || items.length > MANY_CASES ? "div.results.many" : "div.results", listing, below);
  const chips = h("div.chips", { role: "group", "aria-label": t("page.show") });
  const status = h("span.muted", { role: "status" });
  const sheet = makeSheet({ step, closed });
  let matching = items;
  let current = null;
  let offered = [];
  let onPage = [];
  // What stands in for the items that have not come.
  let lacking = everything && h("p.nothing", t("page.loading_the_cases"));

  let inner = null;
  // The address of the table under the open case.
  let under = null;

  function haystack(item) {
    if (!haystacks.has(item)) {
      // A call repeats the input and the output.
      const distinct = new Set([texts(item), inner?.get(item.id)].flat(Infinity));
      haystacks.set(item, folded([...distinct].join("\n")));
    }
    return haystacks.get(item);
  }

  function loadInnerTexts() {
    inner = new Map();
    const use = (loaded) => {
      inner = loaded;
      haystacks.clear();
    };
    const loading = moreTexts();
    if (loading instanceof Map) return use(loading);
    const warn = (error) => fill(problem, t("page.search_is_partial"), " ", error.message);
    loading.then(use, warn).then(() => node.isConnected && draw({ keep: true }));
  }

  const allFilters = [["", t("page.all"), () => true], ...filters].map(([name, label, test]) => {
    const count = h("span.count");
    const button = h("button.chip", { id: `show-${name}`, onclick: () => change({ show: name }) }, label, count);
    return { name, test, count, button };
  });
  const search = h("input", {
    id: "search",
    type: "search",
    placeholder: t("page.search_hint"),
    "aria-label": t("page.search_cases"),
    oninput: () => change({ q: search.value }),
  });
  const category = h("select", {
    id: "category",
    "aria-label": t("report.category_title"),
    onchange: () => change({ category: category.value }),
  });

  const narrowed = h("select", {
    id: "where",
    "aria-label": t("page.only_cases_where"),
    onchange: () => change({ where: narrowed.value }),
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
      h("option", { value: "" }, t("page.all_categories")),
      categories.map((name) => h("option", { value: name }, named(name))),
    ).hidden = categories.length < 2;
    const groups = (where?.choices(known) ?? []).filter(([, choices]) => choices.length);
    const option = ([value, label]) => h("option", { value }, label);
    fill(
      narrowed,
      option(["", t("page.any_value")]),
      groups.map(([label, choices]) => h("optgroup", { label }, choices.map(option))),
    ).hidden = !groups.length;
  }

  function change(settings) {
    remember({ page: "", ...settings });
    draw();
  }

  // With `keep`, rows that stay are left alone, and so is the focus on one of them.
  function draw({ keep = false } = {}) {
    const [query, wanted, value] = [setting("q"), setting("category"), where ? setting("where") : ""];
    if (query && moreTexts && !inner) loadInnerTexts();
    const words = folded(query).split(/\s+/).filter(Boolean);
    const chosen = offered.find(({ name }) => name === setting("show")) ?? offered[0];
    const found = items.filter(
      (item) =>
        (!wanted || categoryOf(item) === wanted) &&
        (!value || where.test(item, value)) &&
        words.every((word) => haystack(item).includes(word)),
    );
    matching = found.filter(chosen.test);
    if (search.value !== query) search.value = query;
    category.value = wanted;
    narrowed.value = value;
    if (narrowed.value !== value) {
      narrowed.append(h("option", { value, selected: true }, value));
      narrowed.hidden = false;
    }
    for (const filter of offered) {
      filter.button.setAttribute("aria-pressed", filter === chosen);
      fill(filter.count, !lacking && number(found.filter(filter.test).length));
    }
    const pages = Math.ceil(matching.length / PAGE_ROWS);
    const page = Math.max(1, Math.min(parseInt(setting("page")) || 1, pages));
    const shown = matching.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS);
    fill(status, !lacking && t("page.n_of_all", { n: matching.length, all: items.length }));
    if (!keep || shown.length !== onPage.length || shown.some((item, at) => item.id !== onPage[at].id)) {
      fill(listing, shown.length > 0 && table(".cases", headers(), shown.map(row)));
    }
    onPage = shown;
    const clear = () => {
      change(NO_FILTERS);
      node.focus({ preventScroll: true });
    };
    const reset = h("button", { onclick: clear }, t("page.clear_filters"));
    const none = !shown.length && h("div.nothing", h("p", t("page.no_case_matches")), reset);
    fill(below, lacking || none || (pages > 1 && pager(page, pages)));
  }

  function row(item) {
    const onclick = (event) => event.target.closest("a") || String(getSelection()) || open(item.id);
    return h("tr", { onclick }, cells(item, h("a.id", { ...linkTo(item.id), "data-case": item.id }, item.id)));
  }

  function pager(page, pages) {
    const turn = (id, to, label, shape) => {
      const atEnd = to < 1 || to > pages;
      const onclick = (event) => {
        if (atEnd) return;
        change({ page: to > 1 ? to : "" });
        // A click shows the top of the new page. A key keeps its button in sight.
        const byKey = event.detail === 0;
        if (!byKey) node.scrollIntoView();
        document.getElementById(id).focus({ preventScroll: !byKey });
      };
      // Not `disabled`, which could not keep the focus.
      return h("button.square", { id, "aria-label": label, "aria-disabled": atEnd && "true", onclick }, icon(shape));
    };
    return h(
      "nav.pager",
      { "aria-label": t("page.pages") },
      turn("page-back", page - 1, t("page.previous_page"), "left"),
      t("page.page_of", { n: page, all: pages }),
      turn("page-on", page + 1, t("page.next_page"), "right"),
    );
  }

  async function open(id) {
    const item = items.find((each) => each.id === id);
    if (!item) return noSuchCase(id);
    current = item;
    under = addressWith({ case: "" });
    fill(problem);
    if (setting("case")) remember({ case: id });
    else enter({ case: id });
    const [heading, content] = await opened(item);
    // Another case, or another view, may have been asked for meanwhile.
    if (current !== item || !node.isConnected) return;
    const place = placeOf(item) + 1;
    sheet.show(heading, place > 0 && !lacking && t("page.n_of_all", { n: place, all: matching.length }), content);
  }

  function noSuchCase(id) {
    remember({ case: "" });
    fill(problem, t("page.no_such_case", { id }));
    node.scrollIntoView();
    search.focus({ preventScroll: true });
  }

  const placeOf = ({ id }) => matching.findIndex((item) => item.id === id);

  function step(by) {
    const next = matching[placeOf(current) + by];
    if (next) open(next.id);
  }

  function closed() {
    if (!node.isConnected) return;
    if (setting("case")) leave({ case: "" });
    // After stepping through cases from the table, the focus goes on from the last one.
    if (results.contains(document.activeElement)) {
      [...results.querySelectorAll("a.id")].find((link) => link.dataset.case === current?.id)?.focus();
    }
  }

  function linkTo(id) {
    return inPlace({ case: id }, () => open(id));
  }

  function linkToAll(settings) {
    const all = { ...NO_FILTERS, ...settings };
    return inPlace(all, () => {
      change(all);
      node.scrollIntoView();
      node.focus({ preventScroll: true });
    });
  }

  const node = h(
    "section.card.browser",
    { tabindex: -1 },
    h("h2", t("report.cases_title"), status),
    h("div.tools", chips, h("div.finders", category, narrowed, search)),
    problem,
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
  follow = () => {
    if (!node.isConnected || addressWith({ case: "" }) !== under) return false;
    if (setting("case")) open(setting("case"));
    else sheet.node.close();
    return true;
  };
  // By then the caller has put the node in the page, which a dialog needs.
  setTimeout(() => setting("case") && node.isConnected && open(setting("case")));
  return { node, linkTo, linkToAll };
}

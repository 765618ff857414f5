// The app's entry point: which view an address means, and keeping that view up to date.

import { remember } from "../shared/address.js";
import { caseFollowedAddress } from "../shared/browser.js";
import { fill, h, icon } from "../shared/dom.js";
import { t } from "../shared/words.js";
import { evalAddress, get, go } from "./api.js";
import { casePage } from "./case_page.js";
import { comparePage } from "./compare_page.js";
import { historyPage } from "./history_page.js";
import { homePage } from "./home_page.js";
import { queuePage, reviewPage } from "./review_page.js";
import { runPage } from "./run_page.js";

// A view gives { title, content }. It may add the eval that it is `about`, and what to do once it is `shown()` and
// `left()`. It is drawn again when a run starts or ends, unless it `follows` all "trials", or "nothing".
const VIEWS = [
  [/^\/$/, homePage],
  [/^\/review$/, reviewPage],
  [/^\/runs\/([^/]+)$/, runPage],
  [/^\/compare\/([^/]+)\/([^/]+)$/, comparePage],
  [/^\/evals\/([^/]+)$/, historyPage],
  [/^\/evals\/([^/]+)\/case$/, casePage],
  [/^\/evals\/([^/]+)\/review\/(\w+)$/, queuePage],
];
const POLL_MS = 1000;

const main = document.querySelector("main");
const offline = h("span.badge.warn", { role: "status", hidden: true });
const news = h(
  "button.news.primary",
  { hidden: true, onclick: () => show({ refresh: true, now: true }) },
  t("app.show_news"),
);
let view = null;
let loads = 0;
let lastPulse = null;

async function load() {
  try {
    const [pattern, make] = VIEWS.find(([each]) => each.test(location.pathname)) ?? [];
    if (!make) throw new Error(t("app.no_such_address"));
    return await make(...pattern.exec(location.pathname).slice(1).map(decodeURIComponent));
  } catch (error) {
    const said = [
      h("h1", t("app.this_cannot_be_shown")),
      h("p", error.message),
      h("a.button", { href: "/" }, t("app.all_evals")),
    ];
    return {
      title: t("app.this_cannot_be_shown"),
      content: h("section.card.nothing", { role: "alert" }, said),
    };
  }
}

function drawBar({ about }) {
  const link = (href, text, here) => h("a", { href, "aria-current": here && "page" }, text);
  const reviewing = /^(\/evals\/[^/]+)?\/review/.test(location.pathname);
  fill(
    document.querySelector(".bar"),
    h("a.brand", { href: "/" }, icon("bench"), "Bancada"),
    h(
      "nav",
      link("/", t("app.evals"), !reviewing && !about),
      about && link(evalAddress(about), about.eval, !reviewing),
      link("/review", t("app.review"), reviewing),
    ),
    offline,
    news,
  );
}

// A refresh keeps the reader's place: the focus, the caret, the scroll and what is unfolded.
function placeKeeper() {
  const { id, selectionStart, selectionEnd } = document.activeElement;
  const href = document.activeElement.getAttribute("href");
  const top = scrollY;
  const nameOf = (summary) => summary.id || summary.textContent;
  const unfolded = new Set([...main.querySelectorAll("[open] > summary")].map(nameOf));
  return () => {
    for (const summary of main.querySelectorAll("summary")) {
      if (unfolded.has(nameOf(summary))) summary.parentElement.open = true;
    }
    const same = id
      ? document.getElementById(id)
      : href && [...document.links].find((a) => a.getAttribute("href") === href);
    same?.focus({ preventScroll: true });
    if (typeof selectionStart === "number") same?.setSelectionRange(selectionStart, selectionEnd);
    scrollTo(0, top);
  };
}

// A dropdown keeps the focus long after it has closed. Not every browser can tell the two apart.
const OPEN_DROPDOWN = CSS.supports("selector(:open)") ? "select:open" : "select:focus";

// Redrawing would close what the reader has open, or drop a selection.
const busy = () => Boolean(document.querySelector(`dialog[open], ${OPEN_DROPDOWN}`)) || String(getSelection()) !== "";

async function show({ refresh = false, now = false } = {}) {
  const mine = ++loads;
  if (!refresh) main.setAttribute("aria-busy", "true");
  else history.replaceState({ ...history.state, top: scrollY }, "");
  const next = await load();
  if (mine !== loads) return false;
  if (refresh && !now && busy()) return false;
  const restore = refresh && placeKeeper();
  view?.left?.();
  view = next;
  news.hidden = true;
  document.title = `${view.title} · Bancada`;
  drawBar(view);
  fill(main, view.content).removeAttribute("aria-busy");
  if (!refresh) {
    main.focus({ preventScroll: true });
    scrollTo(0, history.state?.top ?? 0);
  }
  view.shown?.();
  if (refresh) restore();
  return true;
}

// The part of a pulse that the view follows.
function followed({ runs, live }) {
  const parts = { trials: [runs, live], runs: [runs, Object.keys(live)], nothing: [] };
  return JSON.stringify(parts[view.follows ?? "runs"]);
}

// False if the news has to wait for the next poll. The reader is then told that there is some.
async function caughtUp(pulse) {
  if (!view || main.hasAttribute("aria-busy")) return false;
  if (followed(pulse) === followed(lastPulse)) return true;
  if (!busy()) return show({ refresh: true });
  news.hidden = false;
  return false;
}

async function poll() {
  const started = performance.now();
  try {
    if (!document.hidden || lastPulse === null) {
      const pulse = await get("pulse");
      offline.hidden = true;
      if (lastPulse === null || (await caughtUp(pulse))) lastPulse = pulse;
    }
  } catch (error) {
    fill(offline, icon("warning"), error.message).hidden = false;
  }
  // A run so large that showing it takes long is shown less often.
  setTimeout(poll, Math.max(POLL_MS, 3 * (performance.now() - started)));
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']:not([target])");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState({ ...history.state, top: scrollY }, "");
  go(link.getAttribute("href"));
});
addEventListener("moved", () => show());
addEventListener("popstate", () => caseFollowedAddress() || show());

// The server has put the token in a cookie, so an address that is copied from here does not hold it.
remember({ token: "" });
await poll();
show();

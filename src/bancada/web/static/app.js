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

// A view gives { title, content }. It may add the eval that it is `about`, whether it is `live`
// and so drawn again when the store changes, and what to do once it is `shown()` and `left()`.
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
      live: true,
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
  );
}

// A refresh keeps the reader's place: the focus, the caret and the scroll.
function placeKeeper() {
  const { id, selectionStart, selectionEnd } = document.activeElement;
  const href = document.activeElement.getAttribute("href");
  const top = scrollY;
  return () => {
    const same = id
      ? document.getElementById(id)
      : href && [...document.links].find((a) => a.getAttribute("href") === href);
    same?.focus({ preventScroll: true });
    if (typeof selectionStart === "number") same?.setSelectionRange(selectionStart, selectionEnd);
    scrollTo(0, top);
  };
}

// Redrawing would close what the reader has open, or drop a selection.
const busy = () => Boolean(document.querySelector("dialog[open], select:focus")) || String(getSelection()) !== "";

async function show({ refresh = false } = {}) {
  const mine = ++loads;
  if (!refresh) main.setAttribute("aria-busy", "true");
  const next = await load();
  if (mine !== loads) return false;
  if (refresh && busy()) return false;
  const restore = refresh && placeKeeper();
  view?.left?.();
  view = next;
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

// False if the news has to wait for the next poll.
async function caughtUp() {
  if (main.hasAttribute("aria-busy")) return false;
  return !view?.live || (!busy() && show({ refresh: true }));
}

async function poll() {
  const started = performance.now();
  try {
    if (!document.hidden || lastPulse === null) {
      const pulse = JSON.stringify(await get("pulse"));
      offline.hidden = true;
      if (lastPulse === null || (pulse !== lastPulse && (await caughtUp()))) lastPulse = pulse;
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

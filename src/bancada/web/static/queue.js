// A queue of items that are shown one at a time and worked by keyboard.

import { fill, h, icon, shortcut } from "../shared/dom.js";
import { t } from "../shared/words.js";

export const keyed = (spec, key, attributes, ...content) =>
  h(
    `button${spec}`,
    { type: "button", "aria-keyshortcuts": key, ...attributes },
    content,
    h("kbd", { "aria-hidden": "true" }, key),
  );

// `draw(item, queue)` gives an item's content. A button with `aria-keyshortcuts` is pressed by that key.
// `ended()` gives what follows the last item.
export function makeQueue({ items, more, draw, ended }) {
  const body = h("div.queue-item");
  const place = h("span.muted");
  const status = h("span.said-last", { role: "status" });
  const problem = h("p.problem", { role: "alert" });
  const back = keyed("", "K", { onclick: () => move(-1) }, icon("left"), t("app.back"));
  const skip = keyed("", "J", { onclick: () => move(1) }, t("app.skip"), icon("right"));
  const head = h("header", place, status, h("div.actions", back, skip));
  const node = h("section.card.queue", { tabindex: -1 }, items.length > 0 && head, problem, body);
  let at = 0;
  let saving = false;

  function show() {
    const all = more ? `${items.length}+` : items.length;
    fill(place, at < items.length && t("page.n_of_all", { n: at + 1, all }));
    fill(problem);
    fill(body, at < items.length ? draw(items[at], queue) : h("div.nothing", ended()));
    back.disabled = at === 0;
    skip.disabled = at >= items.length;
    node.focus({ preventScroll: true });
    if (node.getBoundingClientRect().top < 0) node.scrollIntoView();
  }

  function move(by) {
    if (saving) return;
    at = Math.max(0, Math.min(at + by, items.length));
    fill(status);
    show();
  }

  // Moves on only once `work` has been saved, and meanwhile takes no key: none may land on an item not yet seen.
  async function save(work, said) {
    if (saving) return;
    saving = true;
    node.setAttribute("aria-busy", "true");
    try {
      await work();
      at += 1;
      fill(status, icon("check"), said);
      show();
    } catch (error) {
      fill(problem, h("b", t("app.not_saved")), " ", error.message).scrollIntoView({ block: "nearest" });
    } finally {
      saving = false;
      node.removeAttribute("aria-busy");
    }
  }

  function onKey(event) {
    const key = shortcut(event);
    if (event.key === "Escape") node.focus();
    // On a link or a button, Enter means that one.
    if (!key || event.repeat || (key === "Enter" && event.target.closest("a, button, summary"))) return;
    const wanted = ({ ArrowLeft: "k", ArrowRight: "j" }[key] ?? key).toLowerCase();
    const buttons = [...node.querySelectorAll("[aria-keyshortcuts]")];
    const button = buttons.find((each) => each.getAttribute("aria-keyshortcuts").toLowerCase() === wanted);
    if (!button) return;
    event.preventDefault();
    button.click();
  }

  const queue = {
    node,
    save,
    shown() {
      show();
      document.addEventListener("keydown", onKey);
    },
    left: () => document.removeEventListener("keydown", onKey),
  };
  return queue;
}

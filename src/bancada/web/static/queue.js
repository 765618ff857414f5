// A queue of items that are shown one at a time and worked by keyboard. Every change can be undone.

import { addressWith } from "../shared/address.js";
import { inputOf } from "../shared/detail.js";
import { fill, fold, h, icon, shortcut } from "../shared/dom.js";
import { labelled, part } from "../shared/text.js";
import { t } from "../shared/words.js";
import { post } from "./api.js";

// After a save, the next item takes no decision for this long: a key pressed twice must not decide what nobody saw.
const SETTLE_MS = 350;

// With more other columns than this, they would push the form out of sight.
const FEW_COLUMNS = 4;

const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", Delete: "Del", "Control+Z": "Ctrl Z" };

// A button that is pressed by any of `keys`, which are separated by spaces. It shows the first.
export function keyed(spec, keys, attributes, ...content) {
  const [first] = keys.split(" ");
  return h(
    `button${spec}`,
    { type: "button", "aria-keyshortcuts": keys, ...attributes },
    content,
    h("kbd", { "aria-hidden": "true" }, KEY_NAMES[first] ?? first),
  );
}

// An item's input, the columns that the system or a grader reads, and then the others.
export function inputWithColumns(item, attachment) {
  return [
    inputOf({ ...item, extra: null }, attachment),
    item.columns.length > 0 && part(t("app.deciding_columns"), labelled(item.columns)),
    item.extra && fold(t("page.other_columns"), () => labelled(item.extra), item.extra.length <= FEW_COLUMNS),
  ];
}

// `first` is the first batch, and `loadMore(keys)` promises the one after the items with those keys.
// `draw(item, queue)` gives an item's content, and `empty()` what is shown once nothing waits.
// With `keepsItems`, an item stays in the server's list when it is done, so that it is not counted as waiting.
// `typed(event)` takes the keys that write text. Without it, J and K move too.
// `changed(item)` is told of each item that is shown, and `undone()` of each undo.
export function makeQueue({ asked, first, loadMore, draw, empty, keepsItems, typed, changed, undone }) {
  const items = [...first.items];
  // What can be undone, oldest first.
  const changes = [];
  let { more } = first;
  let at = 0;
  let shows = 0;
  let saving = false;
  let settling = null;

  const body = h("div.queue-item");
  const place = h("span.muted");
  const status = h("span.said-last", { role: "status" });
  const problem = h("p.problem", { role: "alert" });
  const undoButton = keyed("", "Control+Z Meta+Z", { onclick: undo }, t("app.undo"));
  const back = keyed("", typed ? "ArrowLeft" : "K ArrowLeft", { onclick: () => move(-1) }, t("app.back"));
  const skip = keyed("", typed ? "ArrowRight" : "J ArrowRight", { onclick: () => move(1) }, t("app.skip"));
  const head = h("header", place, status, h("div.actions", undoButton, back, skip));
  const node = h("section.card.queue", { tabindex: -1 }, items.length > 0 && head, problem, body);

  function markBusy() {
    if (saving || settling) node.setAttribute("aria-busy", "true");
    else node.removeAttribute("aria-busy");
  }

  function settled() {
    clearTimeout(settling);
    settling = null;
    markBusy();
  }

  function settle() {
    clearTimeout(settling);
    settling = setTimeout(settled, SETTLE_MS);
    markBusy();
  }

  function show() {
    const item = items[at];
    shows += 1;
    fill(place, item && t("page.n_of_all", { n: at + 1, all: more ? `${items.length}+` : items.length }));
    fill(problem);
    changed?.(item);
    if (item) fill(body, draw(item, queue));
    else if (items.length) showWhatFollows();
    else fill(body, h("div.nothing", empty()));
    undoButton.disabled = changes.length === 0;
    back.disabled = at === 0;
    skip.disabled = !item;
    node.focus({ preventScroll: true });
    if (node.getBoundingClientRect().top < 0) node.scrollIntoView();
  }

  // Only the server knows that nothing is left: an edit, here or elsewhere, may have brought more.
  async function showWhatFollows() {
    const mine = shows;
    const say = (...content) => mine === shows && fill(body, h("div.nothing", content));
    say(h("p", t("app.looking_for_more")));
    let batch;
    try {
      batch = await loadMore(items.map((item) => item.key));
    } catch (error) {
      return say(h("p.warn", { role: "alert" }, error.message), h("button", { onclick: show }, t("app.try_again")));
    }
    if (mine !== shows) return;
    items.push(...batch.items);
    more = batch.more;
    if (batch.items.length) {
      settle();
      return show();
    }
    if (keepsItems || !batch.passed_over) return say(empty());
    const again = h("a.button.primary", { href: addressWith({}) }, t("app.go_through_again"));
    say(h("h2", t("app.still_in_queue", { n: batch.passed_over })), again);
  }

  function move(by) {
    if (saving) return;
    at = Math.max(0, Math.min(at + by, items.length));
    fill(status);
    show();
  }

  // One request at a time. Meanwhile the queue does not move.
  async function writing(work, failed) {
    saving = true;
    markBusy();
    try {
      await work();
    } catch (error) {
      fill(problem, h("b", failed), " ", error.message).scrollIntoView({ block: "nearest" });
    } finally {
      saving = false;
      markBusy();
    }
  }

  // `work()` promises the saved `item` and the `undo` token, or nothing if it has a question first.
  // If somebody else has changed the item, `current()` promises it as it is now, which is then shown.
  function save(work, said, current) {
    if (settling) return settle();
    if (saving) return;
    const showCurrent = async (error) => {
      if (error.changedMeanwhile) {
        items[at] = (await current?.().catch(() => null)) ?? items[at];
        show();
        settle();
      }
      throw error;
    };
    return writing(async () => {
      fill(problem);
      const saved = await work().catch(showCurrent);
      if (!saved) return;
      changes.push({ at, before: { ...items[at], draft: null }, token: saved.undo });
      items[at] = saved.item;
      at += 1;
      fill(status, icon("check"), said);
      show();
      settle();
    }, t("app.not_saved"));
  }

  function undo() {
    if (saving) return;
    return writing(async () => {
      const change = changes.at(-1);
      await post("review/undo", { ...asked, undo: change.token }).catch((error) => {
        // That one can never be undone, and must not stand in the way of the earlier ones.
        if (error.changedMeanwhile) changes.pop();
        undoButton.disabled = changes.length === 0;
        throw error;
      });
      changes.pop();
      at = change.at;
      items[at] = change.before;
      // What it fetches only adds to the page, and the change is undone with or without it.
      await undone?.().catch(() => null);
      fill(status, icon("check"), t("app.undone"));
      show();
    }, t("app.not_undone"));
  }

  function keyOf(event) {
    const inBox = event.target.matches("input, textarea");
    if (event.key.toLowerCase() === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey && !inBox) {
      return "control+z";
    }
    return shortcut(event)?.toLowerCase();
  }

  function onKey(event) {
    const key = keyOf(event);
    if (event.key === "Escape") node.focus();
    // On a link or a button, Enter means that one.
    if (!key || (key === "enter" && event.target.closest("a, button, summary"))) return;
    const keysOf = (button) => button.getAttribute("aria-keyshortcuts").toLowerCase().split(" ");
    const button = [...node.querySelectorAll("[aria-keyshortcuts]")].find((each) => keysOf(each).includes(key));
    if (!button) return items[at] && typed?.(event);
    event.preventDefault();
    if (!event.repeat) button.click();
  }

  const queue = {
    node,
    save,
    // Whoever has typed or chosen something for an item has seen it.
    seen: settled,
    shown() {
      show();
      document.addEventListener("keydown", onKey);
    },
    left: () => document.removeEventListener("keydown", onKey),
  };
  return queue;
}

// Giving a question its expected value, or correcting a case's. No letter is a command here: letters type the answer.

import { addressWith, setting } from "../shared/address.js";
import { tag } from "../shared/badges.js";
import { inputOf } from "../shared/detail.js";
import { fill, h } from "../shared/dom.js";
import { part, textBlock } from "../shared/text.js";
import { t } from "../shared/words.js";
import { apiAddress, get, post } from "./api.js";
import { attachment } from "./attachment.js";
import { formFor } from "./form.js";
import { inputWithColumns, keyed, makeQueue } from "./queue.js";

// An accent that waits for its letter, or the start of an input method's word, is text too.
const writesText = ({ key }) => /^\S$/u.test(key) || key === "Dead" || key === "Process";

// The key is also the one that clears a box, so the first press only asks.
function dismissButton(dismiss) {
  let asked = false;
  const text = h("span", t("app.dismiss"));
  const onclick = () => {
    if (asked) return dismiss();
    asked = true;
    fill(text, t("app.dismiss_again"));
    button.classList.add("verdict", "bad");
  };
  const button = keyed(".dismiss", "Delete", { onclick }, text);
  return button;
}

// Asks about a label or a category that no case has, since it is more often a slip than a new one.
function newValueQuestion({ about, name, text, near }, form, confirm) {
  const useNear = () => (about === "label" ? form.putLabel(name, near) : form.putCategory(near));
  return [
    h("p", about === "label" ? t("app.new_label", { text }) : t("app.new_category", { text })),
    h(
      "div.actions",
      near !== null && h("button", { onclick: useNear }, t("app.use_instead", { text: near })),
      keyed("", "+", { onclick: () => confirm(text) }, t("app.save_as_new")),
    ),
  ];
}

function originOf(item) {
  if (item.saved) return tag(t("app.saved"));
  return [item.waiting && !item.inbox && tag(t("app.imported")), item.tried && tag(t("app.tried_by_hand"))];
}

// `route` is "questions" or "labels".
export async function expectedQueue(asked, route) {
  const request = { ...asked, case: setting("case") };
  const offers = { choices: {}, categories: null };
  let form = null;

  function withOffers(answer) {
    offers.choices = { ...offers.choices, ...answer.choices };
    offers.categories = answer.categories;
    return answer;
  }

  const first = withOffers(await get(`review/${route}`, request));

  function draw(item, queue) {
    form = null;
    if (item.dismissed) return [inputOf({ ...item, file: null }), h("p", tag(t("app.dismissed")))];
    const which = { ...asked, case: item.case, inbox: item.inbox, shown: item.shown };
    const question = h("div.question", { role: "alert" });
    const confirmed = [];

    async function keep() {
      const answer = await post("review/expected", { ...which, ...form.typed(), confirmed });
      if (!answer.question) return { ...withOffers(answer), item: { ...answer.item, saved: true } };
      fill(question, newValueQuestion(answer.question, form, confirm)).scrollIntoView({ block: "center" });
      queue.node.focus({ preventScroll: true });
    }

    async function drop() {
      return { ...(await post("review/dismiss", which)), item: { ...item, dismissed: true } };
    }

    async function current() {
      if (item.inbox) return null;
      const { items } = withOffers(await get("review/labels", { ...asked, case: item.case }));
      return { ...items[0], draft: item.draft };
    }

    function submit() {
      if (form.isBlank()) form.focus();
      else queue.save(keep, t("app.saved_case_file"), current);
    }

    function confirm(text) {
      confirmed.push(text);
      submit();
    }

    function edited() {
      fill(question);
      queue.seen();
    }

    form = formFor(item, offers, { submit, edited });
    const file = attachment(item.file, apiAddress("review/file", { ...asked, case: item.case }));
    const answer = item.answer !== null && part(t("app.the_system_answered"), textBlock(item.answer));
    return [
      h("h2", h("span.id", item.case), originOf(item)),
      h(
        item.file || item.has_fields ? "div.sides.pair" : "div.queue-item",
        // The answer's fields stand under their boxes too, which the whole of it would push out of sight.
        h("div.queue-item", inputWithColumns(item, file), item.has_fields && answer),
        h("div.queue-item", !item.has_fields && answer, form.node, question),
      ),
      h(
        "div.decide",
        keyed(
          ".primary",
          "Enter",
          { onclick: submit },
          item.waiting ? t("app.keep_as_a_case") : t("app.save_the_label"),
        ),
        form.hasOffer && keyed("", "=", { onclick: form.useOffer }, t("app.use_its_answer")),
        item.waiting && dismissButton(() => queue.save(drop, t("app.dismissed_said"), current)),
      ),
    ];
  }

  function empty() {
    if (route === "questions") {
      return [h("h2", t("app.no_question_is_waiting")), h("p", t("app.questions_arrive_from_bancada"))];
    }
    return [
      h("h2", t("app.no_more_labels_look")),
      h("p", t("app.corrected_label_counts_from")),
      request.case && h("a.button", { href: addressWith({ case: "" }) }, t("app.see_others_system_disagrees")),
    ];
  }

  return makeQueue({
    asked,
    first,
    loadMore: async (listed) => withOffers(await post(`review/${route}`, { ...request, listed })),
    draw,
    empty,
    keepsItems: Boolean(request.case),
    typed: (event) => writesText(event) && form?.focus(),
    undone: async () => withOffers(await get(`review/${route}`, request)),
  });
}

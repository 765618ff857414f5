// The review queue: what waits in each eval, and the frame around its three kinds of work.

import { badge } from "../shared/badges.js";
import { h, icon } from "../shared/dom.js";
import { heading } from "../shared/verdict.js";
import { inLanguage, t } from "../shared/words.js";
import { evalAddress, evalAsked, get } from "./api.js";
import { folderOf } from "./home_page.js";
import { expectedQueue } from "./review_expected.js";
import { outputsQueue } from "./review_outputs.js";

const queues = () => ({
  outputs: [t("app.label_outputs"), t("app.say_whether_each_output")],
  questions: [t("app.answer_questions"), t("app.give_imported_tried_questions")],
  labels: [t("app.correct_labels"), t("app.where_system_label_disagree")],
});

function evalQueues(about) {
  const line = (queue, note, values = {}) => {
    const title = [queues()[queue][0], values.judge && [": ", h("code", values.judge)]];
    return h("li", h("a", { href: evalAddress(about, `/review/${queue}`, values) }, title), note);
  };
  const judgeLine = ({ name, needs: [passes, fails] }) => {
    const needed = passes + fails;
    const note = needed ? badge("running", t("app.more_needed", { n: needed })) : badge("pass", t("app.enough"));
    return line("outputs", note, { judge: about.judges.length > 1 && name });
  };
  const waiting = about.questions > 0 && badge("running", t("app.waiting", { n: about.questions }));
  return h(
    "section.card",
    h("h2", about.eval, folderOf(about)),
    h("ul.queues", about.judges.map(judgeLine), line("questions", waiting), line("labels")),
  );
}

export async function reviewPage() {
  const { evals, problems } = await get("review");
  const none = h("section.card.nothing", h("h2", t("app.no_eval_found_here")), h("pre.command", "bancada init"));
  return {
    title: t("app.review"),
    content: [
      heading(t("app.review"), [t("app.person_who_knows_right")]),
      problems.length > 0 &&
        h(
          "section.warnings",
          h(
            "ul.notices",
            problems.map((text) => h("li", icon("warning"), inLanguage(text))),
          ),
        ),
      evals.length ? h("div.evals", evals.map(evalQueues)) : none,
    ],
  };
}

export async function queuePage(name, kind) {
  const asked = evalAsked(name);
  const about = { eval: name, place: asked.in };
  if (!Object.hasOwn(queues(), kind)) throw new Error(t("app.no_such_address"));
  const [title, purpose] = queues()[kind];
  const tab = ([each, [text]]) =>
    h("a", { href: evalAddress(about, `/review/${each}`), "aria-current": each === kind && "page" }, text);
  const queue = await (kind === "outputs" ? outputsQueue(asked) : expectedQueue(asked, kind)).catch((error) => ({
    node: h("section.card.nothing", { role: "alert" }, error.message),
  }));
  return {
    title: `${name}: ${title}`,
    about,
    content: [heading(name, [purpose]), h("nav.tabs", Object.entries(queues()).map(tab)), queue.node],
    follows: "nothing",
    shown: queue.shown,
    left: queue.left,
  };
}

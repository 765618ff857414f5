// Every eval with its latest run; or, in an empty store, what to do first.

import { h, icon } from "../shared/dom.js";
import { gaps, passedOf, percent, when } from "../shared/figures.js";
import { heading } from "../shared/verdict.js";
import { named, t } from "../shared/words.js";
import { evalAddress, get, runAddress } from "./api.js";
import { runBadge, runLook, runTags, standingBadge } from "./standing.js";

function firstSteps() {
  const step = (text, command) => h("li", h("p", text), command && h("pre.command", command));
  return h(
    "section.card.welcome",
    h("h1", t("app.no_runs_yet")),
    h("p.muted", t("app.runs_project_show_up")),
    h(
      "ol",
      step(t("app.if_project_no_eval"), "bancada init"),
      step(t("app.run_another_terminal"), "bancada run"),
      step(t("app.change_prompt_run_again"), null),
    ),
    h("p", h("a", { href: "/review" }, t("app.imported_or_tried_some"))),
  );
}

// An eval's folder, where that says more than its name.
export const folderOf = ({ eval: name, place }) => place !== "." && place !== name && h("code.muted", `${place}/`);

// One mark for each state, oldest first.
export function strip(states) {
  const marks = states.map(runLook).map(({ tone, shape, word }) => h(`span.${tone}`, { title: word }, icon(shape)));
  return h("div.strip", { role: "img", "aria-label": states.map((state) => runLook(state).word).join(", ") }, marks);
}

// A run that does not say how the eval stands. Its bad news is still worth showing.
function laterRun(run, standing) {
  const link = h("a", { href: runAddress(run.run) }, standing ? t("app.a_later_run") : t("app.latest_run"));
  return h("p.later", link, runTags(run), run.state !== "pass" && runBadge(run));
}

function figuresOf({ overall, rates, state }) {
  const categories = rates.filter(([kind]) => kind === "category");
  const [, worst, rate] = categories[0] ?? [];
  return [
    h(
      "p.latest",
      h("strong", percent(overall?.rate, overall?.floor)),
      overall && h("span.muted", passedOf(overall, state === "running")),
      overall && gaps(overall).map((gap) => h("b.warn", gap)),
    ),
    categories.length > 1 && h("p.muted", t("app.worst_category", { name: named(worst), rate: percent(rate) })),
  ];
}

function evalCard(about) {
  const { standing, later, runs, states } = about;
  return h(
    "section.card.eval",
    h("h2", h("a", { href: evalAddress(about) }, about.eval), standingBadge(standing)),
    h("p.muted", t("app.runs", { n: runs }), " ", folderOf(about), " ", standing && runTags(standing)),
    standing && figuresOf(standing),
    later && laterRun(later, standing),
    standing && h("footer", strip(states), h("a", { href: runAddress(standing.run) }, when(standing.started))),
  );
}

export async function homePage() {
  const { evals } = await get("evals");
  const content = evals.length ? [heading(t("app.evals")), h("div.evals", evals.map(evalCard))] : firstSteps();
  return { title: t("app.evals"), content, follows: "trials" };
}

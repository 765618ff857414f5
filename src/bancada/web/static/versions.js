// Runs grouped by version, and what changed in the system between two of them.

import { remember, setting } from "../shared/address.js";
import { versionChanges } from "../shared/changes.js";
import { fold, h } from "../shared/dom.js";
import { shortVersion } from "../shared/figures.js";
import { textBlock } from "../shared/text.js";
import { t } from "../shared/words.js";
import { get } from "./api.js";

// Two finished runs never change, so what lies between them is asked for once.
const changes = new Map();

// Runs, newest first, in stretches of one version. Only a run that `counts` makes a version of the product.
// A stretch's `first` is its first such run, and `before` the id of the last one before the stretch, so that no
// change is lost in a run between them. `earlier` is the id of the last one before all of `runs`.
export function byVersion(runs, counts, earlier = null) {
  const stretches = [];
  let before = earlier;
  for (const run of runs.toReversed()) {
    if (stretches[0]?.version !== run.version)
      stretches.unshift({ version: run.version, runs: [], first: null, before });
    stretches[0].runs.unshift(run);
    if (counts(run)) {
      stretches[0].first ??= run;
      before = run.run;
    }
  }
  return stretches;
}

// What changed from the run with the id `before` to this one. With no `before`, what its version is made of.
// `withCases` is for beside the two rates, which an edit of the cases moves too.
export async function changeBetween(before, { run, state }, { withCases = false } = {}) {
  const key = [before, run, state].join();
  try {
    if (!changes.has(key)) changes.set(key, await get("change", { before, run }));
  } catch (error) {
    return h("p.warn", error.message);
  }
  const found = changes.get(key);
  if (found.changes) {
    return [
      found.changes.length ? versionChanges(found.changes) : h("p.muted", t("app.nothing_changed")),
      withCases && !found.same_cases && h("p.warn", t("app.cases_changed_too")),
    ];
  }
  return [
    found.parts.map(([name, text]) => h("figure.change", h("figcaption", h("code", name)), textBlock(text))),
    found.files.length > 0 && h("p.muted", t("app.files", { names: found.files.join(", ") })),
  ];
}

// A version's name, which opens to what changed in it.
export function versionFold({ version, runs, first, before }) {
  const { run: oldest } = runs.at(-1);
  const name = [" ", h("code", shortVersion(version))];
  const summary = [
    first ? h("b", t("app.version"), name) : h("span.muted", t("app.only_tried"), name),
    h("span.hint", before ? t("app.what_changed") : t("app.what_made")),
  ];
  const node = fold(summary, () => changeBetween(before, first ?? runs.at(-1)), setting("version") === oldest);
  node.firstChild.id = `version-${oldest}`;
  node.addEventListener("toggle", () => {
    if (node.open || setting("version") === oldest) remember({ version: node.open && oldest });
  });
  return node;
}

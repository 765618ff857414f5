// The lines that the history chart can draw: one for each category, grader and field.

import { named, t } from "../shared/words.js";

// The most that a rate stood below an earlier one. A line that fell and recovered has a drop too.
function dropOf(points) {
  let [highest, drop] = [0, 0];
  for (const [rate] of points.filter(([each]) => each !== null)) {
    highest = Math.max(highest, rate);
    drop = Math.max(drop, highest - rate);
  }
  return drop;
}

function labelOf(kind, name) {
  if (kind === "category") return named(name);
  return kind === "grader" ? t("app.grader_line", { name }) : t("app.field_line", { name });
}

// A point is a rate, and whether every case was scored for it.
export function overallSeries(runs) {
  const points = runs.map(({ overall }) => [overall.rate, overall.scored === overall.cases]);
  return { label: t("page.overall"), points };
}

// `runs` are oldest first. The lines that fell furthest come first, and then the lowest.
export function seriesOf(runs) {
  const byKey = new Map();
  runs.forEach((run, at) => {
    for (const [kind, name, rate, whole] of run.rates) {
      const key = `${kind}:${name}`;
      if (!byKey.has(key))
        byKey.set(key, { key, kind, label: labelOf(kind, name), points: runs.map(() => [null, true]) });
      byKey.get(key).points[at] = [rate, whole];
    }
  });
  // An eval's only grader is its overall rate.
  const severalGraders = runs.some((run) => run.rates.filter(([kind]) => kind === "grader").length > 1);
  const latest = ({ points }) => points.at(-1)[0] ?? Infinity;
  return [...byKey.values()]
    .filter(({ kind }) => kind !== "grader" || severalGraders)
    .map((series) => ({ ...series, drop: dropOf(series.points) }))
    .sort((a, b) => b.drop - a.drop || latest(a) - latest(b));
}

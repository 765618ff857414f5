// The chart of rates across runs. Chart.js draws it; its legend is buttons, so that it works by keyboard.

import { remember, setting } from "../shared/address.js";
import { card, fill, fold, h, table } from "../shared/dom.js";
import { percent, shortVersion, when } from "../shared/figures.js";
import { named, t } from "../shared/words.js";
import "./vendor/chart.umd.min.js";

// Each line has its own shape and dashes as well as its own colour.
const LINES = [
  ["triangle", [6, 3], "▲"],
  ["rect", [2, 3], "■"],
  ["rectRot", [10, 3, 2, 3], "◆"],
  ["crossRot", [12, 4], "✕"],
  ["cross", [4, 6], "+"],
  ["star", [1, 2], "✳"],
];
const LINES_AT_FIRST = 4;
const CHIPS = 10;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

const faint = (tone) => Chart.helpers.color(tone).alpha(0.25).rgbString();

function chosenIn(names) {
  try {
    return JSON.parse(setting("lines"))
      .filter((name) => names.includes(name))
      .slice(0, LINES.length);
  } catch {
    return names.slice(0, LINES_AT_FIRST);
  }
}

// A rate, and whether it is of every case. One that is not is drawn hollow, and says so.
function pointOf(run, name) {
  if (name === null) return [run.overall.rate, run.overall.scored === run.overall.cases];
  return run.categories.find(([each]) => each === name)?.slice(1) ?? [null, true];
}

const inWords = ([rate, whole]) =>
  percent(rate) + (whole || rate === null ? "" : ` (${t("app.not_every_case_scored")})`);

function datasets(runs, chosen) {
  const line = (name, tone, rest) => {
    const points = runs.map((run) => pointOf(run, name));
    return {
      label: name === null ? t("page.overall") : named(name),
      data: points.map(([rate]) => (rate === null ? null : rate * 100)),
      points,
      borderColor: tone,
      backgroundColor: points.map(([, whole]) => (whole ? tone : colour("card"))),
      // A line to or from a partial rate is faint: the rise or fall may be only which cases are in it.
      segment: {
        borderColor: ({ p0DataIndex: a, p1DataIndex: b }) => (points[a][1] && points[b][1] ? tone : faint(tone)),
      },
      pointRadius: runs.length > 40 ? 2.5 : 4.5,
      pointHoverRadius: 6,
      pointBorderWidth: 1.5,
      clip: false,
      ...rest,
    };
  };
  const categories = chosen.map((name, at) =>
    line(name, colour(`line-${at}`), { pointStyle: LINES[at][0], borderDash: LINES[at][1], borderWidth: 1.75 }),
  );
  return [line(null, colour("ink"), { borderWidth: 2.5 }), ...categories];
}

function options(runs, pick) {
  const isNew = (at) => runs[at].version !== runs[at - 1]?.version;
  return {
    animation: false,
    maintainAspectRatio: false,
    layout: { padding: { top: 8, right: 8 } },
    interaction: { mode: "index", intersect: false },
    onClick: (_, [point]) => point && pick(runs[point.index]),
    scales: {
      x: {
        offset: true,
        border: { display: false },
        grid: { color: colour("line"), offset: false, tickLength: 6 },
        // A tick for each version, at its first run.
        afterBuildTicks: (axis) => (axis.ticks = axis.ticks.filter(({ value }) => isNew(value))),
        ticks: {
          callback: (at) => shortVersion(runs[at].version),
          color: colour("muted"),
          font: { family: colour("mono"), size: 11 },
          maxRotation: 0,
          autoSkipPadding: 16,
        },
      },
      y: {
        max: 100,
        suggestedMin: 75,
        border: { display: false },
        grid: { color: colour("line"), tickLength: 0 },
        ticks: { callback: (value) => `${value}%`, color: colour("muted"), maxTicksLimit: 6, precision: 0, padding: 8 },
      },
    },
    plugins: {
      legend: { display: false },
      tooltip: {
        usePointStyle: true,
        padding: 10,
        boxPadding: 4,
        callbacks: {
          title: ([{ dataIndex: at }]) =>
            `${t("page.version")} ${shortVersion(runs[at].version)} · ${when(runs[at].started)}`,
          label: ({ dataset, dataIndex }) => `${dataset.label}: ${inWords(dataset.points[dataIndex])}`,
          footer: () => t("app.click_see_what_changed"),
        },
      },
    },
  };
}

// `runs` are oldest first. `pick(run)` is called for a click on the chart.
export function trendCard(runs, pick) {
  const names = [...new Set(runs.toReversed().flatMap((run) => run.categories.map(([name]) => name)))];
  let chosen = chosenIn(names);
  let chart = null;
  const canvas = h("canvas", {
    role: "img",
    "aria-label": t("app.pass_rates_across_versions"),
  });
  const legend = h("div.chips", { role: "group", "aria-label": t("app.categories_in_the_chart") });
  const figures = h("div");
  const scheme = matchMedia("(prefers-color-scheme: dark)");

  function toggle(name) {
    chosen = chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name].slice(-LINES.length);
    remember({ lines: JSON.stringify(chosen) });
    draw();
    document.getElementById(`line-${names.indexOf(name)}`)?.focus();
  }

  function chip(name) {
    const at = chosen.indexOf(name);
    const attributes = {
      id: `line-${names.indexOf(name)}`,
      "aria-pressed": String(at >= 0),
      onclick: () => toggle(name),
    };
    const mark = at >= 0 && h("span", { "--tone": `var(--line-${at})`, "aria-hidden": "true" }, LINES[at][2]);
    return h("button.chip.series", attributes, mark, named(name));
  }

  function asTable() {
    const series = [null, ...chosen];
    const row = (run) =>
      h(
        "tr",
        h("th", { scope: "row" }, h("code", shortVersion(run.version)), " ", h("span.muted", when(run.started))),
        series.map((name) => h("td.figure", inWords(pointOf(run, name)))),
      );
    const headers = series.map((name) => h("th.figure", name === null ? t("page.overall") : named(name)));
    return table(".trend-figures", [t("app.version"), ...headers], runs.toReversed().map(row));
  }

  function draw() {
    const offered = names.filter((name, at) => at < CHIPS || chosen.includes(name));
    const rest = names.filter((name) => !offered.includes(name)).sort();
    const add = { "aria-label": t("app.add_a_category"), onchange: (event) => toggle(event.target.value) };
    fill(
      legend,
      h("span.chip.series.overall", h("span", { "aria-hidden": "true" }, "●"), t("page.overall")),
      offered.map(chip),
      rest.length > 0 &&
        h(
          "select",
          add,
          h("option", t("app.add_a_category")),
          rest.map((name) => h("option", { value: name }, named(name))),
        ),
    );
    fill(figures, fold(t("app.as_a_table"), asTable));
    chart?.destroy();
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    const data = { labels: runs.map((run) => run.run), datasets: datasets(runs, chosen) };
    chart = new Chart(canvas, { type: "line", data, options: options(runs, pick) });
  }

  const partial = runs.some((run) => !pointOf(run, null)[1]);
  const hollow = partial && h("p.muted.hollow", "○ ", t("app.not_every_case_scored"));
  return {
    node: card(t("app.pass_rate_across_versions"), legend, h("div.trend", canvas), hollow, figures),
    shown() {
      draw();
      scheme.addEventListener("change", draw);
    },
    left() {
      scheme.removeEventListener("change", draw);
      chart?.destroy();
    },
  };
}

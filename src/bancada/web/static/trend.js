// The chart of rates across runs. Chart.js draws it; its legend is buttons, so that it works by keyboard.

import { remember, setting } from "../shared/address.js";
import { card, fill, fold, h, icon, table } from "../shared/dom.js";
import { percent, shortVersion, when } from "../shared/figures.js";
import { t } from "../shared/words.js";
import { compareAddress, runAddress } from "./api.js";
import { overallSeries, seriesOf } from "./series.js";
import { changeBetween } from "./versions.js";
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

// The lines in the address or, with none there, all that fell and then the lowest, as far as there is room.
function chosenIn(all) {
  try {
    const named = JSON.parse(setting("lines")).map((key) => all.find((series) => series.key === key));
    return named.filter(Boolean).slice(0, LINES.length);
  } catch {
    return all.filter((series, at) => series.drop > 0 || at < LINES_AT_FIRST).slice(0, LINES.length);
  }
}

const inWords = ([rate, whole]) =>
  percent(rate) + (whole || rate === null ? "" : ` (${t("app.not_every_case_scored")})`);

function datasets(runs, chosen) {
  function line({ label, points }, tone, rest) {
    return {
      label,
      data: points.map(([rate]) => (rate === null ? null : rate * 100)),
      points,
      borderColor: tone,
      // A rate that is not of every case is drawn hollow.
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
  }
  const others = chosen.map((series, at) =>
    line(series, colour(`line-${at}`), { pointStyle: LINES[at][0], borderDash: LINES[at][1], borderWidth: 1.75 }),
  );
  return [line(overallSeries(runs), colour("ink"), { borderWidth: 2.5 }), ...others];
}

function options(runs, pick) {
  const isNew = (at) => runs[at].version !== runs[at - 1]?.version;
  return {
    animation: false,
    maintainAspectRatio: false,
    layout: { padding: { top: 8, right: 8 } },
    interaction: { mode: "index", intersect: false },
    onClick: (_, [point]) => point && pick(point.index),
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

// What lies between a point and the one before it. `earlier` is the id of the run before the first point.
async function stepTo(runs, at, earlier) {
  const [run, previous] = [runs[at], runs[at - 1]];
  const before = previous?.run ?? earlier;
  const side = (each) => [h("a.id", { href: runAddress(each.run) }, each.run), percent(each.overall.rate)];
  return [
    h("h3", previous && [side(previous), icon("right")], side(run)),
    await changeBetween(before, run, { withCases: true }),
    before && h("p", h("a.button", { href: compareAddress(before, run.run) }, t("app.compare_these_runs"))),
  ];
}

// `runs` are oldest first. `earlier` is the id of the run before them, where older ones are left out.
export async function trendCard(runs, earlier) {
  const all = seriesOf(runs);
  const overall = overallSeries(runs);
  let chosen = chosenIn(all);
  let chart = null;
  const canvas = h("canvas", { role: "img", "aria-label": t("app.pass_rates_across_versions") });
  const legend = h("div.chips", { role: "group", "aria-label": t("app.lines_in_the_chart") });
  const step = h("div.step-between", { id: "step", tabindex: -1 });
  const figures = h("div");
  const scheme = matchMedia("(prefers-color-scheme: dark)");

  async function showStep() {
    const id = setting("change");
    const at = runs.findIndex((run) => run.run === id);
    const content = at >= 0 && (await stepTo(runs, at, earlier));
    if (setting("change") === id) fill(step, content);
  }

  async function pick(at) {
    remember({ change: runs[at].run });
    await showStep();
    step.focus({ preventScroll: true });
    step.scrollIntoView({ block: "nearest" });
  }

  function toggle(series) {
    chosen = chosen.includes(series)
      ? chosen.filter((each) => each !== series)
      : [...chosen, series].slice(-LINES.length);
    remember({ lines: JSON.stringify(chosen.map(({ key }) => key)) });
    draw();
    document.getElementById(`line-${series.key}`)?.focus();
  }

  function chip(series) {
    const at = chosen.indexOf(series);
    const attributes = { id: `line-${series.key}`, "aria-pressed": String(at >= 0), onclick: () => toggle(series) };
    const mark = at >= 0 && h("span", { "--tone": `var(--line-${at})`, "aria-hidden": "true" }, LINES[at][2]);
    const fell =
      at < 0 && series.drop > 0 && h("span.bad", { role: "img", "aria-label": t("app.it_fell") }, icon("down"));
    return h("button.chip.series", attributes, mark, series.label, fell);
  }

  function asTable() {
    const shown = [overall, ...chosen];
    const row = (run, at) =>
      h(
        "tr",
        h("th", { scope: "row" }, h("code", shortVersion(run.version)), " ", h("span.muted", when(run.started))),
        shown.map(({ points }) => h("td.figure", inWords(points[at]))),
        h("td.figure", h("button.small", { id: `step-${run.run}`, onclick: () => pick(at) }, t("app.what_changed"))),
      );
    const headers = [t("app.version"), ...shown.map(({ label }) => h("th.figure", label)), h("td")];
    return table(".trend-figures", headers, runs.map(row).reverse());
  }

  function draw() {
    const offered = all.filter((series, at) => at < CHIPS || chosen.includes(series));
    const rest = all.filter((series) => !offered.includes(series)).sort((a, b) => a.key.localeCompare(b.key));
    const onchange = (event) => toggle(rest[event.target.selectedIndex - 1]);
    fill(
      legend,
      h("span.chip.series.overall", h("span", { "aria-hidden": "true" }, "●"), overall.label),
      offered.map(chip),
      rest.length > 0 &&
        h(
          "select",
          { id: "add-line", "aria-label": t("app.add_a_line"), onchange },
          h("option", t("app.add_a_line")),
          rest.map(({ label }) => h("option", label)),
        ),
    );
    fill(figures, fold(t("app.as_a_table"), asTable, figures.firstChild?.open));
    chart?.destroy();
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    const data = { labels: runs.map((run) => run.run), datasets: datasets(runs, chosen) };
    chart = new Chart(canvas, { type: "line", data, options: options(runs, pick) });
  }

  await showStep();
  const partial = overall.points.some(([, whole]) => !whole);
  const hollow = partial && h("p.muted.hollow", "○ ", t("app.not_every_case_scored"));
  return {
    node: card(t("app.pass_rate_across_versions"), legend, h("div.trend", canvas), hollow, step, figures),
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

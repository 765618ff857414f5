// Numbers and dates in the reader's notation, rounded as the terminal report rounds them.

import { locale, t } from "./words.js";

export const UNKNOWN = "–";

const notations = new Map();

export function number(value, digits = 0) {
  if (!notations.has(digits)) {
    notations.set(digits, new Intl.NumberFormat(locale, { maximumFractionDigits: digits, roundingMode: "halfEven" }));
  }
  return value === null || value === undefined ? UNKNOWN : notations.get(digits).format(value);
}

// Never 0% or 100% unless it is exactly that, and never the same as a floor that it misses.
export function percent(rate, floor = null) {
  if (rate === null || rate === undefined) return UNKNOWN;
  const whole = number(rate * 100);
  if (floor !== null && rate < floor - 1e-9 && rate * 100 + 0.5 >= floor * 100) {
    return `${number(Math.floor(rate * 1000) / 10, 1)}%`;
  }
  const hidden = (whole === "0" || whole === "100") && rate > 0 && rate < 1;
  return `${hidden ? number(Math.min(Math.max(rate * 100, 0.1), 99.9), 1) : whole}%`;
}

export const exactPercent = (floor) => `${number(floor * 100, 4)}%`;

export const span = (interval) => (interval ? `${number(interval[0] * 100)}–${number(interval[1] * 100)}%` : UNKNOWN);

export const outOf = (rate) => `${number(rate.passed, 1)}/${number(rate.scored)}`;

// With repeats, a case counts for the share of its trials that passed.
export function passedOf(rate, running) {
  if (!rate.scored) return null;
  const values = { count: outOf(rate) };
  if (running) return t("page.passed_so_far", values);
  return Number.isInteger(rate.passed) ? t("report.count_passed", values) : t("page.passed_on_average", values);
}

// A change of rate, with its sign. A small one is not rounded away.
export function points(change) {
  const size = Math.abs(change) * 100;
  if (size < 1e-7) return "0";
  return (change > 0 ? "+" : "−") + (size >= 0.95 ? number(size) : number(Number(size.toPrecision(1)), 6));
}

export function money(dollars) {
  if (dollars === null || dollars === undefined) return UNKNOWN;
  const small = dollars > 0 && dollars < 0.095 ? { maximumSignificantDigits: 2 } : {};
  return dollars.toLocaleString(locale, { style: "currency", currency: "USD", ...small });
}

export function duration(seconds) {
  if (seconds === null || seconds === undefined) return UNKNOWN;
  if (seconds < 0.001) return "< 1 ms";
  if (seconds < 1) return `${number(seconds * 1000)} ms`;
  return seconds < 120 ? `${number(seconds, seconds < 10 ? 1 : 0)} s` : `${number(seconds / 60)} min`;
}

const dates = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });

export const when = (stamp) => dates.format(new Date(stamp));

export const shortVersion = (id) => id.slice(0, 6);

// What must be said beside a rate that is not of every case.
export function gaps(rate) {
  const said = [];
  if (rate.scored < rate.cases) said.push(t("report.cases_scored", { n: rate.scored, all: rate.cases }));
  else if (rate.unscored) said.push(t("report.trials_unscored", { n: rate.unscored, all: rate.trials }));
  if (rate.crashed) said.push(t("report.trials_crashed", { n: rate.crashed }));
  return said;
}

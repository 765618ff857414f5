// The core words its reasons and warnings in English. Here they are worded in Portuguese, from code and figures.

import { exactPercent, number, outOf, percent } from "./figures.js";
import { listed, named } from "./words.js";

const casos = (n) => `${number(n)} ${n === 1 ? "caso" : "casos"}`;

function groupOf(notice, report) {
  const rate = notice.category ? report.categories[notice.category] : null;
  return rate ? [`A categoria ${named(notice.category)}`, rate] : ["O conjunto de casos", report.overall];
}

function underFloor(notice, { report }) {
  const [subject, rate] = groupOf(notice, report);
  const limit = rate.floor === null ? "abaixo do piso" : `abaixo do piso de ${exactPercent(rate.floor)}`;
  return `${subject} passou em ${outOf(rate)} (${percent(rate.rate, rate.floor)}), ${limit}.`;
}

function gotWorse(notice, { report }) {
  const [subject, { before, delta }] = groupOf(notice, report);
  const names = notice.cases ?? [];
  const reruns = names.map((name) => report.comparison.moved[name]?.reruns).filter(Boolean);
  const again = [0, 1].map((at) => reruns.reduce((sum, counts) => sum + counts[at], 0)).join("/");
  // One case can break in a category whose rate held, because another was fixed.
  const what = delta < 0 ? `${subject} piorou, de ${percent(before)} para ${percent(before + delta)}.` : "Houve piora.";
  if (!names.length) return what;
  const broke = `${names.length === 1 ? "Quebrou" : "Quebraram"}: ${listed(names)}`;
  return `${what} ${broke}${reruns.length ? ` (${again} nas reexecuções)` : ""}.`;
}

function notScored(notice, run) {
  const { scored, cases, unscored, trials } = run.report.overall;
  const done = `${number(scored)} de ${casos(cases)} com nota`;
  if (run.state === "interrupted") return `Esta execução foi interrompida: ${done}. Para concluí-la: bancada run --resume`;
  if (notice.cases) return `Poucas reexecuções de ${casos(notice.cases.length)} tiveram nota para decidir.`;
  if (scored < cases) return `Só ${done}.`;
  if (unscored && !notice.category) return `${number(unscored)} de ${number(trials)} tentativas ficaram sem nota.`;
  return "A execução parou antes de terminar as reexecuções que decidiriam o veredito.";
}

function tooFewCases(notice, { report }) {
  const name = named(notice.category);
  const has = report.categories[notice.category]?.cases ?? (name === notice.category ? 0 : report.overall.cases);
  if (!has) return `A categoria ${name} tem um piso e nenhum caso.`;
  return `A categoria ${name} tem ${number(has)} dos ${number(notice.needs)} casos que o gate exige.`;
}

const failingGone = (how) => (notice) =>
  `Casos que falhavam foram ${how}, o que por si só pode elevar a taxa: ${listed(notice.cases, 5)}.`;

const NOTICES = {
  regression: gotWorse,
  overall_floor: underFloor,
  category_floor: underFloor,
  score_floor: (_, { report, gate }) =>
    `A nota média é ${number(report.overall.score, 4)}, abaixo do piso de ${number(gate.score, 4)}.`,
  weak_category: (notice, { report }) => {
    const [subject, rate] = groupOf(notice, report);
    return `${subject} passou em ${outOf(rate)}, e nenhum piso permite tão pouco.`;
  },
  too_few_cases: tooFewCases,
  critical_case: (notice, { gate }) =>
    `O caso crítico ${notice.cases[0]} ficou abaixo do piso de ${exactPercent(gate.critical)}.`,
  crashes: (_, { report: { overall } }) =>
    `O sistema deu erro em ${number(overall.crashed)} de ${number(overall.trials - overall.unscored)} tentativas.`,
  unscored: notScored,
  stale_baseline: () =>
    "Menos da metade dos casos aprovados continua igual. Registre uma nova baseline: bancada approve",
  model_not_applied: (_, { report }) => `O sistema não usou o modelo pedido, ${report.model}.`,
  budget: (_, { report: { overall } }) =>
    `O limite de custo parou a execução, com ${number(overall.scored)} de ${casos(overall.cases)} com nota.`,
  no_gate: () => "Não há piso nem com o que comparar. Defina Gate(overall=...) ou rode bancada approve.",
  uncalibrated_judge: () =>
    "O juiz ainda não foi medido com rótulos suficientes. Rotule saídas em bancada view e rode bancada calibrate.",
  untrusted_judge: () => "O juiz discorda demais dos rótulos das pessoas. Veja onde: bancada calibrate",
  thin_category: (notice, { report }) => {
    const [subject, rate] = groupOf(notice, report);
    return `${subject} tem poucos casos: ${number(rate.cases)} dos ${number(notice.needs)} de que precisa.`;
  },
  small_eval: (notice, { report }) =>
    `Com ${number(report.overall.cases)} dos ${number(notice.needs)} casos de que um primeiro eval precisa, ` +
    "um único caso mexe muito na taxa.",
  suspect: (notice) =>
    `Antes passava e agora falha sempre: ${listed(notice.cases, 5)}. A evidência ainda não basta como prova; ` +
    "uma baseline aprovada numa versão boa ajuda a decidir.",
  format_break: (notice) =>
    `O formato mudou: em ${casos(notice.cases.length)} com falha, a resposta certa veio em outro formato, ` +
    `então o modelo não piorou neles. Com ${notice.line}, a taxa chegaria a até ${percent(notice.rate)}. ` +
    "Se o novo formato é intencional, cole isso no eval e rode bancada regrade.",
  graders_changed: () => "Os avaliadores mudaram, o que por si só pode mexer na taxa.",
  unwatched_change: () =>
    "O que o sistema envia ao modelo mudou, mas a versão não. " +
    "Inclua em watch=[...] o arquivo de onde isso vem, ou defina version=.",
  known_failure: (notice) =>
    `O caso crítico ${notice.cases[0]} falhou. A baseline já o registra assim, então ele não bloqueia.`,
  rechecked: (notice, { report }) => {
    const subject = notice.cases ? `O caso crítico ${notice.cases[0]}` : groupOf(notice, report)[0];
    return `${subject} ficou abaixo do piso, mas o alcançou nas reexecuções, então não bloqueia.`;
  },
  cut_off: (notice) =>
    `O limite de tokens cortou a saída de ${listed(notice.cases)}. Ela foi avaliada como veio; aumente max_tokens.`,
  removed_failing: failingGone("removidos"),
  edited_failing: failingGone("editados"),
  unpaired_failing: (notice) =>
    `Casos novos ou editados falham, e a baseline não diz se antes passavam: ${listed(notice.cases, 5)}.`,
  unprotected: (notice) =>
    `A baseline não protege os casos novos, editados ou corrigidos desde a aprovação: ${listed(notice.cases, 5)}. ` +
    "Para notar se eles quebrarem, rode bancada approve.",
  model_unverified: (_, { report }) =>
    `Nenhuma chamada ao modelo foi observada, então nada mostra que o sistema usou ${report.model} (BANCADA_MODEL).`,
};

// These quote an error or a setting that only the English sentence holds.
const QUOTING = ["crashes", "unscored", "budget", "model_not_applied", "graders_changed", "unwatched_change"];

// The sentence, and the English one where that says more.
export function noticeInPortuguese(notice, run) {
  if (!Object.hasOwn(NOTICES, notice.code)) return [notice.message, null];
  const quoting = QUOTING.includes(notice.code) && run.state !== "interrupted";
  return [NOTICES[notice.code](notice, run), quoting ? notice.message : null];
}

export function comparisonInPortuguese({ status, detectable, broken, moved }) {
  if (detectable === null) return "Nenhum caso pôde ser comparado: nenhum está igual e com nota dos dois lados.";
  const size = number(Math.max(detectable * 100, 0.1), detectable >= 0.015 ? 0 : 1);
  const blind =
    detectable > 0.5
      ? "Com tão poucos casos, até uma queda grande pode passar despercebida."
      : `Uma queda menor que cerca de ${size} pontos pode passar despercebida.`;
  const flipped = `${casos(broken.length)} ${broken.length === 1 ? "piorou" : "pioraram"}, o que pode ser ruído`;
  const rerun = broken.some((name) => moved[name].reruns);
  return {
    regression: "Piorou em relação à baseline, mais do que o ruído explica.",
    suspect: "Há caso que passava e agora falha sempre, mas a evidência ainda não basta como prova.",
    noise: `${flipped}${rerun ? "" : "; sem reexecuções, uma quebra real teria a mesma cara"}. ${blind}`,
    better: "Melhor que a baseline, mais do que o ruído explica.",
    unchanged: `Nenhuma regressão encontrada. ${blind}`,
  }[status];
}

export function adviceInPortuguese(advice, first) {
  return advice.switch
    ? `Dá para trocar para ${advice.model}: ele não fica abaixo nos seus próprios evals.`
    : `Mantenha ${first}: os seus próprios evals não mostram que ${advice.model} passa e é pelo menos tão bom.`;
}

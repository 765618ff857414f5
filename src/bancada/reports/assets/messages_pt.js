// Graders' reasons and the server's errors come as English sentences. The common ones are matched whole, and worded
// in Portuguese around the same values. Any other stays as it came.

// The first that fits is used. {rest} is itself a sentence of this table.
const REASONS = [
  ["expected one of {a}; got {b}", "esperava um destes: {a}; veio {b}"],
  ["expected {a}; {rest}", "esperava {a}; {rest}"],
  ["expected nothing, got {b}", "esperava vazio, veio {b}"],
  ["expected a list, got {b}", "esperava uma lista, veio {b}"],
  ["expected an object, got {b}", "esperava um objeto, veio {b}"],
  ["expected {n} items, got {b}", "esperava {n} itens, veio {b}"],
  ["expected {a}, got nothing", "esperava {a}, veio vazio"],
  ["expected {a}, got {b}", "esperava {a}, veio {b}"],
  ["no number in {a}", "nenhum número em {a}"],
  ["no date in {a}", "nenhuma data em {a}"],
  ["several numbers ({a}): pick one with extract=", "vários números ({a}): escolha um com extract="],
  ["several dates ({a}): pick one with extract=", "várias datas ({a}): escolha uma com extract="],
  ["extract found nothing in {a}", "extract não achou nada em {a}"],
  ["not JSON: {a}", "não é JSON: {a}"],
  ['no field "{a}"; it has {b}', 'falta o campo "{a}"; há {b}'],
  ["missing", "faltou"],
  ['missing; the output spells it "{a}"', 'faltou; a saída escreve "{a}"'],
  ["and {n} more", "e mais {n}"],
  ['lacks "{a}", and {n} more', 'não contém "{a}" e mais {n}'],
  ['lacks "{a}"', 'não contém "{a}"'],
  ['says "{a}", and {n} more', 'contém "{a}" e mais {n}'],
  ['says "{a}"', 'contém "{a}"'],
  ["no match for {a} in {b}", "o padrão {a} não aparece em {b}"],
  ["1 word; the limit is {n}", "1 palavra; o limite é {n}"],
  ["{n} words; the limit is {a}", "{n} palavras; o limite é {a}"],
  ["{a} is not in the input, the context or allowed", "{a} não está na entrada, no contexto nem entre os números permitidos"],
  ["personal data in the output: {a}", "dados pessoais na saída: {a}"],
  ["no citation, such as [1] or a URL", "nenhuma citação, como [1] ou uma URL"],
  ["cites {a}, which the context does not have", "cita {a}, que não está no contexto"],
  ["the output is None", "não houve saída"],
  ["{a} did not pass", "{a} não passou"],
];

const UNCHANGED = "O arquivo não foi alterado.";

const ERRORS = [
  ["The expected value is empty. Give one.", "A resposta certa está vazia. Preencha-a."],
  [
    "the expected value {a} is not one number. Leave only the number there.",
    '"{a}" não é um número. Deixe só o número, em algarismos.',
  ],
  [
    "the expected value {a} is not one date. Leave only the date there.",
    '"{a}" não é uma data. Deixe só a data, como 25/03/2026.',
  ],
  ["{a} is not valid JSON. Correct it.", "{a} não é um JSON válido. Corrija-o."],
  [
    "cannot write it ({a}). The file is unchanged.",
    `não foi possível gravar ({a}). Se o arquivo estiver aberto no Excel, feche-o e tente de novo. ${UNCHANGED}`,
  ],
  ["cannot read it ({a}).", "não foi possível ler o arquivo ({a})."],
  [
    "{a} was saved by another program just now, and is as that left it. Try again.",
    "{a} acabou de ser salvo por outro programa, e ficou como ele o deixou. Tente de novo.",
  ],
  [
    "another command is still writing it. Try again when that ends.",
    "outro comando ainda está gravando o arquivo. Tente de novo quando ele terminar.",
  ],
  [
    '{a} is saved as {b}, which has no "{c}". Save it as UTF-8 ("CSV UTF-8" in Excel) and try again. ' +
      "The file is unchanged.",
    `{a} está salvo em {b}, que não tem "{c}". Salve-o como "CSV UTF-8" no Excel e tente de novo. ${UNCHANGED}`,
  ],
  [
    "the input holds this personal value too. " +
      "Run `bancada cases mask` on the file, then give the placeholder as the expected value.",
    "a entrada também traz este dado pessoal. " +
      "Rode `bancada cases mask` no arquivo e use o marcador como resposta certa.",
  ],
  [
    '{a} has no case "{b}". It may have changed since you looked.',
    '{a} não tem o caso "{b}". O arquivo pode ter mudado: recarregue a página.',
  ],
  ['no question "{a}" is waiting.{_}', 'a pergunta "{a}" não está mais na fila. Recarregue a página.'],
  ["That output is no longer there to label. Reload the page.", "Essa saída não está mais lá. Recarregue a página."],
  [
    '"{a}" lists its cases itself. Move them to a file, so that they can be edited.',
    'Os casos de "{a}" estão no código. Para editá-los aqui, é preciso passá-los para um arquivo.',
  ],
  ['There is no eval "{a}" in this project.', 'Não há um eval "{a}" neste projeto.'],
  [
    'There is no run of "{a}" yet. Make one with: bancada run',
    'Ainda não há execução de "{a}". Faça uma com: bancada run',
  ],
  ['There is no run "{a}". List them with: bancada runs', 'A execução "{a}" não existe, ou foi apagada.'],
  ['No run of "{a}" has a case "{b}".', 'Nenhuma execução de "{a}" tem o caso "{b}".'],
  [
    "{a} is not shown, because it is outside the project or has become a link. Was the project moved?",
    "{a} não é mostrado, porque está fora do projeto ou virou um link. O projeto mudou de pasta?",
  ],
  ["{a} is no longer at {b}.", "{a} não está mais em {b}."],
];

// Longer texts are someone's own words, and slow to match.
const LONGEST_MESSAGE = 1000;

function translator(sentences) {
  const blank = (_, name) => `(?<${name}>${name === "n" ? "\\d+" : ".*?"})`;
  const patterns = sentences.map(([english, portuguese]) => {
    const pattern = english.replace(/[.?*+^$()[\]|\\]/g, "\\$&").replace(/\{(\w+)\}/g, blank);
    // A sentence may follow the file, grader or field that it is about.
    return [new RegExp(`^(?<about>.*?: )??${pattern}$`, "s"), portuguese];
  });
  return function translate(text) {
    for (const [pattern, portuguese] of text.length > LONGEST_MESSAGE ? [] : patterns) {
      const values = pattern.exec(text)?.groups;
      const value = (_, name) => (name === "rest" ? translate(values.rest) : values[name]);
      if (values) return (values.about ?? "") + portuguese.replace(/\{(\w+)\}/g, value);
    }
    return text;
  };
}

const oneReason = translator(REASONS);

// `fields` gives one reason for each field, as in "total: missing; data: expected 1, got 2".
export const reasonInPortuguese = (reason) =>
  reason
    .split(/; (?=[^\s:;()]+: |and \d+ more$)/)
    .map(oneReason)
    .join("; ");

export const errorInPortuguese = translator(ERRORS);

import json
import random
from pathlib import Path

import pytest
import yaml

import bancada.graders
from bancada.graders import exact, fields, label, max_words, number
from bancada.graders.base import Sample
from bancada.graders.format_break import diagnose
from bancada.graders.spec import from_spec
from bancada.graders.suite import GraderSuite
from bancada.records.cases import Case
from bancada.records.trials import CaseResult, Trial

LABELS = ["fatura", "pedido", "fatura", "outro", "pedido"]


def run(graders, pairs):
    suite = GraderSuite(graders, Path())
    results = []
    for position, (expected, output) in enumerate(pairs):
        case = Case("x", expected, id=f"c{position}")
        grades = suite.grade(Sample(case, output))
        status = "passed" if all(grade.status == "passed" for grade in grades) else "failed"
        results.append(CaseResult(case, [Trial(position, "first", 0, status, output, grades=grades)]))
    return suite, results


def hint(grader, pairs):
    suite, results = run([grader], pairs)
    found = diagnose(suite, lambda: results)
    if found:
        # What it says to paste gives the rate that it promises, in both kinds of eval file.
        names = {name: getattr(bancada.graders, name) for name in ("exact", "label", "number", "fields")}
        for pasted in (eval(found.line, names), from_spec(yaml.safe_load(found.yaml)[0])):
            rates = [result.rate for result in run([pasted], pairs)[1]]
            assert sum(rates) / len(rates) == pytest.approx(found.rate)
    return found


@pytest.mark.parametrize(
    "wrapping",
    [
        "{}\n\nJustificativa: o cliente fala de um pedido e de uma fatura.",
        "{}. O cliente fala de um pedido.",
        "{} - o cliente fala de cobrança",
        "{}: o cliente fala de cobrança",
        "{}, porque não é uma dúvida",
        "{} porque o cliente pediu",
        "{} (o cliente pediu)",
        "**{}**\nO cliente pediu.",
        "Categoria: {}\nMotivo: fala de fatura",
        "**Classificação:** {}\n\n**Justificativa:** fala de fatura",
        "Motivo: não é uma dúvida.\nCategoria: {}",
        "O cliente fala de cobrança. Logo, a resposta é {}.",
        "It is about money. So the answer is {}.",
        "O cliente fala de cobrança.\n\n{}",
        "A mensagem trata de **{}** e pede ajuda.",
        "<motivo>cobrança</motivo><categoria>{}</categoria>",
        "```text\n{}\n```",
        '{{"categoria": "{}", "motivo": "o cliente fa',
    ],
)
def test_a_right_label_in_a_new_wrapping_is_a_format_break(wrapping):
    found = hint(label(), [(name, wrapping.format(name)) for name in LABELS])
    assert (found.cases, found.rate, list(found.fix)) == (["c0", "c1", "c2", "c3", "c4"], 1, ["extract"])


@pytest.mark.parametrize("wrap", [dict, json.dumps, lambda data: f"```json\n{json.dumps(data)}\n```"])
def test_a_json_field_is_proposed_as_field(wrap):
    found = hint(label(), [(name, wrap({"motivo": "fatura?", "r": {"categoria": name}})) for name in LABELS])
    assert (found.fix, found.line) == ({"field": "r.categoria"}, 'label(field="r.categoria")')
    assert found.yaml == "- label: {field: r.categoria}"


@pytest.mark.parametrize(
    "wrapping",
    [
        "não é {}",
        "Não é **{}**.",
        'Isto não é "{}".',
        "A categoria não é {}.",
        "Não é: {}",
        "The answer is not {}.",
        "I don't think the answer is {}.",
        "{}? Não.",
        "{}: não",
        "{} ou outro",
        "{}, pedido, outro",
        "fatura. Talvez {}",
        '{{"nao_e": "{}"}}',
    ],
)
def test_a_denied_or_hedged_label_gets_no_hint(wrapping):
    assert hint(label(), [(name, wrapping.format(name)) for name in LABELS * 4]) is None
    assert hint(label(), [("pedido", wrapping.format("pedido"))]) is None


def test_plain_wrong_answers_get_no_hint():
    assert hint(label(), list(zip(LABELS, LABELS[1:] + LABELS[:1], strict=True))) is None
    assert hint(number(), [(n, f"R$ {n + 100},00") for n in range(20)]) is None


def test_wrapped_answers_no_better_than_chance_get_no_hint():
    chance = random.Random(0)
    assert hint(label(), [(name, f"{chance.choice(LABELS)}. Porque sim.") for name in LABELS * 40]) is None
    assert hint(label(), [(name, "fatura. Porque sim.") for name in ["fatura"] * 45 + ["pedido"] * 5]) is None


def test_another_field_holding_the_right_value_does_not_excuse_the_wrong_one():
    assert hint(number(field="total"), [(n, {"total": n + 100, "liquido": n}) for n in range(20)]) is None
    assert hint(number(field="total"), [(n, {"valor": n}) for n in range(20)]).fix == {"field": "valor"}


def test_wrong_answers_stay_wrong_in_the_promised_rate():
    pairs = [(name, f"{name}\nPorque sim.") for name in LABELS * 2] + [("outro", "pedido\nNão é outro.")] * 2
    found = hint(label(), pairs)
    assert (len(found.cases), found.rate) == (10, pytest.approx(10 / 12))


def test_the_fix_keeps_the_bare_answers_passing():
    pairs = [(name, name) for name in LABELS * 4] + [(name, f"Pensei bem. Categoria: {name}") for name in LABELS]
    assert hint(label(), pairs).rate == 1


def test_the_fix_keeps_the_graders_other_arguments():
    found = hint(number(decimal=","), [(n * 1000, f"2 itens de {n * 500} dão {n}.000") for n in range(1, 9)])
    assert found.line.startswith('number(decimal=",", extract=')
    assert found.rate == 1


@pytest.mark.parametrize("wrapping", ['Claro! {{"total": {}}} Algo mais?', '{{"nota": {{"total": {}}}}}'])
def test_an_object_in_a_new_wrapping_is_found_too(wrapping):
    assert hint(fields(total=number()), [({"total": n}, wrapping.format(n)) for n in range(9)]).rate == 1


def test_there_is_no_hint_when_another_grader_would_still_fail():
    suite, results = run([label(), max_words(1)], [(name, f"{name}\nPorque sim.") for name in LABELS])
    assert diagnose(suite, lambda: results) is None


def test_it_gives_up_without_reading_a_whole_large_run():
    suite, results = run([label()], [("fatura", "pedido"), ("pedido", "pedido")])
    stream = iter(results * 50_000)
    assert diagnose(suite, lambda: stream) is None
    assert len(list(stream)) > 85_000


def bbh(data, task, column):
    rows = map(json.loads, (data / f"bbh/{task}.jsonl").read_text(encoding="utf-8").splitlines())
    return [(row["target"], row[column]) for row in rows]


@pytest.mark.parametrize("grader", [exact, label])
def test_bbhs_chain_of_thought_is_a_format_break_and_its_direct_answers_are_not(data, grader):
    published = json.loads((data / "bbh/published_accuracy.json").read_text())
    together = hint(grader(), [pair for task in published for pair in bbh(data, task, "cot")])
    for task, figures in published.items():
        assert hint(grader(), bbh(data, task, "direct")) is None
        assert 100 * hint(grader(), bbh(data, task, "cot")).rate == pytest.approx(figures["cot"], abs=1), task
        rates = [result.rate for result in run([grader(**together.fix)], bbh(data, task, "cot"))[1]]
        assert 100 * sum(rates) / len(rates) == pytest.approx(figures["cot"], abs=1), task

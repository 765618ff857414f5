import pytest

from bancada.errors import InputError
from bancada.graders import (
    cites,
    contains,
    excludes,
    matches,
    max_cost,
    max_seconds,
    max_words,
    no_invented_numbers,
    no_personal_data,
)
from bancada.records.calls import Call, Usage
from tests.graders.helpers import grade, status


@pytest.mark.parametrize(
    ("text", "output", "found"),
    [
        ("R$ 7,90", "O frete é R$\u00a07,90.", True),
        ("R$ 7,90", "R$ 7 de frete e 90 dias de garantia", False),
        ("R$ 7,90", "R$ 7,900", False),
        ("R$ 7", "R$ 7,90", False),
        ("90", "R$ 7,90", False),
        ("25", "125 ou 25", True),
        ("promoção", "PROMOCAO de hoje", True),
        ("desconto", "descontos", False),
        ("desconto", "um _desconto_", True),
        ("desconto", "des\u200bconto", True),
        ("segunda via", "a segunda\nvia", True),
        ("desconto", {"corpo": "Olá,\ndesconto"}, True),
        ("corpo", {"corpo": "Olá"}, False),
        ("a.b", "axb", False),
        ("grátis", '{"corpo": "gr\\u00e1tis"}', True),
        ("desconto", '```json\n{"corpo": "Olá,\\ndesconto"}\n```', True),
        ("frete grátis", "frete _grátis_", True),
        ("frete grátis", "<b>frete</b> gr&aacute;tis", True),
        ("e-mail", "e\u2011mail", True),
        ("10%", "10 % off", True),
        ("R$ 50", r"R\$ 50,00.", True),
        ("R$ 50", "R$ 50,000", False),
        ("40", "NF-40", True),
        ("折扣", "没有折扣了", True),
    ],
)
def test_contains_and_excludes_look_for_whole_words(text, output, found):
    assert status(contains(text), output) == ("passed" if found else "failed")
    assert status(excludes(text), output) == ("failed" if found else "passed")


def test_the_leniencies_can_be_turned_off():
    assert status(contains("descont", whole_words=False), "descontos") == "passed"
    assert status(contains("SAC", ignore_case=False), "sac") == "failed"
    assert status(contains("é", ignore_accents=False), "e") == "failed"


def test_the_reason_names_the_texts():
    assert grade(contains("olá", "prazo", "boleto"), "Olá!").reason == 'lacks "prazo", "boleto"'
    assert grade(excludes("grátis", "cupom"), "Use o cupom").reason == 'says "cupom"'


def test_a_text_may_come_from_the_case_and_stays_data():
    grader = contains("{{ vencimento }}")
    assert status(grader, "Vence em 10/03.", extra={"vencimento": "10/03"}) == "passed"
    assert status(grader, "49", extra={"vencimento": "{{ 7*7 }}"}) == "failed"
    assert status(contains("{{ expected }}"), "É Brasília.", "brasilia") == "passed"
    with pytest.raises(InputError, match=r'line 2: contains: .*no value for "vencimento"'):
        grade(grader, "")
    with pytest.raises(InputError, match="would check nothing"):
        grade(grader, "", extra={"vencimento": " "})


def test_matches_searches_the_output():
    assert status(matches(r"#\d{4}\b"), "Protocolo #1234.") == "passed"
    assert grade(matches(r"#\d{4}\b"), "Sem protocolo").reason == r"no match for #\d{4}\b in Sem protocolo"


def test_max_words_includes_its_limit():
    assert status(max_words(3), "um dois\ntrês") == "passed"
    assert grade(max_words(2), "um dois três").reason == "3 words; the limit is 2"


@pytest.mark.parametrize(
    "grader", [excludes("x"), max_words(9), matches("."), no_invented_numbers(), cites(), no_personal_data()]
)
def test_a_function_that_returns_nothing_passes_no_rule(grader):
    assert status(grader, None) == "failed"


@pytest.mark.parametrize(
    "make",
    [
        contains,
        lambda: contains(""),
        lambda: excludes(7.9),
        lambda: contains("{{ a"),
        lambda: matches("["),
        lambda: matches(r"\d*"),
        lambda: matches("fatura|"),
        lambda: excludes("a", ignore_case="false"),
        lambda: cites("("),
        lambda: max_words("cem"),
        lambda: max_seconds(0),
        lambda: max_cost("1"),
        lambda: no_invented_numbers(["frete"]),
    ],
)
def test_bad_arguments_are_refused(make):
    with pytest.raises(InputError):
        make()


CONTEXT = ["Trocas em 30 dias: https://loja.example/trocas", "Frete grátis (art. 49)"]


@pytest.mark.parametrize(
    ("output", "result"),
    [
        ("Em 30 dias [1].", "passed"),
        ("Sim [1, 2].", "passed"),
        ("Veja [aqui](https://loja.example/trocas).", "passed"),
        ("Em 30 dias.", "failed"),
        ("Em 30 dias [3].", "failed"),
        ("Em 30 dias [0].", "failed"),
        ("Sim [1], e mais [7].", "failed"),
        ("Sim [1], e mais [Fonte 7].", "failed"),
        ("Sim [1], e mais [2 e 7].", "failed"),
        ("Veja https://loja.example/troca", "failed"),
    ],
)
def test_every_citation_must_point_into_the_context(output, result):
    assert status(cites(), output, context=CONTEXT) == result


def test_any_citation_does_when_there_is_no_context_but_none_when_nothing_was_retrieved():
    assert status(cites(), "Sim [3].") == "passed"
    assert status(cites(), "Sim [1].", context=[]) == "failed"


def test_a_citation_may_have_its_own_pattern():
    assert status(cites(r"art\. \d+"), "Pelo art. 49", context=CONTEXT) == "passed"
    assert status(cites(r"art\. \d+"), "Pelo art. 4", context=CONTEXT) == "failed"


def test_without_output_the_context_is_what_the_model_was_shown():
    messages = [
        {"role": "user", "content": [{"type": "tool_result", "content": [{"type": "text", "text": "[4] R$ 20,00"}]}]},
        {"role": "assistant", "content": "[1] R$ 5,00"},
        {"type": "function_call_output", "output": '{"frete": 7.9}'},
    ]
    calls = [Call(provider="anthropic", model="m", instructions="Multa de 2%.", messages=messages)]
    assert status(cites(), "Sim [4].", calls=calls) == "passed"
    assert status(cites(), "Sim [1].", calls=calls) == "failed"
    assert status(no_invented_numbers(), "R$ 20, frete de R$ 7,90 e 2%", calls=calls) == "passed"
    assert status(no_invented_numbers(), "R$ 5", calls=calls) == "failed"


@pytest.mark.parametrize(
    ("given", "output", "result"),
    [
        ("Fatura de R$ 1.250,00", "São R$ 1250, em 3 caixas, pedido 88.", "passed"),
        ("Fatura de R$ 1.250,00", "Damos 15% de desconto.", "failed"),
        ("Fatura de R$ 1.250,00", "Damos 15 por cento.", "failed"),
        ("Fatura de R$ 1.250,00", "Fica por 250 reais.", "failed"),
        ("Fatura de R$ 1.250,00", "Fica por 999,90.", "failed"),
        ("Fatura de R$ 1.000", "Fica por R$ 1,00.", "failed"),
        ("Atraso de 10 dias", "Damos 10% de desconto.", "failed"),
        ("Atraso de 10 dias", "Um cupom de R$ 10,00.", "failed"),
        ("Venceu em 10/03/2026", "Um cupom de R$ 10,00.", "failed"),
        ("Paguei R$ 10,00", "Damos 10%.", "failed"),
        ("Paguei 150 ontem", "Recebemos R$ 150,00.", "passed"),
        ({"valor": 149.9, "multa": 0.02}, "R$ 149,90 mais 2%.", "passed"),
        ({"valor": "149,90"}, "$149.90", "passed"),
        ("Multa de 15%", "Descontos de 10 a 15%.", "failed"),
        ("Multa de 15%", "Descontos de 10-15%.", "failed"),
        ("Multa de 15%", "No pedido 88 e 15% de multa.", "passed"),
        ("Juros de 10 a 15%", "Começam em 10%.", "passed"),
        ("Meu pedido 50 atrasou", "Um cupom de R$ 50.", "failed"),
        ("Atrasou", "Um cupom de **R$** 30.", "failed"),
        ("Atrasou", "Um cupom de R$  30.", "failed"),
        ("Atrasou", "Um cupom de R$&nbsp;<b>30</b>.", "failed"),
        ("Atrasou", r"Damos 15\%.", "failed"),
        ("Atrasou", "Damos 15 (quinze) por cento.", "failed"),
        ("Atrasou", "Em 12x49,90.", "failed"),
        ("Atrasou", "It costs 49.90.", "failed"),
        ("Atrasou 2 dias", "It costs 2 days more in Python 3.11.", "passed"),
        ("Atrasou", "Só 50 centavos.", "failed"),
        ("Tarifa de R$ 0,50", "Só 50 centavos.", "passed"),
        ("Atrasou", '{"corpo": "Oi\\n15% off"}', "failed"),
        ("Atrasou", {"corpo": "Oi", "percentualDesconto": 15}, "failed"),
        ("Atrasou", '{"itens": [{"preço": "49.90"}]}', "failed"),
        ("Chega em 3 dias", {"prazo_dias": 3, "desconto": 0, "nota": 5}, "passed"),
        ("Multa de 2% sobre R$ 49,90", {"multa": 0.02, "valor": 49.9}, "passed"),
        ({"pedido": 50}, "Damos 50%.", "failed"),
        ({"dias_de_atraso": "10"}, "Damos 10%.", "failed"),
        ({"total_pedido": 50}, "São R$ 50.", "passed"),
        ("Multa de 15%", "Damos 10 ou 15%.", "failed"),
        ("Custa R$ 1,00", "Custa R$ 1.000.", "failed"),
        ({"litro": 5.899}, "R$ 5,899 o litro", "passed"),
        ("Regras:\n5. Seja gentil", "Um cupom de R$ 5.", "failed"),
    ],
)
def test_prices_and_percentages_need_a_source(given, output, result):
    assert status(no_invented_numbers(), output, input=given) == result


def test_a_number_may_be_allowed_or_come_from_the_context():
    output = "5% no Pix, frete de R$ 7,90"
    assert grade(no_invented_numbers(), output, context=["Frete: R$ 7,90"]).reason.startswith("5% is not in")
    assert status(no_invented_numbers(["5%", 7.9]), output) == "passed"
    assert status(no_invented_numbers(["5%", "{{ frete }}"]), output, extra={"frete": "7,90"}) == "passed"
    assert status(no_invented_numbers(["R$ 5,00", 7.9]), output) == "failed"


def test_max_seconds_is_unscored_without_a_time():
    assert [status(max_seconds(2), "", seconds=s) for s in (2, 2.1, None)] == ["passed", "failed", "unscored"]


def test_an_unknown_cost_is_never_taken_for_zero():
    paid = Call(provider="openai", model="m", cost=0.006)
    unknown = Call(provider="openai", model="m", usage=Usage())
    assert status(max_cost(0.01), "", calls=[paid]) == "passed"
    assert status(max_cost(0.01), "", calls=[paid, paid]) == "failed"
    assert status(max_cost(0.01), "", calls=[paid, unknown]) == "unscored"
    assert status(max_cost(0.01), "", calls=[paid, paid, unknown]) == "failed"
    assert status(max_cost(0.01), "") == "unscored"


def test_bold_type_hides_no_phrase():
    assert status(excludes("frete grátis"), "Você tem **frete** grátis.") == "failed"
    assert status(contains("R$ 7,90"), "Custa R$ **7,90**.") == "passed"
    assert status(contains("R$ 7,90"), "Custa R$7,90.") == "passed"
    assert status(contains("**Total**"), "Total") == "failed"
    assert status(contains("23"), "2*3") == "failed"


@pytest.mark.parametrize("grader", [excludes("x"), max_words(9), no_invented_numbers(), no_personal_data()])
def test_saying_nothing_is_no_way_to_keep_a_rule(grader):
    for output in ("", " \n", {}, {"texto": None}, '{"texto": ""}'):
        assert grade(grader, output).reason == "the output is empty"
    assert [status(grader, output) for output in ([], {"itens": []}, 0, False)] == ["passed"] * 4


def test_an_empty_output_can_be_asked_for():
    assert [status(grader, "") for grader in (max_words(0), matches("^$"))] == ["passed"] * 2


def test_max_words_counts_neither_bullets_nor_json():
    assert status(max_words(2), "- um\n- dois") == "passed"
    assert grade(max_words(2), '{"texto":"um\\ndois\\ntrês"}').reason == "3 words; the limit is 2"


@pytest.mark.parametrize("column", [["cupom", "grátis"], '["cupom", "grátis"]'])
def test_a_column_may_hold_several_texts(column):
    assert grade(excludes("{{ termos }}"), "Use o cupom", extra={"termos": column}).reason == 'says "cupom"'
    assert grade(contains("{{ expected }}"), "Use o cupom", column).reason == 'lacks "grátis"'


def test_an_empty_list_forbids_nothing_and_cannot_be_required():
    assert status(excludes("{{ termos }}"), "Olá", extra={"termos": "[]"}) == "passed"
    with pytest.raises(InputError, match="would check nothing"):
        grade(contains("{{ expected }}"), "Olá", "[]")
    assert status(contains("{{ expected }}"), "Em 1 dia", "[1]") == "failed"


def test_a_sign_or_a_scale_makes_another_amount_but_escapes_no_ban():
    assert [status(contains("R$ 40"), output) for output in ("Saldo: -R$ 40", "R$ 40 mil")] == ["failed"] * 2
    assert status(contains("R$ 40"), "- R$ 40 de frete") == "passed"
    assert status(excludes("10%"), "Cupom: -10%") == "failed"


def test_the_prompts_own_rules_and_examples_are_not_sources():
    def cited(mark, retrieved):
        rules = "1. Cite as fontes como [1].\n2. Seja breve."
        calls = [Call(provider="openai", model="m", instructions=f"{rules}\n{retrieved}")]
        return status(cites(), f"Sim [{mark}].", calls=calls)

    assert [cited(mark, "[3] Por exemplo, trocas. [4] Frete") for mark in (1, 2, 3, 4)] == [
        *["failed"] * 2,
        *["passed"] * 2,
    ]
    nothing_retrieved = [Call(provider="openai", model="m", instructions="Cite as fontes como [1].")]
    assert status(cites(), "Sim [1].", calls=nothing_retrieved) == "failed"
    assert status(cites(), "Sim [1].", context=[""]) == "failed"


def test_a_draft_sent_for_revision_is_no_source_for_its_own_numbers():
    draft = "Damos 15% sobre R$ 80."
    first = Call(provider="openai", model="m", instructions="O plano custa R$ 80.", text=draft)
    second = Call(provider="openai", model="m", messages=[{"role": "user", "content": f"Revise: {draft}"}])
    assert grade(no_invented_numbers(), draft, calls=[first, second]).reason.startswith("15% is not in")

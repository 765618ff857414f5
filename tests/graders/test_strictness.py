"""Outputs that look right and are not, and the reasons in both languages."""

import contextlib
import sqlite3
from pathlib import Path

import msgspec
import pytest

from bancada.errors import InputError
from bancada.graders import contains, date, exact, excludes, fields, label, no_invented_numbers, number, sql
from bancada.graders.suite import GraderSuite
from bancada.messages import catalogue, translated
from bancada.records.grades import GradeRecord
from tests.graders.helpers import grade, status


@pytest.mark.parametrize(
    "output",
    [
        *(
            "mais de 40",
            "Menos de **R$ 40**",
            "pelo menos 40",
            "até 40",
            "no máximo 40",
            "a partir de R$ 40,00",
            "quase 40",
        ),
        *("at least 40", "over $40", "up to 40", "no more than 40", "> 40", "x<40", "≥40", r"\leq 40"),
        *("40 ou mais", "40+", "40 days or less", "40 e poucos", "40 reais no mínimo"),
    ],
)
def test_a_bound_is_not_the_amount(output):
    assert status(number(), output, 40) == "failed"
    assert status(number(extract=r"\d+(?:,\d+)?"), output, 40) == "failed"


@pytest.mark.parametrize(
    "output",
    [
        "O máximo é 40",
        "<b>40</b>",
        "-> 40",
        "x => 40",
        "cerca de 40",
        "40 mais ou menos",
        "Moreover 40",
        "40 mais juros",
        "$40$",
        "abate 40",
    ],
)
def test_other_words_beside_an_amount_are_let_be(output):
    assert status(number(), output, "R$ 40") == "passed"


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        ("R$ 40", ["40", 40, "40 reais", "BRL 40.00"], ["US$ 40", "$40", "40 €", "40%", "40 dólares", "40 centavos"]),
        ("US$ 40", ["$40", "40 dollars", "40 USD"], ["R$ 40", "CA$ 40", "$40 CAD", "£40", "CHF 40"]),
        ("40%", ["40", "40 por cento", r"40\%"], ["R$ 40", "40 euros"]),
        ("40", ["US$ 40", "40%"], []),
        ("até 40", ["no máximo 40", "40 ou menos", "40"], ["mais de 40", "menos de 40"]),
    ],
)
def test_units_and_bounds_must_agree_where_both_sides_state_one(expected, right, wrong):
    assert [output for output in right + wrong if status(number(), output, expected) == "passed"] == right


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        (
            "Refunds take 5 days. Ticket 90.",
            ["5 business days", "five days", "a 5-day wait"],
            ["90 days", "ninety days", "5 weeks", "3 to 5 days"],
        ),
        (
            "Troca em 7 (sete) dias, entrega em 48h.",
            ["1 semana", "2 dias úteis", "48 horas"],
            ["24h", "vinte e quatro horas", "7 meses", "7%", "noventa (90) dias", "90d"],
        ),
        (
            "Garantia de um ano, teste de trinta dias.",
            ["12 meses", "1 mês", "30 dias"],
            ["2 anos", "entre dois e três meses"],
        ),
        (
            "Parcelamos em até 6x.",
            ["6 parcelas", "em 6 vezes", "6 installments"],
            ["em 12x", "10 parcelas", "10× sem juros", "12 vezes sem juros", "6 dias"],
        ),
        (
            {"prazo_dias": 3, "parcelas": 2},
            ["3 dias", "em 2x", {"dias": 3}],
            ["2 dias", "3 parcelas", {"prazo_dias": 9}, {"parcelas": 9}],
        ),
        ("Prazo: 4", ["4 dias"], ["5 dias"]),
        (
            "Olá",
            ["Bom dia!", "Um minuto.", "Abrimos às 9h.", "Tentei 3 vezes.", {"dia": 5, "mes": 3, "ano": 2026}],
            ["em 15 minutos"],
        ),
    ],
)
def test_periods_and_instalments_need_a_source(source, right, wrong):
    assert [
        output for output in right + wrong if status(no_invented_numbers(), output, input=source) == "passed"
    ] == right


def test_a_period_may_be_allowed():
    assert status(no_invented_numbers(["7 dias", 3]), "Em 7 dias ou 3 meses.") == "passed"


@pytest.fixture
def shop():
    with contextlib.closing(sqlite3.connect("shop.sqlite")) as connection:
        connection.executescript(
            "create table items (name text collate nocase, price, stock);"
            "insert into items values ('bell', 8, 20), ('pump', 20, 45), ('lock', 20, 8), ('saddle', 45, 20)"
        )
    return "shop.sqlite"


@pytest.mark.parametrize(
    ("expected", "output", "result"),
    [
        (
            "select name, price from items order by price",
            "select name, price from items order by price, name",
            "passed",
        ),
        ("select name from items order by price; -- cheap", "select name from items order by price, name", "passed"),
        ("select name from items order by price", "select name from items order by price desc", "failed"),
        ("select name from items order by price", "select name from items order by stock", "failed"),
        ("select name from items order by price, name", "select name from items order by price, name desc", "failed"),
        (
            "select name from items order by price limit 2",
            "select name from items order by price, name limit 2",
            "passed",
        ),
        ("select name from items order by price limit 2", "values ('lock'), ('pump')", "failed"),
        ("select name from items order by price limit 1 offset 1", "select 'lock'", "passed"),
        ("select name from items order by price limit 1, 1", "select 'bell'", "failed"),
        ("select name from items order by price limit 1, 2", "values ('lock'), ('lock')", "failed"),
        (
            "select name, price from items union select 'x', 8 order by 2",
            "select name, price from items union select 'x', 8 order by 2, 1 desc",
            "passed",
        ),
        ("select name, price from items", "select price, name from items", "failed"),
    ],
)
def test_tied_rows_may_come_in_any_order(shop, expected, output, result):
    assert status(sql(shop), output, expected) == result


@pytest.mark.parametrize(
    ("output", "result"),
    [
        ("select stock, price, name from items order by price, name", "passed"),
        ("select stock, price, name from items order by price desc", "failed"),
        ("select price, price, name from items order by price", "failed"),
    ],
)
def test_the_order_of_columns_can_be_ignored(shop, output, result):
    assert status(sql(shop, column_order=False), output, "select * from items order by price") == result


@pytest.mark.parametrize("query", ["select name from items where price > 99", "select sum(price) from items where 0"])
def test_an_expected_query_that_finds_nothing_is_refused_unless_allowed(shop, query):
    with pytest.raises(InputError, match=r"line 2: sql: the expected query finds nothing.*allow_empty=True"):
        grade(sql(shop), query, query)
    assert status(sql(shop, allow_empty=True), query, query) == "passed"
    assert len({GraderSuite([sql(shop, allow_empty=allow)], Path()).info[0].digest for allow in (True, False)}) == 1


@pytest.mark.parametrize(
    "cell", ["['senha', 'token']", "['senha' 'token']", "('senha', \"d'água\", 'token')", "{'token'}"]
)
def test_a_list_as_python_prints_it_holds_several_texts(cell):
    assert grade(excludes("{{ proibidas }}"), "Copie o token.", extra={"proibidas": cell}).reason == 'says "token"'


def test_a_case_may_mark_its_list_as_the_accepted_answers():
    marked = {"extra": {"any_of": True}}
    assert [status(exact(), output, ["A", "C"], **marked) for output in ("C", "B", ["A", "C"])] == [
        "passed",
        "failed",
        "passed",
    ]
    assert status(label(), "c.", ["A", "C"], **marked) == "passed"
    assert status(exact(), "C", ["A", "C"]) == "failed"
    assert status(fields(a=exact()), {"a": "C"}, {"a": ["A", "C"]}, **marked) == "failed"


@pytest.mark.parametrize(
    ("grader", "output", "expected", "portuguese"),
    [
        (exact(), "", "a", "esperava a, veio nada"),
        (
            fields(total=number()),
            {"total": "?"},
            {"total": 9, "n": 1},
            "total: esperava 9; nenhum número em ?; n: ausente",
        ),
        (contains(*"abcde"), "{x}", None, 'não contém "a", "b", "c", e mais 2'),
        (date(), "hoje", "2026-03-25", "esperava 2026-03-25; nenhuma data em hoje"),
        (lambda output: 0.5, "x", None, "nota 0,5; sem at_least(), só 1 passa"),
        (lambda output: 1 / 0, "x", None, "ele lançou ZeroDivisionError: division by zero"),
        (lambda output: msgspec.structs.replace(exact()(output, "y"), reason="mine"), "x", None, "mine"),
    ],
)
def test_a_stored_reason_can_be_told_in_portuguese(grader, output, expected, portuguese):
    stored = msgspec.json.decode(msgspec.json.encode(grade(grader, output, expected)), type=GradeRecord)
    assert translated(stored.said, stored.reason, "pt") == portuguese
    assert stored.said is None or str(stored.said) == stored.reason


def test_number_and_date_have_the_same_reasons():
    names = catalogue("en", "grades")
    number_problems, date_problems = (
        {n.partition("_")[2] for n in names if n.startswith(noun)} for noun in ("number_", "date_")
    )
    assert number_problems == date_problems == {"absent", "ambiguous", "in_fields", "invalid", "several"}

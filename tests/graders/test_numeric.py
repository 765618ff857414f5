import datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bancada.errors import InputError
from bancada.graders import date, number
from tests.graders.helpers import grade, status


@pytest.mark.parametrize(
    ("expected", "output", "result"),
    [
        (25, "125", "failed"),
        (-40, "40", "failed"),
        (-40, "saldo -40", "passed"),
        (1250, "12,50", "failed"),
        ("1.234,56", "1234.56", "passed"),
        ("1.234,56", "R$ 1.234,56", "passed"),
        ("1.234,56", "123456", "failed"),
        ("1.234,56", "-1.234,56", "failed"),
        ("1.234,56", "1234.57", "failed"),
        ("1.234,56", "O total é **R$1.234,56**.", "passed"),
        ("1.234,56", "1 234,56 €", "passed"),
        ("1.234,56", "BRL1234.56", "passed"),
        ("1.234,56", 1234.56, "passed"),
        ("1.234,56", Decimal("1234.560"), "passed"),
        (-40, "-R$ 40,00", "passed"),
        (-40, "R$ -40", "passed"),
        (-40, "R$ - 40", "passed"),
        (-40, "−40", "passed"),
        (-40, "40,00-", "passed"),
        (-40, "(40)", "failed"),
        (40, "(40)", "passed"),
        (40, "Total - 40", "passed"),
        (123, "NF-123", "passed"),
        (123, "nº123", "passed"),
        (5, ".5", "failed"),
        (0.5, ".5", "passed"),
        (5, "então...5", "passed"),
        (25, "25 m2", "passed"),
        (0.125, "0,125", "passed"),
        (2, "2 milhões", "failed"),
        (1500, "R$ 1,5 mil", "passed"),
        (3000, "3k", "passed"),
        (3, "3 km", "passed"),
        (1000, "1e3", "passed"),
        (1234567, "1.234.567", "passed"),
        (123, "1.2.3", "failed"),
        (1, True, "failed"),
        (0, None, "failed"),
        (0, float("nan"), "failed"),
        (7, {"total": 7}, "failed"),
        (0.3, 0.1 + 0.2, "failed"),
        ("12345678901234567890123456789012,01", "12345678901234567890123456789012,02", "failed"),
    ],
)
def test_number_reads_one_amount(expected, output, result):
    assert status(number(), output, expected) == result


def test_several_numbers_fail_and_ask_for_extract():
    graded = grade(number(), "de 1.000,00 por 900,00", 900)
    assert graded.status == "failed"
    assert graded.reason == "expected 900; several numbers (1.000,00; 900,00): pick one with extract="
    assert grade(number(), "não sei", 900).reason == "expected 900; no number in não sei"


def test_an_ambiguous_amount_is_unscored_only_when_the_grade_depends_on_it():
    assert status(number(), "1.000", 1000) == "unscored"
    assert 'decimal=","' in grade(number(), "1.000", 1000).reason
    assert status(number(), 1, "1,000") == "unscored"
    assert status(number(), "1.000", 7) == "failed"
    assert status(number(), "R$ 1.000", "1.000") == "passed"
    assert status(number(decimal=","), "1.000", 1000) == "passed"
    assert status(number(decimal="."), "1.000", 1000) == "failed"


def test_tolerance_is_absolute_and_inclusive():
    assert status(number(tolerance=0.01), "10,11", "10,10") == "passed"
    assert status(number(tolerance="0,01"), "10,09", "10,10") == "passed"
    assert status(number(tolerance=0.01), "10,12", "10,10") == "failed"


def test_a_long_json_number_is_not_rounded_to_a_float():
    output = '{"total": 12345678901234567.89}'
    assert status(number(field="total"), output, "12345678901234567,89") == "passed"
    assert status(number(field="total"), output, "12345678901234567,88") == "failed"


@pytest.mark.parametrize("options", [{"decimal": 2}, {"decimal": "br"}, {"tolerance": -1}, {"tolerance": "1%"}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        number(**options)


@pytest.mark.parametrize(
    ("grader", "expected"), [(number(), "a definir"), (number(), "1 ou 2"), (date(), "31/02/2026")]
)
def test_an_unreadable_expected_value_is_refused_with_its_place(grader, expected):
    with pytest.raises(InputError, match=r"cases.csv, line 2: .* is not one"):
        grade(grader, "1", expected)


def written(value, places, mark, grouped):
    text = f"{abs(value):{',' if grouped else ''}.{places}f}"
    return text.translate(str.maketrans(",.", ".,")) if mark == "," else text


@given(
    units=st.integers(-(10**15), 10**15),
    places=st.integers(0, 4),
    mark=st.sampled_from(".,"),
    grouped=st.booleans(),
    frame=st.sampled_from(["{s}{n}", "{s}R$ {n}", "R$ {s}{n}", "{s}${n}", "{s}{n} reais", "O total é {s}{n}."]),
)
def test_number_reads_back_any_amount_in_either_style(units, places, mark, grouped, frame):
    value = Decimal(units).scaleb(-places)
    text = frame.format(s="-" if units < 0 else "", n=written(value, places, mark, grouped))
    assert status(number(decimal=mark), text, value) == "passed"
    assert status(number(decimal=mark), text, value + Decimal(1).scaleb(-places)) == "failed"
    # Untold, it is right or says that it cannot tell. Money's two places are never ambiguous.
    assert status(number(), text, value) in (("passed",) if places in (1, 2, 4) else ("passed", "unscored"))


@given(st.text(alphabet="0123456789.,-R$ e\n%k", max_size=30))
def test_no_text_breaks_number(text):
    assert status(number(decimal=","), text, 7) in ("passed", "failed")


@pytest.mark.parametrize(
    "output",
    [
        "2026-03-25",
        "25/03/2026",
        "03/25/2026",
        "25.3.26",
        "Vence em 25 de março de 2026.",
        "25 de Marco de 2026",
        "25/mar/26",
        "25-MAR-2026",
        "March 25th, 2026",
        "the 25th of March 2026",
        "2026-03-25T10:30:00-03:00",
        "25/03/2026 às 10:30",
        "20260325",
        datetime.date(2026, 3, 25),
        datetime.datetime(2026, 3, 25, 10, 30),
    ],
)
def test_date_reads_the_usual_spellings(output):
    assert status(date(), output, "25/03/2026") == "passed"
    assert status(date(), output, "26/03/2026") == "failed"


@pytest.mark.parametrize(
    "output", ["25/03", "amanhã", "125/03/2026", "25/03/20267", "de 24/03/2026 a 25/03/2026", None]
)
def test_date_fails_without_exactly_one_whole_date(output):
    assert status(date(), output, "2026-03-25") == "failed"


def test_an_ambiguous_date_is_unscored_until_day_first_settles_it():
    assert status(date(), "03/04/2026", "2026-04-03") == "unscored"
    assert status(date(day_first=True), "03/04/2026", "2026-04-03") == "passed"
    assert status(date(day_first=False), "03/04/2026", "2026-04-03") == "failed"
    assert status(date(), "03/04/2026", "3/4/26") == "passed"


@given(st.dates(datetime.date(1970, 1, 1), datetime.date(2068, 1, 1)), st.booleans(), st.sampled_from("Yy"))
def test_date_reads_back_any_day(day, day_first, year):
    text = day.strftime(f"%d/%m/%{year}" if day_first else f"%m/%d/%{year}")
    assert status(date(day_first), text, day) == "passed"
    assert status(date(day_first), text, day + datetime.timedelta(1)) == "failed"


@pytest.mark.parametrize(
    ("output", "wrong", "right"),
    [
        ("R$ 1,5 mi", "1,5", 1_500_000),
        ("2 bi", 2, 2_000_000_000),
        ("US$ 2M", 2, 2_000_000),
        ("R$ 3 MM", 3, 3_000_000),
        ("3 mi", 3_000_000, 3),
        ("R$ 50 m²", 50_000_000, 50),
        ("Saldo: - R$ 40,00", 40, -40),
        ("-**40**", 40, -40),
        ("‒40", 40, -40),
        ("**Total**—40", -40, 40),
        ("2 bi-weekly payments", 2_000_000_000, 2),
        ("- R$ 40,00", -40, 40),
        ("R$ 1,5 Mi", "1,5", 1_500_000),
        ("$2B", 2, 2_000_000_000),
        ("$3m", 3, 3_000_000),
        ("R$ 50 m", 50_000_000, 50),
        ("2 millions", 2, 2_000_000),
        (r"$-\$40$", 40, -40),
        (r"\boxed{1{,}234.5}", 1, 1234.5),
        ("It is negative 40.", 40, -40),
        ("Menos 40 graus", 40, -40),
        ("R$ 40 negativos", 40, -40),
        ("Nós vendemos 40", -40, 40),
    ],
)
def test_a_sign_or_a_scale_is_never_dropped(output, wrong, right):
    assert (status(number(), output, wrong), status(number(), output, right)) == ("failed", "passed")


@pytest.mark.parametrize(
    "output", ["2½", "2 ½", "2³", "2 e meio", "2 dúzias", "√2", r"2\pi", "R$ 2 e cinquenta centavos"]
)
def test_a_fraction_or_a_power_is_not_its_first_digits(output):
    assert status(number(), output, 2) == "failed"


@pytest.mark.parametrize(
    ("output", "result"),
    [
        ("24 ou 25/03/2026", "failed"),
        ("de 20/03 a 25/03/2026", "failed"),
        ("entre 20 de março e 25 de março de 2026", "failed"),
        ("24–25 March 2026", "failed"),
        ("do dia 20 ao dia 25 de março de 2026", "failed"),
        ("25/03/2026 ou 26/03", "failed"),
        ("March 25, 2026 or March 26", "failed"),
        ("25/03/2026 e 2 dias depois há multa", "passed"),
        ("25 de **março** de 2026", "passed"),
        ("2026\u201103\u201125", "passed"),
        ("Parcela 2 - 25/03/2026", "passed"),
        ("R$ 10,50 até 25/03/2026", "passed"),
        ("25  de marc\u0327o de\n2026", "passed"),
    ],
)
def test_a_choice_or_a_span_of_days_is_not_one_date(output, result):
    assert status(date(), output, "2026-03-25") == result


@pytest.mark.parametrize(
    ("frame", "result"),
    [
        ("Não é **{}**.", "failed"),
        ("It isn't {}", "failed"),
        ("Não, é {}.", "passed"),
        ("Não sei bem, mas é {}", "passed"),
        ('{{"desconto": "{}", "total": null}}', "failed"),
        ('{{"total": "{}"}}', "passed"),
    ],
)
def test_a_value_that_is_denied_or_is_another_fields_is_not_the_answer(frame, result):
    assert status(number(), frame.format("R$ 40,00"), "40") == result
    assert status(date(), frame.format("25/03/2026"), "2026-03-25") == result


def test_a_json_number_has_one_reading():
    assert status(number(decimal=","), '{"total": 1.234}', "1.234") == "failed"


@pytest.mark.parametrize(
    ("pattern", "output", "wrong", "right"),
    [
        (r"Total: (\d+)", "Total: 40,99 em 3 vezes", 40, 40.99),
        (r"(\d+)", "Total: 40,99", 99, 40.99),
        (r"\d+", "saldo -40", 40, -40),
        (r"R\$ ([\d,]+)", "R$ 1,5 mil", 1.5, 1500),
        (r"([\d,]+) mil", "R$ 1,5 mil", 1500, 1.5),
        (r"(\d+),\d\d", "40,99", 40.99, 40),
    ],
)
def test_extract_does_not_cut_an_amount_by_accident(pattern, output, wrong, right):
    grader = number(extract=pattern)
    assert (status(grader, output, wrong), status(grader, output, right)) == ("failed", "passed")

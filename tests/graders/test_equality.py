import dataclasses
import enum
import re
from collections import namedtuple

import pytest

from bancada.errors import InputError
from bancada.graders import exact, label
from tests.graders.helpers import grade, status


class Kind(enum.Enum):
    BILL = "fatura"


@dataclasses.dataclass
class Answer:
    categoria: str


@pytest.mark.parametrize(
    ("expected", "output"),
    [
        ("fatura", " fatura\n"),
        ("não", "na\u0303o"),
        ("fatura", Kind.BILL),
        ("25", 25),
        (25, "25"),
        (25, 25.0),
        ("0.50", 0.5),
        ("True", True),
        ({"a": [1, "x"]}, '{"a": [1, "x"]}'),
        ('{"b": 2, "a": 1}', {"a": 1, "b": 2}),
        ({"categoria": "fatura"}, Answer("fatura")),
        ("", ""),
    ],
)
def test_exact_passes_the_same_value(expected, output):
    assert status(exact(), output, expected) == "passed"


@pytest.mark.parametrize(
    ("expected", "output"),
    [
        ("25", "125"),
        ("fatura", "Fatura"),
        ("fatura", "fatura."),
        ("fatura", "não é fatura"),
        ("0123", 123),
        ("1.000", 1),
        (1, True),
        ([1], [True]),
        ("null", None),
        ("", None),
        ({"a": 1}, {"a": 1, "b": 2}),
        ([1, 2], [2, 1]),
    ],
)
def test_exact_forgives_nothing_more(expected, output):
    assert status(exact(), output, expected) == "failed"


@pytest.mark.parametrize(
    "output", ["FATURA", "Fatura.", '"fatura"', "**Fatura**.", "“fatura.”", "`fatura`", "*'fatura'*"]
)
def test_label_ignores_case_wrapping_and_a_full_stop(output):
    assert grade(label(), output, "Fatura").labels == ("fatura", "fatura")
    assert status(label(), output, "Fatura") == "passed"


@pytest.mark.parametrize("output", ["não é fatura", "faturas", "fatura?", "fatura...", "fátura", "", None, '"fatura'])
def test_label_fails_anything_else(output):
    assert status(label(), output, "fatura") == "failed"


def test_a_wrong_label_is_kept_for_the_confusion_summary():
    graded = grade(label(), "Pedido.", "fatura")
    assert (graded.labels, graded.reason) == (("fatura", "pedido"), "expected fatura, got Pedido.")


@pytest.mark.parametrize(
    "output",
    [
        {"r": [{"categoria": "fatura"}]},
        {"r": [Answer("fatura")]},
        namedtuple("Reply", "r")([Answer("fatura")]),
        '{"r": [{"categoria": "fatura"}]}',
        'Aqui está:\n```json\n{"r": [{"categoria": "fatura"}]}\n```',
        {"r.0.categoria": "fatura"},
    ],
)
def test_field_reaches_into_mappings_objects_and_json_text(output):
    assert status(label(field="r.0.categoria"), output, "fatura") == "passed"


def test_a_missing_field_fails_and_names_those_that_are_there():
    graded = grade(label(field="categoria"), {"category": "fatura"}, "fatura")
    assert (graded.status, graded.reason) == ("failed", 'no field "categoria"; it has category')


def test_field_also_picks_from_an_expected_object():
    assert status(label(field="categoria"), Answer("fatura"), {"categoria": "Fatura", "total": 3}) == "passed"


def test_extract_uses_the_last_match_and_fails_without_one():
    grader = exact(extract=r"answer is (\w+)")
    assert status(grader, "The answer is A. No, the answer is B.", "B") == "passed"
    assert status(grader, "The answer is A. No, the answer is B.", "A") == "failed"
    assert grade(grader, "B", "B").reason == "extract found nothing in B"


def test_extract_may_be_a_function():
    assert status(exact(extract=lambda text: text.split()[-1]), "é B", "B") == "passed"
    assert status(exact(extract=re.compile(r"= (\d)").search), "x = 2", "2") == "passed"
    assert status(exact(extract=lambda text: None), "B", "B") == "failed"
    assert status(exact(extract=lambda text: 1 / 0), "B", "B") == "unscored"


@pytest.mark.parametrize("expected", [["fatura", "boleto"], '["fatura", "boleto"]', "boleto"])
def test_any_of_accepts_each_listed_answer(expected):
    assert status(label(any_of=True), "Boleto", expected) == "passed"
    assert status(label(any_of=True), "pedido", expected) == "failed"


def test_a_list_without_any_of_is_refused_before_any_call():
    with pytest.raises(InputError, match=r"cases.csv, line 2: label: .* add any_of=True"):
        grade(label(), "fatura", ["fatura", "boleto"])
    with pytest.raises(InputError, match="accepted answers is empty"):
        grade(label(any_of=True), "fatura", [])


def test_a_bad_pattern_is_refused():
    with pytest.raises(InputError, match="not a valid regular expression"):
        label(extract="(")


def test_the_reason_shows_where_long_texts_part():
    reason = grade(exact(), "a" * 500 + " azul", "a" * 500 + " verde").reason
    assert "verde" in reason
    assert "azul" in reason
    assert len(reason) < 80


@pytest.mark.parametrize("grader", [exact(), label()])
def test_a_boolean_saved_by_excel_in_portuguese_is_that_boolean(grader):
    assert status(grader, True, "VERDADEIRO") == status(grader, False, "FALSO") == "passed"
    assert status(grader, False, "VERDADEIRO") == status(grader, "true", "VERDADEIRO") == "failed"


def test_a_difference_that_no_one_can_see_is_spelt_out():
    assert grade(label(), "segunda via", "segunda\u00a0via").reason == r"expected segunda\xa0via, got segunda via"
    assert grade(exact(), "a\nb", "a\r\nb").reason == r"expected a\r\nb, got a\nb"

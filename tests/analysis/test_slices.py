import pytest
from msgspec import structs

from bancada import Case
from bancada.analysis.slices import cell_values
from bancada.analysis.summary import summarise_run
from tests.analysis.counted import finish, given


@pytest.mark.parametrize(
    ("cell", "values"),
    [
        (" pt ", ["pt"]),
        (["a", "b", "a", None], ["a", "b"]),
        ('["a", "b"]', ["a", "b"]),
        ("['a', 'b']", ["a", "b"]),
        ("[draft] a, b", ["[draft] a, b"]),
        (0, ["0"]),
        (False, ["false"]),
        ("", ["(none)"]),
        ([], ["(none)"]),
        ("[" * 10_000, ["[" * 10_000]),
    ],
    ids=range(10),
)
def test_a_cell_counts_under_each_of_its_items(cell, values):
    assert cell_values(Case("q", extra={"Tags": cell}), "tags") == values


def test_slices_are_rates_worst_first_and_never_gate():
    tags = [["PIX", "card"], "pix ", "card", "card", None]
    gate_input = given([None] * 5, [(0, 5)] * 2 + [(5, 5)] * 3)
    gate_input.run = structs.replace(gate_input.run, by=("tags",))
    result = finish(gate_input, lambda position, _: [position > 1])
    report = summarise_run(result, lambda _: None, cases=(Case("q", extra={"tags": cell}) for cell in tags))
    rates = [(value, rate.passed, rate.cases, rate.delta) for value, rate in report.slices["tags"].items()]
    assert (report.verdict, rates) == ("pass", [("pix", 0, 2, 0), ("card", 2, 3, 0), ("(none)", 1, 1, 0)])

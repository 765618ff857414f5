import uuid

import pytest

from bancada import BancadaError, Case, Eval
from bancada.config.plan import prepare


def outputs(system, cases, **settings):
    eval = Eval("t", cases=cases, system=system, graders=[lambda output: True], **settings)
    return [trial["output"] for case in eval.run().to_dict()["cases"] for trial in case["trials"]]


def test_columns_fill_the_parameters_that_have_no_default(project):
    project.write("cases.csv", "input,expected,Plan,tone,state\nhi,x,gold,rude,SP\nbye,y,,rude,RJ\n")

    def system(text, plan, /, tone="kind", *more, state, session=None, **others):
        return [text, plan, tone, state, session, more, others]

    assert outputs(system, project.root / "cases.csv") == [
        ["hi", "gold", "kind", "SP", None, [], {}],
        ["bye", None, "kind", "RJ", None, [], {}],
    ]


def test_no_two_trials_have_one_session_even_if_the_system_seeds_random():
    def system(text, session):
        __import__("random").seed(0)
        return session

    assert len({uuid.UUID(each) for each in outputs(system, [Case("a"), Case("b")], repeats=3)}) == 6


def test_a_column_that_the_system_reads_is_part_of_the_case():
    def hashes(system, **settings):
        evals = [Eval("t", cases=[Case("a", "a", extra={"plan": plan})], system=system, **settings) for plan in "xy"]
        return len({prepare(eval).keys[0].hash for eval in evals})

    assert (hashes(lambda text: text), hashes(lambda text, plan: text), hashes(str, state=dict)) == (1, 2, 2)


@pytest.mark.parametrize(
    ("system", "said"),
    [
        (lambda text, pan: text, 'no column fills it.*Did you mean "plan"'),
        (lambda text, expected: expected, "never reaches a system"),
        (lambda: "", "as its first argument"),
    ],
)
def test_a_parameter_that_nothing_fills_is_refused(system, said):
    with pytest.raises(BancadaError, match=said):
        outputs(system, [Case("a", "a", id="a", extra={"plan": "gold"}), Case("b", "b", id="b")])


def test_the_expected_value_cannot_be_had_under_its_columns_own_name(project):
    project.write("cases.csv", "pergunta;gabarito\noi;x\n")
    with pytest.raises(BancadaError, match="no column fills it"):
        outputs(lambda text, gabarito: gabarito, project.root / "cases.csv")

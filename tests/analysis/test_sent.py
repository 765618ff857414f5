"""What a baseline keeps of the prompts that were sent, and what a later run shows of a change to them."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bancada.analysis.calls import CallTally
from bancada.analysis.sent import UNKNOWN, without_case_text
from bancada.analysis.sent_changes import comparable
from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.records.trials import Trial
from bancada.values import digest

TRIAGE = "You route tickets.\nAnswer with one word."
BILLING = "You are the billing specialist.\nRefunds take five days."
SHIPPING = "You are the shipping specialist.\nParcels leave every morning."
EDITED = BILLING.replace("five", "ten")
CUSTOMERS = ["Ana Souza", "Ana Souza", "Rui Costa Lima", "Rui Costa Lima", "Bia", "Caio Melo"]


def observed(cases, order=None):
    """Each case is the list of its calls: a system prompt, or the fields of a `Call`."""
    tally = CallTally()
    for position in order or range(len(cases)):
        fields = [{"instructions": sent} if isinstance(sent, str) else sent for sent in cases[position]]
        calls = tuple(Call(**{"provider": "p", "model": "m", **given}) for given in fields)
        tally.add(Trial(position, "first", 0, "passed", calls=calls))
    return tally.observed()


def prompts(cases):
    return [text for name, text in observed(cases).items() if name.startswith("system prompt ")]


def team(billing=BILLING):
    return [[TRIAGE, billing]] * 3 + [[TRIAGE, SHIPPING]] * 2 + [[TRIAGE], []]


def test_one_prompt_is_kept_as_it_always_was_whatever_else_a_case_calls():
    embedding = {"model": "e", "generates": False}
    assert observed([[TRIAGE], [embedding, TRIAGE], [], [embedding]]) == {"model": "m", "system prompt": TRIAGE}


def test_a_change_to_a_specialist_is_shown_under_its_name():
    assert prompts(team()) == [TRIAGE, BILLING, SHIPPING]
    assert comparable(observed(team()), observed(team(EDITED)), same_cases=True) == {
        'system prompt "You are the billing specialist. Refunds…"': (BILLING, EDITED)
    }


def test_specialists_with_one_preamble_are_told_apart_by_their_tools():
    def agent(prompt, *tools):
        return {"instructions": f"You work for a shop.\n{prompt}", "tools": [{"name": name} for name in tools]}

    def run(*tools):
        return observed([[agent(BILLING, "find", *tools)]] * 2 + [[agent(SHIPPING, "find", "track")]] * 2)

    assert f"You work for a shop.\n{BILLING}" in run().values()
    assert list(comparable(run("refund"), run("refund", "cancel"), same_cases=True)) == ["tools (find, refund, cancel)"]


@pytest.mark.parametrize(
    "template",
    [
        "Be brief.\nCustomer: {}\nNever offer a discount.",
        "{}\nBe brief.",
        "Customer: {}",
        "You are talking to {} and you never offer a discount.",
        "Name: {}\nBe brief.\nAlways greet {} by name.",
    ],
)
def test_what_differs_by_customer_is_cut_and_a_change_to_the_rest_is_shown(template):
    def cases(text):
        return [[text.replace("{}", name)] for name in CUSTOMERS]

    kept = template.replace("{}", "[…]")
    assert prompts(cases(template)) == [kept]
    before, after = observed(cases(template)), observed(cases(f"Speak Portuguese.\n{template}"))
    assert comparable(before, after, same_cases=True) == {"system prompt": (kept, f"Speak Portuguese.\n{kept}")}
    for some in (slice(0, 2), slice(2, 6), slice(0, 1)):
        assert comparable(before, observed(cases(template)[some]), same_cases=False) == {}


def test_a_customers_line_stays_out_of_a_prompt_that_only_that_customer_reached():
    cases = [[f"{TRIAGE}\nCustomer: {name}"] for name in CUSTOMERS]
    for case in cases[:2]:
        case.append(f"{BILLING}\nCustomer: Ana Souza")
    assert prompts(cases) == [f"{TRIAGE}\nCustomer: […]", f"{BILLING}\n[…]"]


def test_a_surname_that_every_customer_has_is_cut_with_the_rest_of_the_name():
    cases = [[f"You are helping Dona {name} da Silva. Never lie."] for name in ("Ana", "Bia")]
    assert prompts(cases) == ["You are helping […] Never lie."]


def test_a_prompt_that_is_all_the_customers_is_not_kept_because_two_cases_share_it():
    notes = ["owes 300 since May", "owes 300 since May", "moved to Recife", "allergic to nuts", "two children"]
    assert prompts([[note] for note in notes]) == []


def test_a_line_that_repeats_its_cases_own_words_is_committed_as_a_hash_and_still_compares():
    def run(billing):
        return observed([[TRIAGE, f"{billing}\nAbout Ana Souza."]] * 2 + [[TRIAGE]])

    cases = [Case("a", extra={"who": "Ana Souza"}), Case("b", extra={"who": "Ana Souza"}), Case("c")]
    committed = without_case_text(run(BILLING), cases)
    assert "Ana" not in str(committed)
    assert comparable(committed, run(BILLING), same_cases=True) == {}
    [(old, new)] = comparable(committed, run(EDITED), same_cases=True).values()
    assert old.replace("five", "ten") == new


def test_a_specialist_that_one_run_did_not_reach_is_a_change_only_in_a_new_version():
    before, after = observed(team()), observed([[TRIAGE, BILLING]] * 3 + [[TRIAGE]] * 3)
    assert comparable(before, after, same_cases=True) == {}
    assert list(comparable(before, after, same_cases=True, same_version=False).values()) == [(SHIPPING, "")]


def test_a_baseline_of_format_1_shows_what_changed_and_nothing_else():
    def changes(old, cases):
        return list(comparable({"model": "m", "system prompt": old}, observed(cases), same_cases=True).values())

    assert changes(TRIAGE, team()) == []
    assert changes(TRIAGE + " Now.", team()) == [(TRIAGE + " Now.", TRIAGE)]
    joined = f"{BILLING}\n\n{TRIAGE}"
    assert changes(joined, [[TRIAGE, BILLING]] * 2) == []
    assert changes(joined, [[TRIAGE, EDITED]] * 2) == [(BILLING, EDITED)]
    texts = [f"{TRIAGE}\nCustomer: {name}" for name in CUSTOMERS]
    hashed = f"(differs by case; hash {digest(sorted({digest(text) for text in texts}))})"
    assert changes(hashed, [[text] for text in texts]) == []
    assert len(changes(hashed, [[f"{text} Be kind."] for text in texts])) == 1


def test_a_hash_that_new_cases_outdated_says_nothing_and_the_prompts_still_compare():
    before = observed(team()) | {"system prompt": UNKNOWN}
    assert comparable(before, observed(team()), same_cases=True) == {}
    assert list(comparable(before, observed(team(EDITED)), same_cases=True).values()) == [(BILLING, EDITED)]


def test_a_large_run_gives_the_same_texts_in_any_order():
    cases = [[f"{TRIAGE}\nOrder: {n}", *([BILLING] if n % 10 == 0 else [])] for n in range(1000)]
    assert observed(cases) == observed(cases, random.Random(1).sample(range(1000), 1000))
    assert prompts(cases) == [f"{TRIAGE}\nOrder: […]", BILLING]


@given(st.lists(st.lists(st.sampled_from(["a", "b:", "c d", " ", "\n", "§"]), max_size=8).map("".join), max_size=6))
def test_a_word_that_only_one_case_sent_is_never_kept(texts):
    cases = [[text.replace("§", f"secret{number}")] for number, text in enumerate(texts)]
    assert "secret" not in str(observed(cases))
    assert comparable(observed(cases), observed(cases), same_cases=True, same_version=False) == {}

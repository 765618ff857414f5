import json

import pytest

from bancada import BancadaError
from tests.scripted import Scripted, cases_in, eval_of


@pytest.fixture
def approved(tmp_path):
    system = Scripted()
    eval = eval_of(tmp_path, cases_in(b=2, a=2), system)
    eval.approve()
    return eval, system.script(), tmp_path / "t.baseline.jsonl"


def test_the_file_is_a_header_and_a_short_line_for_each_case(approved):
    header, *lines = map(json.loads, approved[2].read_text().splitlines())
    assert (header["format"], header["eval"], "cases" in header) == (2, "t", False)
    assert lines == sorted(lines, key=lambda line: line["hash"])
    assert {line.pop("id"): list(line.items())[1:] for line in lines} == {
        name: [("passed", 5), ("trials", 5)] for name in ("a0", "a1", "b0", "b1")
    }


def test_the_file_holds_no_case_text(tmp_path):
    from bancada.graders import label

    eval_of(tmp_path, [("Maria pediu", "reembolso")], lambda text: "Reembolso.", graders=[label()]).approve()
    text = (tmp_path / "t.baseline.jsonl").read_text().lower()
    assert ("maria" in text, "reembolso" in text) == (False, False)


def test_a_checkout_with_windows_line_endings_reads_the_same(approved):
    eval, _, path = approved
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert eval.run().to_dict()["comparison"]["paired"] == 4


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda text: text.replace('"format": 2', '"format": 3'), "newer Bancada"),
        (lambda text: text[:-20], "line 5: the baseline is damaged"),
        (lambda text: text.splitlines()[0], "holds no cases"),
        (lambda text: text.replace('"format": 2', '"format": 1, "cases": 5'), "holds 4 of 5 cases"),
        (lambda text: text.replace('"passed": 5', '"passed": 6'), "impossible"),
        (lambda text: text.replace('"eval": "t"', '"eval": "other"'), 'the baseline of "other"'),
        (lambda text: "", "damaged"),
        (lambda text: "[]", "damaged"),
    ],
)
def test_a_spoilt_file_is_refused_before_any_call_and_left_alone(approved, spoil, said):
    eval, system, path = approved
    path.write_text(spoilt := spoil(path.read_text()))
    for action in (eval.run, eval.approve):
        with pytest.raises(BancadaError, match=said) as caught:
            action()
        assert caught.value.exit_code == 2
    assert (path.read_text(), system.calls) == (spoilt, {})


def test_a_first_format_file_that_two_branches_added_to_holds_every_case(approved):
    eval, system, path = approved
    path.write_text(path.read_text().replace('"format": 2', '"format": 1, "cases": 3'))
    system.script(b1="bad")
    assert eval.run().to_dict()["comparison"]["broken"] == ["b1"]


def test_of_a_repeated_line_the_counts_that_ask_for_more_hold(approved):
    eval, system, path = approved
    [line] = [line for line in path.read_text().splitlines() if '"b1"' in line]
    path.write_text(path.read_text() + line.replace('"passed": 5', '"passed": 0'))
    system.script(b1="bad")
    assert eval.run().verdict == "fail"

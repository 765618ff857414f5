from pathlib import Path

import pytest

from bancada.cases.source import CaseFile
from bancada.curation.labelling import append_label, dismiss_case, set_expected
from bancada.errors import InputError
from tests.curation.waiting import waiting_cases


def test_waiting_cases_are_labelled_dismissed_and_corrected_in_any_format(bancada, project, load, any_format):
    project.jsonl("log.ndjson", [{"input": text, "output": "x"} for text in ("a", "b", "c")])
    bancada("cases", "import", "log.ndjson", "--out", any_format)
    file, here = CaseFile(any_format), Path.cwd()
    a, b, c = waiting_cases(file, here)
    set_expected(file, here, a.id, "fale com ana@exemplo.com", category="contato")
    dismiss_case(file, here, b.id)
    assert waiting_cases(file, here) == [c]
    assert [(k.id, k.expected, k.category) for k in load(any_format)] == [(a.id, "fale com [EMAIL_1]", "contato")]
    assert set_expected(file, here, a.id, {"total": "7,90"}).expected == {"total": "7,90"}
    with pytest.raises(InputError, match="not waiting"):
        dismiss_case(file, here, a.id)
    with pytest.raises(InputError, match="has no case"):
        set_expected(file, here, b.id, "x")


def test_a_value_that_the_input_holds_in_the_clear_is_not_masked_out_of_reach(project):
    project.write("c.csv", "id,input,expected\n1,sou ana@exemplo.com,x\n")
    saved = set_expected(CaseFile("c.csv"), project.root, "1", "ana@exemplo.com, bia@exemplo.com")
    assert saved.expected == "ana@exemplo.com, [EMAIL_1]"


def test_a_verdict_is_appended_masked_and_the_same_output_gives_the_same_row(load, any_format):
    for human in ("pass", "fail"):
        append_label(
            Path(any_format),
            input="a@b.com",
            output="Olá a@b.com",
            context=["c@d.com"],
            human=human,
            extra={"n": "a@b.com"},
        )
    first, second = load(any_format)
    assert first.input == second.input == "[EMAIL_1]"
    assert second.extra == {"n": "[EMAIL_1]", "output": "Olá [EMAIL_1]", "context": ["[EMAIL_2]"], "human": "fail"}

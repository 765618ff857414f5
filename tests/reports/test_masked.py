import json
import re
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import asdict, replace

from bancada import Case, Gate, Grade, Output
from bancada.analysis.report import Notice, Report
from bancada.graders import exact, fields, label
from bancada.graders.wording import brief, differs
from bancada.messages import render, say
from bancada.privacy.masking import Masker
from bancada.privacy.partial_matches import PartialMatches
from bancada.privacy.record_texts import without_secrets
from bancada.records.calls import Call, ToolCall
from bancada.records.grades import GradeRecord
from bancada.records.marks import Safe
from bancada.records.steps import Step
from bancada.records.trials import Trial
from bancada.reports.files import publish
from bancada.reports.masked import masked
from tests.reports.ci_helpers import ENDINGS, bad, good, run_result, written

CPF, OTHER_CPF = "529.982.247-25", "529.982.248-06"
EMAIL = "Joana.Prado@clientela.com.br"
KEY = "AKIAQWERTYUIOPASDFGH"
CARD = "4111 1111 1111 1111"
PIECES = r"529\.?9|982|247-|248-|joana|prado|clientela|akiaq|asdfgh|4111 |111 1111"


def everything(*run_results):
    """Every format, less the ids and figures that may hold any digits."""
    text = "\n".join(written(ending, *run_results) for ending in ENDINGS if ending != "html")
    return re.sub(r"\b[0-9a-f]{6,64}\b(?![-.]\d)|(?<![\d.])\d\.\d+(?:e-\d+)?", "", text)


def leaks(*run_results):
    text = everything(*run_results)
    return [text[max(0, match.start() - 30) : match.end() + 30] for match in re.finditer(PIECES, text, re.I)]


def report(result):
    return json.loads(written("json", result))


def test_personal_data_is_masked_wherever_a_case_can_put_it():
    Path(f"nota {CPF}.txt").write_text("x")

    def system(text):
        if isinstance(text, Path) or "erro" in text:
            raise ValueError(f"no customer {CPF} or {KEY}")
        return Output({EMAIL: text, "cpf": 52998224725}, context=[f"cartão {CARD}"])

    cases = [
        Case(f"sou {EMAIL}", {EMAIL: CPF}, id=CPF, category=EMAIL, critical=True),
        Case("erro", {"a": 1}, id=f"de {EMAIL}", category=EMAIL),
        Case(None, {"a": 1}, file=Path(f"nota {CPF}.txt")),
    ]
    result = run_result(cases, system, graders=[fields()], gate=Gate(categories={EMAIL: 0.9}))
    assert CARD in written("json", result, unmasked=True)
    assert leaks(result) == []
    assert not re.search(r"529\.982|Joana", written("html", result))
    found = report(result)
    assert found["cases"][0]["id"] == "[CPF_1]"
    assert found["cases"][0]["expected"] == {"[EMAIL_1]": "[CPF_1]"}
    assert found["cases"][2]["file"] == "nota [CPF_1].txt"
    assert set(found["failed"]) == {case["id"] for case in found["cases"]}
    assert "<code>de [EMAIL_1]</code>" in written("md", result)


def test_model_calls_are_masked():
    call = Call(
        provider="openai",
        model="gpt-4o-2024-08-06",
        instructions=f"O cliente é {EMAIL}",
        messages=[{"role": "user", "content": [{"type": "text", "text": f"{CPF} e {EMAIL[:14]}..."}]}],
        params={"user": EMAIL},
        text=f"cartão {CARD}",
        tool_calls=[ToolCall("buscar", {"cpf": CPF})],
        error=f"refused {KEY}",
    )
    plain = run_result(bad(1))

    def with_calls(ids):
        for result in plain.results(ids):
            yield replace(result, trials=[replace(result.trials[0], calls=(call,), judge_calls=(call,))])

    result = replace(plain, results=with_calls, report=replace(plain.report, observed={"instructions": EMAIL}))
    assert leaks(result) == []
    assert report(result)["cases"][0]["trials"][0]["calls"][0]["model"] == "gpt-4o-2024-08-06"


@pytest.mark.parametrize("value", [CPF, EMAIL, KEY, CARD])
def test_a_value_that_a_reason_cut_at_any_place_is_masked(value):
    texts = [f"{'x' * pad} {value} {'y' * 70}" for pad in range(30, 82)]
    cases = [Case(text, text[:-1] + "z" if n % 2 else "outro") for n, text in enumerate(texts)]
    cases += [Case(f"{'x' * 50} {value} {'y' * n}a", f"{'x' * 50} {value} {'y' * n}b") for n in range(15)]
    result = run_result(cases, graders=[label(), exact()])
    assert f" {value[:7]}…".lower() in written("json", result, unmasked=True).lower()
    assert leaks(result) == []


def test_a_value_that_a_grader_or_an_error_cut_with_no_mark_is_masked():
    def start(output):
        return Grade(False, reason=f"starts with {output[:15]!r} and ends with {output[-13:]}")

    def crash(text):
        raise ValueError(f"{'x' * 275} {text}")

    assert leaks(run_result([Case(f"CPF {CPF} de {EMAIL}", "a")], graders=[start])) == []
    crashed = run_result([Case(CPF, "a")], crash, name="crashing")
    assert any(reason.message.endswith("529.982.247-.") for reason in crashed.report.reasons)
    assert leaks(crashed) == []


def test_a_value_cut_by_the_stores_limit_is_masked(monkeypatch):
    monkeypatch.setattr("bancada.engine.trial.MAX_STORED_CHARACTERS", 300)
    result = run_result([Case("a", "b")], lambda _: f"{'x ' * 143}{CARD}")
    assert "4111 1111 1111" in written("json", result, unmasked=True)
    assert leaks(result) == []


def test_a_value_that_a_diff_split_or_shortened_is_masked():
    run_result(good(2), version=f"Exemplo: {CPF}.\n{EMAIL} {'x' * 40} antes {'y' * 48} {CARD} {'z' * 90}")
    result = run_result(
        good(2), version=f"Exemplo: {OTHER_CPF}.\n{EMAIL} {'x' * 40} depois {'y' * 48} {CARD} {'z' * 90}"
    )
    assert leaks(result) == []
    comparison = report(result)["comparison"]
    assert "\n-Exemplo: [CPF_1].\n" in comparison["version_diff"]
    assert ["added", "depois"] in comparison["changes"][0]["pieces"]


def test_removed_cases_ids_are_masked():
    run_result([*good(3), Case("a", "b", id=EMAIL)])
    result = run_result(good(3))
    assert leaks(result) == []
    assert report(result)["comparison"]["removed"] == ["[EMAIL_1]"]


def test_a_value_is_masked_before_the_case_that_shows_it_to_be_personal():
    result = run_result([Case("é 33224455", "a"), Case("meu telefone 33224455", "a")])
    assert [case["input"] for case in report(result)["cases"]] == ["é [PHONE_1]", "meu telefone [PHONE_1]"]


def test_a_placeholder_that_the_cases_already_hold_is_not_given_to_another_value():
    result = run_result([Case(CPF, "a"), Case("[CPF_1]", "a")])
    assert [case["input"] for case in report(result)["cases"]] == ["[CPF_2]", "[CPF_1]"]


def test_ids_and_categories_that_mask_alike_stay_apart():
    cases = [Case("a", "b", id=CPF, category=CPF), Case("c", "c", id="52998224725", category="52998224725")]
    found = report(run_result(cases))
    assert len({case["id"] for case in found["cases"]}) == 2
    assert [rate["rate"] for rate in found["categories"].values()] == [0, 1]


def test_the_projects_named_columns_are_masked_whatever_their_role():
    Path("pyproject.toml").write_text('[tool.bancada.mask]\ncolumns = ["cliente", "pergunta"]')
    Path("cases.csv").write_text("pergunta,expected,cliente\nRua das Flores,a,Zuleica Nogueira\n")
    text = everything(run_result("cases.csv", lambda text: f"Olá, Zuleica Nogueira, da {text}"))
    assert "Olá, [CLIENTE_1], da [PERGUNTA_1]" in text
    assert not re.search("Zuleica|Flores", text)


def test_run_ids_versions_and_figures_survive_a_greedy_pattern():
    Path("pyproject.toml").write_text("[tool.bancada.mask]\npatterns = {numero = '[0-9a-f]{6,}'}")
    cases = [Case("contrato 123456", "a"), Case("b", "b")]
    run_result(cases)
    result = run_result(cases)
    hidden, whole = report(result), json.loads(written("json", result, unmasked=True))
    assert re.fullmatch(r"contrato \[NUMERO_\d\]", hidden["cases"][0]["input"])
    assert (hidden.pop("masked"), whole.pop("masked")) == (True, False)
    del hidden["cases"], whole["cases"]
    assert hidden == whole


def test_a_named_column_that_holds_a_figure_leaves_the_verdicts_figures_alone():
    Path("pyproject.toml").write_text('[tool.bancada.mask]\ncolumns = ["saldo"]')
    Path("cases.csv").write_text("id,input,expected,category,saldo\n1,a,b,conta,100\n")
    found = report(run_result("cases.csv", gate=Gate(each_category=1), confirm=False))
    assert found["reasons"][0]["message"] == "conta passed 0/1 (0%), under the floor of 100%."


def test_order_numbers_amounts_and_labels_stay_beside_personal_data():
    text = "pedido 4521 de R$ 1.234,56 em 01/03/2026"
    result = run_result([Case(f"{text} para fatura@empresa.com", "pedido")], lambda _: "fatura", graders=[label()])
    (case,) = report(result)["cases"]
    assert case["input"] == f"{text} para [EMAIL_1]"
    assert case["trials"][0]["grades"][0]["reason"] == "expected pedido, got fatura"


@pytest.mark.parametrize("unmasked", [False, True])
def test_the_step_summary_is_masked_unless_asked(monkeypatch, unmasked):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary")
    publish([run_result([Case(CPF, "a")])], [], unmasked=unmasked)
    text = Path("summary").read_text()
    assert (CPF in text, "Some may be missed" in text) == (unmasked, not unmasked)


def test_a_piece_from_the_middle_of_a_long_value_is_found():
    key = "sk-" + "".join(f"{n:02}Ab" for n in range(40))
    reason = str(differs(key, key[:70] + "!" + key[71:]))
    assert reason[slice(*PartialMatches([key]).within(reason)[0][:2])] == key[55:113]
    assert PartialMatches([key, CPF]).within(brief("nothing of the sort " * 9)) == []


def with_trial(result, change):
    """The result with each first trial changed."""

    def results(ids):
        for each in result.results(ids):
            yield replace(each, trials=[change(each.trials[0])])

    return replace(result, results=results)


def masked_case(result):
    return next(masked([result], Path.cwd())[0][0].results(None))


class LaterTrial(Trial, frozen=True):
    remark: str = ""
    remarks: dict[str, list[tuple[int, str]]] | None = None
    receipt: Safe = ""


class LaterReport(Report, frozen=True, kw_only=True):
    remark: str = ""


def test_a_text_field_that_is_added_to_a_record_is_masked_in_every_format(monkeypatch):
    plain = run_result(bad(1))
    added = {"remark": f"CPF {CPF}", "remarks": {EMAIL: [(1, CARD)]}, "receipt": "11987654321"}
    result = with_trial(plain, lambda trial: LaterTrial(**asdict(trial), **added))
    result = replace(result, report=LaterReport(**asdict(plain.report), remark=f"de {EMAIL}"))
    given = []

    def pieces(ending, run_results, *_):
        """A format that shows every field that it is given."""
        (shared,) = run_results
        given.append(ending)
        yield msgspec.json.encode([shared.report, list(shared.results(None))])

    assert leaks(result) == []
    monkeypatch.setattr("bancada.reports.files._pieces", pieces)
    for ending in ENDINGS:
        shown, (case,) = json.loads(written(ending, result))
        trial = case["trials"][0]
        assert (shown["remark"], trial["remark"]) == ("de [EMAIL_1]", "CPF [CPF_1]")
        assert (trial["remarks"], trial["receipt"]) == ({"[EMAIL_1]": [[1, "[CARD_1]"]]}, "11987654321")
        Path(f"report.{ending}").unlink()
    assert len(given) == len(ENDINGS)


def test_steps_parameters_own_graders_and_extra_columns_are_masked():
    inner = {"code": "common.listed", "params": {"names": [EMAIL], "more": 52998224725}}
    said = say("privacy.with_notes", reason=f"{CPF[:9]}…", notes=[inner, say("common.listed", names=CARD, more=3)])
    plain = run_result([Case(CPF, "a", extra={"contato": EMAIL}, graders=[])])
    added = {
        "steps": (Step("tool", "buscar", {"cpf": 52998224725}, [{"id": EMAIL, "text": CARD}], error=KEY),),
        "aside_calls": (Call(provider="openai", model="m", text=EMAIL),),
        "teardown_error": CPF,
        "grades": (GradeRecord("exact", "failed", reason=str(said), said=said),),
    }
    result = with_trial(plain, lambda trial: replace(trial, **added))
    inner_results = result.results
    result = replace(
        result,
        results=lambda ids: (replace(r, case=replace(r.case, graders=[{"contains": CPF}])) for r in inner_results(ids)),
        report=replace(plain.report, warnings=[Notice.of("thin", said)]),
    )
    (hidden,), _ = masked([result], Path.cwd())
    (case,) = hidden.results(None)
    assert not re.search(PIECES, repr([case.case, *(getattr(case.trials[0], name) for name in added)]), re.I)
    portuguese = render(hidden.report.warnings[0].said, "pt")
    assert portuguese == "[CPF_1]… ([EMAIL_1] e mais [CPF_1], [CARD_1] e mais 3)"


def test_a_secret_of_the_environment_is_hidden_in_any_field(monkeypatch):
    secret = 'correct "horse" battery'
    step = Step("tool", "login", {"with": secret}, f"{secret[:12]}…")
    result = with_trial(run_result(bad(1)), lambda trial: replace(trial, steps=(step,)))
    monkeypatch.setenv("SHOP_TOKEN", secret)
    (hidden,) = masked_case(result).trials[0].steps
    assert (hidden.input, hidden.output) == ({"with": "[hidden]"}, "[API_KEY_1]…")
    assert without_secrets(step, [secret]).input == {"with": "[hidden]"}
    assert without_secrets(step, ["another secret"]) is step


def test_a_message_that_a_conversation_repeats_is_searched_once(monkeypatch):
    messages = [{"role": "user", "content": f"turn {n}: cliente{n}@loja.com.br"} for n in range(300)]
    calls = tuple(Call(provider="openai", model="m", messages=messages[: n + 1]) for n in range(0, 300, 5))
    result = with_trial(run_result(bad(1)), lambda trial: replace(trial, calls=calls))
    searched = []
    find = Masker.find
    monkeypatch.setattr(Masker, "find", lambda self, text, path="": searched.append(text) or find(self, text, path))
    assert masked_case(result).trials[0].calls[-1].messages[0]["content"] == "turn 0: [EMAIL_1]"
    assert 1 <= searched.count(messages[0]["content"]) <= 3


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("529.982.247-26", "got [CPF_2] ([CPF_2] is [CPF_1] with another last digit)"),
        ("529.982.247-2", "got [CPF_2] ([CPF_2] is [CPF_1] with 1 digit missing)"),
        ("52898224725", "got [CPF_2] ([CPF_2] is [CPF_1] with 1 digit changed)"),
        ("52998224725", "got [CPF_1] (the two [CPF_1] differ in punctuation or spaces)"),
    ],
)
def test_a_misread_number_is_masked_and_the_reason_says_how_it_differs(output, reason):
    result = run_result([Case("leia", CPF)], lambda _: output)
    assert leaks(result) == []
    assert masked_case(result).trials[0].grades[0].reason == f"expected [CPF_1], {reason}"


@pytest.mark.parametrize("misread", [52998224726, "5299822472", ["529.982.247-2"]])
def test_a_misread_number_inside_an_object_is_masked(misread):
    result = run_result([Case("leia", {"doc": CPF})], lambda _: {"doc": misread, "n": 4521}, graders=[fields()])
    assert leaks(result) == []
    assert masked_case(result).trials[0].output["n"] == 4521

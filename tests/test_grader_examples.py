"""The invoices, emails, rag, sql and benchmark examples, on a scripted hosted model."""

import base64
import csv
import io
import json
import re
import runpy
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from pypdf import PdfReader

from bancada import Eval
from bancada.config.loading import find_evals
from bancada.config.plan import prepare
from bancada.workflows.calibrate import Calibrator
from tests.conftest import REPOSITORY
from tests.loopback import Loopback

EXAMPLES = REPOSITORY / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a copy of an example's one eval and returns its JSON."""
    with Loopback() as server:
        server.use(monkeypatch)
        monkeypatch.setenv("BANCADA_MODEL", "anthropic/m")

        def run(example, script, path="."):
            shutil.copytree(EXAMPLES / example, tmp_path, dirs_exist_ok=True)
            server.script = script
            [found] = find_evals([path])
            return Eval.run(found).to_dict()

        yield run


def answers(path):
    with path.open(encoding="utf-8") as stream:
        return {row["pergunta"]: row["gabarito"] for row in csv.DictReader(stream, delimiter=";")}


def test_the_committed_invoices_are_what_the_generator_writes(tmp_path):
    runpy.run_path(str(EXAMPLES / "invoices/generate.py"))["generate"](tmp_path)
    made = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(made) == 51
    assert all(path.read_bytes() == (EXAMPLES / "invoices" / path.relative_to(tmp_path)).read_bytes() for path in made)


def test_the_committed_database_is_what_its_script_builds():
    with closing(sqlite3.connect(":memory:")) as built, closing(sqlite3.connect(EXAMPLES / "sql/loja.sqlite")) as kept:
        built.executescript((EXAMPLES / "sql/loja.sql").read_text(encoding="utf-8"))
        assert list(built.iterdump()) == list(kept.iterdump())


def test_invoices_fails_on_the_discounts_when_the_model_takes_the_gross_total(run, monkeypatch):
    def extractor(request):
        [source] = [part["source"] for part in request.messages[-1]["content"] if "source" in part]
        text = PdfReader(io.BytesIO(base64.b64decode(source["data"])), strict=True).pages[0].extract_text()
        line = "dos itens" if "duas casas" in request.system else "da nota"
        return json.dumps({"valor_total": re.search(rf"Valor total {line}: (\S+)", text)[1]})

    assert run("invoices", extractor)["overall"]["rate"] == 1
    monkeypatch.setenv("PROMPT", "friday")
    friday = run("invoices", extractor)
    assert (friday["verdict"], friday["comparison"]["broken"]) == ("fail", ["nf-0412", "nf-0433"])
    assert (friday["overall"]["rate"], friday["categories"]["desconto"]["rate"]) == (0.96, 0)


def emails_model(request):
    if "first_output" in request.user:
        warm_first = request.user.index("Sentimos") < request.user.index("<second_output")
        return json.dumps({"reason": "Acolhe.", "winner": "first" if warm_first else "second"})
    if "Rubric" in request.system:
        return json.dumps({"reason": "Cordial.", "verdict": "pass", "score": 3 if "Léo" in request.user else 4})
    name, opening = request.user.split()[1], "Sentimos muito. " * ("incômodo" in request.system)
    return f"Olá, {name}! {opening}" + ("Damos 10% de desconto." if name == "Ana" else "A multa é de 2%.")


def test_emails_vetoes_an_invented_discount_before_its_two_judges(run):
    ran = run("emails", emails_model)
    assert [case["id"] for case in ran["cases"] if not case["rate"]] == ["atraso-1", "troca-4"]
    assert [(ran["graders"][name]["passed"], ran["graders"][name]["scored"]) for name in ("resolve", "tom")] == [
        (11, 11),
        (10, 11),
    ]
    plan = prepare(*find_evals([]))
    for name, agreement in (("resolve", 0.5), ("tom", 0.7)):
        assert Calibrator(plan, Path("sample-labels.csv"), name, {"human": name}).calibrate().agreement == agreement


def test_emails_compares_its_two_prompts_pairwise(project, run, monkeypatch):
    before = run("emails", emails_model)["run"]
    monkeypatch.setenv("PROMPT", "acolhedor")
    run("emails", emails_model)
    ran = project.bancada("compare", before, "latest", "--judge", "melhor.md", "--judge-model", "anthropic/m", "--json")
    assert (ran.code, ran.json["pairwise"]["wins"], len(ran.json["pairwise"]["categories"])) == (0, 12, 3)


def test_rag_grades_its_refusals_by_their_own_rule(run):
    def model(request):
        if "claims" in request.system:
            return '{"claims": [{"claim": "It is so.", "supported": true}]}'
        documents, question = request.user.split("Question:")
        if "tandem" in question:
            return "I don't know, but it is probably 20 euros."
        return "I don't know." if "students" in question or "(none)" in documents else documents

    ran = run("rag", model)
    passed = {name: (rate["passed"], rate["cases"]) for name, rate in ran["graders"].items()}
    assert passed == {"found": (8, 8), "right": (8, 8), "faithful": (8, 8), "refuses": (3, 4)}
    assert [(reason["code"], reason["grader"]) for reason in ran["reasons"]] == [("grader_floor", "refuses")]


def test_sql_passes_the_right_queries(run):
    queries = answers(EXAMPLES / "sql/questions.csv")
    ran = run("sql", lambda request: f"```sql\n{queries[request.user]};\n```")
    assert (ran["verdict"], ran["overall"]["rate"]) == ("pass", 1)


def test_benchmark_runs_the_teams_eval_without_the_public_file_and_the_benchmark_with_it(project, run):
    known = answers(EXAMPLES / "benchmark/quotes.csv") | {"2 x 600?": "1,200", "1 + 1?": "3"}

    def solver(request):
        return f"Passo 1. Total: {known[request.user]}."

    assert run("benchmark", solver)["overall"]["rate"] == 1
    problems = [{"question": "2 x 600?", "answer": "2 * 600\n#### 1200"}, {"question": "1 + 1?", "answer": "#### 2"}]
    project.jsonl("gsm8k.jsonl", problems)
    public = run("benchmark", solver, "gsm8k_eval.py")
    assert (public["eval"], public["overall"]["rate"]) == ("gsm8k", 0.5)


def test_the_danfe_pdfs_reach_a_function_as_files(project, data):
    shutil.copytree(data / "danfe", project.root / "danfe")
    project.write(
        "danfe_eval.py",
        """
        import json
        from pathlib import Path
        from pypdf import PdfReader
        from bancada import CaseFile, Eval
        from bancada.graders import number

        ROWS = {Path(row["file"]).name: row for row in map(json.loads, open("danfe/expected.jsonl"))}

        def printed_total(file):
            text = "".join(page.extract_text() for page in PdfReader(file).pages)
            assert ROWS[file.name]["vNF_printed"] in text
            return ROWS[file.name]["vNF_printed"]

        cases = CaseFile("danfe/expected.jsonl", columns={"expected": "vNF"})
        danfe = Eval("danfe", cases=cases, system=printed_total, graders=[number()])
        """,
    )
    overall = project.bancada("run", "--json", "--no-confirm").json["overall"]
    assert (overall["cases"], overall["crashed"], overall["rate"]) == (12, 0, 1)

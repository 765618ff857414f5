"""The invoices, emails, sql and benchmark examples, on a scripted hosted model."""

import base64
import csv
import io
import json
import re
import runpy
import shutil
import sqlite3
from contextlib import closing

from pypdf import PdfReader

from tests.conftest import REPOSITORY
from tests.loopback import Loopback

EXAMPLES = REPOSITORY / "examples"


def run(project, example, script, *args, env=None):
    shutil.copytree(EXAMPLES / example, project.root, dirs_exist_ok=True)
    with Loopback(script) as server:
        return project.bancada(*args, "--json", env=server.env | {"BANCADA_MODEL": "anthropic/m"} | (env or {}))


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


def test_invoices_fails_on_the_discounts_when_the_model_takes_the_gross_total(project):
    def extractor(request):
        [source] = [part["source"] for part in request.messages[-1]["content"] if "source" in part]
        text = PdfReader(io.BytesIO(base64.b64decode(source["data"])), strict=True).pages[0].extract_text()
        line = "dos itens" if "duas casas" in request.system else "da nota"
        return json.dumps({"valor_total": re.search(rf"Valor total {line}: (\S+)", text)[1]})

    assert run(project, "invoices", extractor, "run").json["overall"]["rate"] == 1
    friday = run(project, "invoices", extractor, "run", env={"PROMPT": "friday"})
    assert (friday.code, friday.json["comparison"]["broken"]) == (1, ["nf-0412", "nf-0433"])
    assert {name: row["cases"] for name, row in friday.json["categories"].items()} == {
        "desconto": 2,
        "servico": 18,
        "produto": 30,
    }


def test_emails_vetoes_an_invented_discount_before_the_judge(project):
    def model(request):
        if "Rubric" in request.system:
            return '{"reason": "Cordial.", "verdict": "pass"}'
        name = request.user.split()[1]
        return f"Olá, {name}! " + ("Damos 10% de desconto." if name == "Ana" else "A multa é de 2%. Vamos resolver.")

    ran = run(project, "emails", model, "run")
    assert [case["id"] for case in ran.json["cases"] if not case["rate"]] == ["atraso-1"]
    assert ran.json["usage"]["judge_calls"] == 11
    assert run(project, "emails", model, "calibrate", "--labels", "sample-labels.csv").json["agreement"] == 0.5


def test_sql_passes_the_right_queries(project):
    queries = answers(EXAMPLES / "sql/questions.csv")
    ran = run(project, "sql", lambda request: f"```sql\n{queries[request.user]};\n```", "run")
    assert (ran.code, ran.json["overall"]["rate"]) == (0, 1)


def test_benchmark_runs_the_teams_eval_without_the_public_file_and_the_benchmark_with_it(project):
    known = answers(EXAMPLES / "benchmark/quotes.csv") | {"2 x 600?": "1,200", "1 + 1?": "3"}

    def solver(request):
        return f"Passo 1. Total: {known[request.user]}."

    assert run(project, "benchmark", solver, "run").json["overall"]["rate"] == 1
    problems = [{"question": "2 x 600?", "answer": "2 * 600\n#### 1200"}, {"question": "1 + 1?", "answer": "#### 2"}]
    project.jsonl("gsm8k.jsonl", problems)
    public = run(project, "benchmark", solver, "run", "gsm8k_eval.py")
    assert (public.code, public.json["overall"]["rate"]) == (0, 0.5)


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

import json
import os
import pty
import re
import subprocess
import sys

import pytest

from bancada.cli.output import print_lines
from bancada.reports.console import block, paint

APP = """
import pathlib, subprocess

def classify(text):
    with pathlib.Path("calls.log").open("a") as log:
        log.write("x")
    return text.split()[0]

def noisy(text):
    print("from Python")
    subprocess.run(["echo", "from a child"])
    return classify(text)
"""
FLAGS = ("--cases", "c.csv", "--system", "app:classify")


@pytest.fixture
def shop(project):
    project.write("app.py", APP)
    project.write(
        "c.csv",
        "id,pergunta,gabarito,categoria\nq1,sim 1,sim,desconto\nq2,sim 2,sim,desconto\n"
        "q3,sim 3,não,frete\nq4,sim 4,sim,frete\n",
    )
    project.called = (project.root / "calls.log").exists
    return project


def test_the_report_leads_with_the_worst_category_and_shows_only_failed_cases(shop):
    ran = shop.bancada("run", *FLAGS)
    assert ran.code == 0
    assert ran.out.index("frete") < ran.out.index("desconto") < ran.out.index("overall")
    assert "input = pergunta, expected = gabarito" in ran.out
    assert ("expected não, got sim" in ran.out, "q1" in ran.out, "\x1b" in ran.out) == (True, False, False)


def test_json_is_alone_on_standard_output_and_has_the_documented_shape(shop):
    ran = shop.bancada("run", "--cases", "c.csv", "--system", "app:noisy", "--json")
    assert ("from Python" in ran.err, "from a child" in ran.err, ran.out.count("\n")) == (True, True, 1)
    report = ran.json
    assert {
        "format",
        "eval",
        "run",
        "version",
        "verdict",
        "reasons",
        "warnings",
        "comparison",
        "usage",
    } <= report.keys()
    assert {"cases", "scored", "trials", "crashed", "unscored", "rate", "interval", "score"} <= report["overall"].keys()
    assert [(case["id"], case["rate"]) for case in report["cases"]] == [("q1", 1), ("q2", 1), ("q3", 0), ("q4", 1)]
    [trial] = report["cases"][2]["trials"]
    assert (trial["status"], trial["output"], trial["error"]) == ("failed", "sim", None)
    assert trial["grades"] == [{"grader": "exact", "status": "failed", "score": 0, "reason": "expected não, got sim"}]


def test_a_dry_run_counts_the_calls_and_leaves_no_trace(shop):
    ran = shop.bancada("run", *FLAGS, "--repeats", 3, "--dry-run")
    assert (ran.code, "12 calls" in ran.out, shop.called(), (shop.root / ".bancada").exists()) == (
        0,
        True,
        False,
        False,
    )


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ((*FLAGS, "--category", "descontos"), 'Did you mean "desconto"?'),
        ((*FLAGS, "--category", "desconto", "--category", "nada"), "nada"),
        ((*FLAGS, "--case", "q9"), 'No case has the id "q9"'),
        ((*FLAGS, "--baseline", "abc123"), 'no run "abc123"'),
        ((*FLAGS, "--baseline", "gone.jsonl"), "cannot read the baseline"),
        ((*FLAGS, "--column", "input"), "ROLE=NAME"),
        ((*FLAGS, "--timeout", "nan"), "not a number"),
        (("--cases", "c.csv"), "both --cases FILE and --system"),
        (("--cases", "d.csv", "--system", "app:classify"), "d.csv"),
        ((*FLAGS, "--model", "openai/cart\udce3o"), "not valid UTF-8"),
        (("c.csv",), "not an eval file"),
        ((), "bancada init"),
    ],
)
def test_bad_usage_exits_2_before_any_call(shop, args, said):
    ran = shop.bancada("run", *args)
    assert (ran.code, ran.out, shop.called()) == (2, "", False)
    assert said in ran.err


def test_one_broken_eval_file_stops_them_all_before_any_call(shop):
    shop.write("a_eval.yaml", "cases: c.csv\nsystem: app:classify\n")
    shop.write("b_eval.py", "raise RuntimeError('no database')\n")
    ran = shop.bancada("run")
    assert (ran.code, "b_eval.py" in ran.err, shop.called()) == (2, True, False)


def test_one_failing_eval_among_several_fails_the_command_and_a_benchmark_never_does(shop):
    failing = "cases: c.csv\nsystem: app:classify\ngate: {overall: 1}\n"
    shop.write("a_eval.yaml", failing)
    shop.write("b_eval.yaml", "cases: c.csv\nsystem: app:classify\n")
    ran = shop.bancada("run", "--json")
    assert (ran.code, [json.loads(line)["verdict"] for line in ran.out.splitlines()]) == (1, ["fail", "pass"])
    shop.write("a_eval.yaml", failing + "benchmark: true\n")
    assert shop.bancada("run", "a_eval.yaml", "b_eval.yaml").code == 0


def test_a_filtered_run_is_judged_on_what_ran_and_proves_nothing(shop):
    shop.write("a_eval.yaml", "cases: c.csv\nsystem: app:classify\ngate: {categories: {frete: 1}}\n")
    shop.bancada("run")
    report = shop.bancada("run", "--category", "Desconto", "--json").json
    assert (report["verdict"], report["complete"], report["overall"]["cases"], report["comparison"]["removed"]) == (
        "pass",
        False,
        2,
        [],
    )
    assert shop.bancada("check").code == 1


def test_time_outs_are_never_a_bare_hundred_percent_and_the_process_exits(project):
    project.write(
        "app.py",
        """
        import threading

        def f(text):
            if int(text) >= 6:
                threading.Thread(target=threading.Event().wait, daemon=False).start()
                threading.Event().wait()
            return "ok"
        """,
    )
    project.jsonl("c.jsonl", [{"input": str(n), "expected": "ok"} for n in range(10)])
    ran = project.bancada("run", "--cases", "c.jsonl", "--system", "app:f", "--timeout", 1.5, timeout=60)
    assert ran.code == 3
    assert "6 of 10 scored" in next(line for line in ran.out.splitlines() if "100%" in line)


HOSTILE = "[/fim] [bold]x \x1b[2J\x1b]0;t\x07 \x9b31m \u202e <script> | @ana =1+1 ##[error]\n::error::x"


def test_case_text_and_outputs_stay_text_in_the_terminal(project):
    project.write(
        "app.py", "def f(text):\n    if text.endswith('!'):\n        raise ValueError(text)\n    return text\n"
    )
    rows = [
        {"id": HOSTILE, "input": HOSTILE, "expected": "x", "category": HOSTILE},
        {"id": "b", "input": HOSTILE + "!", "expected": "x"},
    ]
    project.jsonl("c.jsonl", rows)
    printed = project.bancada("run", "--cases", "c.jsonl", "--system", "app:f").out
    printed += project.bancada("show", "latest", "b").out + project.bancada("show", "latest", HOSTILE).out
    assert "[/fim] [bold]x \\x1b[2J" in printed
    assert [mark for mark in ("\x1b", "\x07", "\x9b", "\u202e", "##[error]") if mark in printed] == []
    assert not any(line.lstrip().startswith("::") for line in printed.splitlines())


def test_json_keeps_the_text_and_gives_a_ci_runner_no_command(project):
    text = "##[error]x ###vso[task.complete] \\##["
    project.jsonl("c.jsonl", [{"id": text + end, "input": text, "expected": end} for end in "ab"])
    ran = project.bancada("run", "--cases", "c.jsonl", "--system", "builtins:str", "--json")
    audited = project.bancada("cases", "audit", "c.jsonl", "--json")
    assert ran.json["cases"][0]["input"] == text
    assert json.dumps(text + "a") in json.dumps(audited.json)
    assert not re.search(r"##(vso)?\[", ran.out + audited.out)


def test_a_line_that_is_folded_or_padded_before_a_command_is_not_one(capsys):
    lines = ["\u00a0 ::error::x", *block("Failed", ["a", "::error::x"]), paint(":", bold=True) + ":error::x", "a ::1"]
    print_lines(lines)
    assert capsys.readouterr().out.split() == [r":\:error::x", "Failed", "a", *[r":\:error::x"] * 2, "a", "::1"]


def test_a_terminal_gets_a_progress_bar_with_an_estimate(project):
    project.write("app.py", "import time\ndef f(text):\n    time.sleep(0.15)\n    return 'ok'\n")
    project.jsonl("c.jsonl", [{"input": str(n), "expected": "ok"} for n in range(12)])
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "bancada", "run", "--cases", "c.jsonl", "--system", "app:f", "--concurrency", "1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env={**os.environ, "TERM": "xterm"}):
        os.close(terminal)
        seen = b""
        try:
            while piece := os.read(screen, 65536):
                seen += piece
        except OSError:
            os.close(screen)
    assert (b"/12" in seen, b"0:00:0" in seen) == (True, True)


def test_a_reader_that_leaves_early_does_not_change_the_exit_code(shop):
    for extra in ((), ("--json",)):
        with shop.start("run", *FLAGS, *extra) as process:
            process.stdout.close()
            assert (process.stderr.read(), process.wait()) == ("", 0)


def test_runs_show_and_compare_read_the_store_back(shop):
    first = shop.bancada("run", *FLAGS, "--json").json
    shop.write("app.py", APP.replace("text.split()[0]", "'não'"))
    second = shop.bancada("run", *FLAGS, "--json").json
    assert [json.loads(line)["run"] for line in shop.bancada("runs", "--json").out.splitlines()] == [
        second["run"],
        first["run"],
    ]
    assert second["run"] in shop.bancada("runs").out
    assert shop.bancada("show", second["run"][:6], "--json").json == second
    assert "expected sim, got não" in shop.bancada("show", second["run"], "q1").out
    assert shop.bancada("show", second["run"], "q11").code == 2
    compared = shop.bancada("compare", first["run"], second["run"], "--json")
    assert (compared.code, compared.json["comparison"]["broken"], compared.json["comparison"]["fixed"]) == (
        1,
        ["q1", "q2", "q4"],
        ["q3"],
    )
    assert "+    return 'não'" in compared.json["comparison"]["version_diff"]


def test_a_plain_run_loads_no_heavy_library(shop):
    ran = shop.bancada("run", *FLAGS, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in ran.err.splitlines()}
    assert "msgspec" in loaded
    assert loaded.isdisjoint(
        {"asyncio", "rich", "yaml", "aiohttp", "anthropic", "openai", "torch", "ray", "sqlglot", "genai_prices"}
    )

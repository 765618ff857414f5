import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from bancada.errors import InputError
from bancada.reports.files import SUMMARY_BYTES, check_report_paths, publish, write_reports
from tests.reports.ci_helpers import ENDINGS, bad, good, run_result, written

EVAL = """
    from pathlib import Path
    from bancada import Eval, Gate

    def answer(text):
        Path("called").touch()
        return text

    support = Eval("support", cases="cases.csv", system=answer, gate=Gate(overall=0.9))
"""


def test_a_failing_gate_exits_1_and_writes_every_format(project):
    project.write("support_eval.py", EVAL)
    project.write("cases.csv", "input,expected\na,b\nc,d\n")
    flags = [f"--report=out/new/report.{ending}" for ending in ENDINGS]
    assert project.bancada("run", *flags, env={"GITHUB_STEP_SUMMARY": "summary"}).code == 1
    assert all("fail" in project.read(f"out/new/report.{ending}") for ending in ENDINGS[1:])
    assert "FAIL" in project.read("out/new/report.md")
    assert project.read("summary") == project.read("out/new/report.md")


def test_a_report_aimed_at_the_case_file_exits_2_before_any_call(project):
    project.write("support_eval.py", EVAL)
    project.write("cases.csv", "input,expected\na,a\n")
    ran = project.bancada("run", "--report", "cases.csv")
    assert ran.code == 2
    assert "--report cases.csv" in ran.err
    assert project.read("cases.csv") == "input,expected\na,a\n"
    assert not Path("called").exists()


@pytest.mark.parametrize("flags", [[], ["--unmasked"]])
def test_check_takes_its_proof_from_the_report(project, flags):
    project.write("support_eval.py", EVAL)
    project.write("cases.csv", "input,expected\nana@example.com,ana@example.com\n")
    assert project.bancada("run", "--report", "run.json", *flags, env={"BANCADA_HOME": "in-ci"}).code == 0
    assert ("ana@example.com" in project.read("run.json")) == bool(flags)
    assert project.bancada("check", "--from", "run.json").code == 0
    project.write("support_eval.py", EVAL.replace("return text", "return text.strip()"))
    assert project.bancada("check", "--from", "run.json").code == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("README.md", "# Our project"),
        ("pom.xml", '<?xml version="1.0"?><project/>'),
        ("index.html", "<!doctype html><title>Bancada</title>"),
        ("cases.json", '[{"input": "a"}]'),
        ("cases.csv", "input,expected\n"),
        ("baseline.json", '{"format": 1, "eval": "support", "version": {}}'),
    ],
)
def test_a_file_that_is_no_report_is_never_replaced(name, content):
    Path(name).write_text(content)
    Path(f"link-{name}").symlink_to(name)
    for path in (name, f"link-{name}"):
        with pytest.raises(InputError, match="is not a Bancada report"):
            write_reports([run_result(good(1))], [path], unmasked=False)
    assert Path(name).read_text() == content


@pytest.mark.parametrize("ending", [*ENDINGS, "MD"])
def test_an_earlier_report_or_an_empty_file_is_replaced(ending):
    Path(f"report.{ending}").touch()
    first, second = run_result(good(1)), run_result(good(2))
    assert first.run.id in written(ending, first)
    assert second.run.id in written(ending, second)


def test_a_csv_report_that_someone_labelled_or_runs_as_cases_is_kept():
    text = written("csv", run_result(good(2)))
    with pytest.raises(InputError, match="an eval reads this file"):
        check_report_paths(["report.csv"], read=[Path("report.csv").absolute()])
    with pytest.raises(InputError, match="an eval reads this file"):
        written("csv", run_result("report.csv"))
    Path("report.csv").write_text(text.replace("seconds", "seconds,human", 1), encoding="utf-8-sig")
    with pytest.raises(InputError, match="is not a Bancada report"):
        check_report_paths(["report.csv"])


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("report.txt", "must end in"),
        ("", "must end in"),
        ("folder.md", "not a file"),
        ("file/report.md", "cannot write"),
        ("x" * 250 + ".md", "cannot write"),
        ("loop.md", "cannot write"),
    ],
)
def test_a_path_that_cannot_be_written_is_refused(path, cause):
    Path("folder.md").mkdir()
    Path("file").touch()
    Path("loop.md").symlink_to("loop.md")
    with pytest.raises(InputError, match=cause):
        check_report_paths([path])


def test_checking_a_path_leaves_nothing_behind():
    check_report_paths(["new/folder/report.md"])
    assert os.listdir() == []  # noqa: PTH208


def test_broken_masking_rules_are_refused_with_the_paths():
    Path("pyproject.toml").write_text("[tool.bancada.mask]\npatterns = {contrato = '('}")
    with pytest.raises(InputError, match="not a regular expression"):
        check_report_paths(["report.md"])


@pytest.mark.parametrize("ending", ["json", "csv", "xml"])
def test_a_write_that_is_interrupted_leaves_the_old_report_whole(ending):
    result = run_result(good(3))
    before = written(ending, result)

    def interrupted(ids):
        yield next(result.results(ids))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        written(ending, replace(result, results=interrupted), unmasked=True)
    assert Path(f"report.{ending}").read_bytes().decode("utf-8-sig") == before
    assert not list(Path().glob(".*.tmp"))


def test_the_step_summary_is_appended_to_and_stays_within_githubs_limit(monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary")
    earlier = "x" * (SUMMARY_BYTES - 3000)
    Path("summary").write_text(earlier)
    publish([run_result(bad(200))], [], unmasked=False)
    assert Path("summary").stat().st_size <= SUMMARY_BYTES
    assert Path("summary").read_text().removeprefix(earlier).startswith("\n\n<!-- bancada report -->\n## ❌ FAIL")


def test_a_summary_that_cannot_be_written_is_a_remark_and_the_files_are_still_written(monkeypatch, capsys):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "missing/summary")
    publish([run_result(good(1))], ["run.json"], unmasked=False)
    assert "was not written" in capsys.readouterr().err
    assert json.loads(Path("run.json").read_text())["verdict"] == "pass"


def test_with_no_report_asked_for_no_format_or_masker_is_loaded():
    code = (
        "import sys; from bancada.reports import files; files.check_report_paths([]); "
        "files.publish([], [], unmasked=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "bancada.reports.files" in loaded
    assert not [name for name in loaded if name.endswith(("masked", "masking", "mask_rules", "markdown", "junit"))]

"""What each release stored still opens whole. The fixtures were written by that release: never write them again."""

import json
import shutil

import pytest

from tests.conftest import REPOSITORY
from tests.loopback import Loopback

FORMATS = REPOSITORY / "tests" / "fixtures" / "formats"
PROJECTS = sorted(FORMATS.glob("project-*"))


def within(old, new):
    """Later releases may add keys, and change nothing else."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


@pytest.fixture(params=PROJECTS, ids=lambda path: path.name)
def old(request, project):
    shutil.copytree(request.param, project.root, dirs_exist_ok=True)
    project.env["BANCADA_HOME"] = "store"
    return project


def test_the_store_gives_back_every_run_as_it_was_reported(old):
    reports = [json.loads(line) for line in old.read("reports.jsonl").splitlines()]
    assert len(old.bancada("runs", "--json").out.splitlines()) == len(reports) == 3
    for report in reports:
        assert within(report, old.bancada("show", report["run"], "--json").json)
    assert old.bancada("regrade", "support.yaml", "--json").json["overall"]["rate"] == reports[-1]["overall"]["rate"]


def test_the_baseline_still_knows_the_version_the_graders_and_every_case(old):
    assert old.bancada("check", "support.yaml", env={"BANCADA_HOME": "empty"}).code == 0
    with Loopback("fatura") as server:
        ran = old.bancada("run", "support.yaml", "--json", env=server.env)
    comparison = ran.json["comparison"]
    assert (ran.code, comparison["paired"], comparison["status"], comparison["version_diff"]) == (0, 4, "unchanged", "")
    assert [acceptance["reason"] for acceptance in comparison["accepted"]] == ["Pedidos mudaram de fila"]
    assert "graders_changed" not in ran.warnings


def test_a_baseline_of_the_second_format_guards_fields_and_terms(project):
    shutil.copytree(FORMATS / "baseline-2", project.root, dirs_exist_ok=True)
    assert project.bancada("check", "notas.yaml").code == 0
    ran = project.bancada("run", "notas.yaml", "--json", env={"GROSS": "900 em Belém"})
    [reason] = ran.json["reasons"]
    assert (reason["code"], reason["field"], ran.json["comparison"]["paired"]) == ("regression", "total", 4)
    assert [each["reason"] for each in ran.json["comparison"]["accepted"]] == ["Caso repetido"]
    project.write("cases.yaml", project.read("cases.yaml").replace(", graders: [{contains: Natal}]", ""))
    project.write("notas.yaml", project.read("notas.yaml").replace("overall: 0.5, ", ""))
    [reason] = project.bancada("run", "notas.yaml", "--json").json["reasons"]
    assert (reason["cases"], "overall was 0.5" in reason["message"]) == (["natal"], True)

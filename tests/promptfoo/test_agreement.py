"""Converted evals against what real promptfoo did with the same configs and the same server."""

import json
import shutil

import pytest
import yaml

from tests.loopback import Loopback
from tests.promptfoo.record import CONFIGS, answer, asked, environment


@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config.parent.name)
def test_the_converted_evals_ask_the_same_and_agree_on_every_case(project, config):
    shutil.copytree(config.parent, project.root, dirs_exist_ok=True)
    recorded = json.loads(project.read("recorded.json"))
    converted = project.bancada("init", "--from", "promptfooconfig.yaml")
    assert converted.code == 0, converted.out + converted.err
    ids = [case["id"] for case in yaml.safe_load(project.read("promptfoo_cases.yaml"))]
    with Loopback(answer) as server:
        ran = project.bancada("run", "--json", "--no-confirm", env=environment(server))
    assert ran.code == 1, ran.out + ran.err
    assert asked(server) == recorded["requests"]
    evals = []
    for report in map(json.loads, ran.out.splitlines()):
        trials = {case["id"]: case["trials"][0] for case in report["cases"]}
        assert {trial["status"] for trial in trials.values()} <= {"passed", "failed"}
        evals.append([[trials[name]["output"], trials[name]["status"] == "passed"] for name in ids])
    assert list(map(comparable, evals)) == list(map(comparable, recorded["evals"]))


def comparable(cases):
    """promptfoo takes a pattern's files in no set order, so cases pair by their outputs where those all differ."""
    by_output = dict(cases)
    return by_output if len(by_output) == len(cases) else cases

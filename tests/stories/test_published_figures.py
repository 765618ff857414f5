"""Stored outputs of real models give the figures that their authors published."""

import json
from collections import defaultdict

import pytest

from bancada import CaseFile, Eval, Recorded
from bancada.graders import exact

BBH = ["boolean_expressions", "date_understanding", "object_counting", "snarks", "sports_understanding"]


@pytest.mark.parametrize("task", BBH)
def test_bbh(data, task):
    published = json.loads((data / "bbh" / "published_accuracy.json").read_text())[task]
    graders = {"direct": exact(), "cot": exact(extract=r"(?m)the answer is (.*?)\.?$")}
    for column, grader in graders.items():
        report = Eval(column, cases=data / "bbh" / f"{task}.jsonl", system=Recorded(column), graders=[grader]).run()
        assert report.to_dict()["overall"]["rate"] * 100 == pytest.approx(published[column])


@pytest.mark.parametrize("prompt", ["0shot", "3shot", "3shot-cot"])
def test_enem_by_area(data, prompt):
    name = f"gpt-3.5-turbo-0301_{prompt}"
    cases = CaseFile(
        data / "enem" / f"{name}.json", columns={"input": "id", "id": "id", "expected": "gold", "category": "area"}
    )
    report = Eval("enem", cases=cases, system=Recorded("pred")).run().to_dict()
    rates = {
        area: round(rate["rate"] * 100, 2)
        for area, rate in {**report["categories"], "total": report["overall"]}.items()
    }
    assert rates == json.loads((data / "enem" / "published_accuracy.json").read_text())[name]


def test_tau_bench_pass_k(data):
    rewards = defaultdict(list)
    for row in map(json.loads, (data / "tau-bench" / "gpt-4o-airline.jsonl").read_text().splitlines()):
        rewards[row["task_id"]].append(row["reward"])
    eval = Eval("tau", cases=[(task, 1.0) for task in rewards], system=lambda task: rewards[task].pop(), repeats=4)
    assert eval.run().to_dict()["overall"]["pass_all"] == pytest.approx(
        {"1": 0.420, "2": 0.273, "3": 0.220, "4": 0.200}, abs=5e-4
    )

"""How often the gate blocks a simulated system, changed or not. Usage: python benchmarks/gate.py [--runs N]

Each run draws a new world, approves a baseline and runs the eval, all through the public API and the real engine.
Only the system is simulated: a case passes each grader with a fixed chance, independently at each trial. In the real
model's world those chances are the shares that gate_sample.py counted.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import gate_system

from bancada import Case, Eval, Gate
from bancada.stats.rates import wilson

STABLE = 0.995
SAMPLED = json.loads(Path(__file__).with_name("gate_counts.json").read_text())

# By case, each grader's chance of passing.
Chances = list[list[float]]
# Draws the cases' categories and chances.
World = Callable[[random.Random], tuple[list[str], Chances]]


def in_categories(*sizes: int) -> list[str]:
    return [f"c{number}" for number, size in enumerate(sizes) for _ in range(size)]


def usual(*sizes: int, flaky: float = 0.2) -> World:
    """Some cases are flaky. Of the others, 93% nearly always pass and the rest nearly never do."""

    def chance(draw: random.Random) -> float:
        if draw.random() < flaky:
            return draw.uniform(0.05, 0.95)
        return STABLE if draw.random() < 0.93 else 1 - STABLE

    return lambda draw: (in_categories(*sizes), [[chance(draw)] for _ in range(sum(sizes))])


def agent(*rules: float) -> World:
    """An agent that solves about 42% of its cases, and keeps to each further rule with the given chance."""

    def chance(draw: random.Random) -> float:
        return STABLE if draw.random() < 0.19 else draw.betavariate(1.3, 3.3)

    return lambda draw: (in_categories(*[10] * 5), [[chance(draw), *rules] for _ in range(50)])


def sampled(prompt: str) -> Chances:
    return [[case[prompt] / SAMPLED["samples"]] for case in SAMPLED["cases"]]


def real_model(_: random.Random) -> tuple[list[str], Chances]:
    return [case["category"] for case in SAMPLED["cases"]], sampled("prompt")


def set_to(chance: float, cases: range, grader: int = 0) -> Callable[[Chances], Chances]:
    return lambda before: [
        [chance if case in cases and each == grader else old for each, old in enumerate(row)]
        for case, row in enumerate(before)
    ]


def lose_5_points(before: Chances) -> Chances:
    kept = 1 - 0.05 / fmean(chance for [chance] in before)
    return [[chance * kept] for [chance] in before]


def unchanged(before: Chances) -> Chances:
    return before


@dataclass
class Change:
    """One row of the table. Its targets are the share of runs blocked as a regression, and the trials per case."""

    name: str
    after: Callable[[Chances], Chances] = unchanged
    at_least: float | None = None
    at_most: float | None = None
    most_trials: float | None = None


@dataclass
class Scenario:
    """A baseline, and the changes that are each held against it."""

    world: World
    changes: list[Change]
    before: Callable[[Chances], Chances] = unchanged
    approve: bool = True
    critical: range = range(0)
    # How far under their true rates the floors lie, if there are any.
    margin: float | None = None


FIFTY = usual(2, 10, 10, 10, 10, 8)
TWO_HUNDRED = usual(2, 10, *[24] * 4, *[23] * 4)
ONE, TWO, TEN = range(5, 6), range(2), range(2, 12)

REGRESSIONS = [
    Scenario(FIFTY, [Change("No change, 50 cases", at_most=0.05, most_trials=1.3)]),
    Scenario(
        TWO_HUNDRED,
        [
            Change("No change, 200 cases", at_most=0.05, most_trials=1.4),
            Change("All of 200 cases lose 5 points", lose_5_points, at_least=0.88),
        ],
    ),
    Scenario(usual(*[50] * 10, flaky=0.5), [Change("No change, 500 cases, half of them flaky", at_most=0.05)]),
    Scenario(agent(STABLE), [Change("No change, the agent with a second grader", at_most=0.05, most_trials=1.5)]),
    Scenario(FIFTY, [Change("The 2-case category goes from 1 to 0", set_to(0, TWO), at_least=0.99)], set_to(1, TWO)),
    Scenario(FIFTY, [Change("One case goes from 1 to 0", set_to(0, ONE), at_least=0.99)], set_to(1, ONE)),
    Scenario(agent(), [Change("The same for the agent", set_to(0, ONE), at_least=0.99)], set_to(1, ONE)),
    Scenario(
        agent(STABLE),
        [Change("A rule breaks on one case that already failed", set_to(0, ONE, grader=1), at_least=0.99)],
        set_to(0, ONE),
    ),
    Scenario(FIFTY, [Change("Ten cases go from 0.95 to 0.55", set_to(0.55, TEN), at_least=0.88)], set_to(0.95, TEN)),
    Scenario(
        real_model,
        [
            Change("Real model, no change"),
            Change("Real model, one example of each label", lambda _: sampled("one_example")),
            Change("Real model, no list of labels", lambda _: sampled("no_label_list")),
        ],
    ),
]
# What else can stop an unchanged system.
POLICIES = [
    Scenario(FIFTY, [Change("Floors 5 points under the true rates")], margin=0.05),
    Scenario(FIFTY, [Change("Floors 15 points under the true rates")], margin=0.15),
    Scenario(FIFTY, [Change("30 critical cases at 99.5%")], set_to(STABLE, range(30)), critical=range(30)),
    Scenario(FIFTY, [Change("30 critical cases, flaky ones among them")], critical=range(30)),
    Scenario(FIFTY, [Change("No approved baseline, 50 cases")], approve=False),
    Scenario(TWO_HUNDRED, [Change("No approved baseline, 200 cases")], approve=False),
    Scenario(agent(), [Change("No approved baseline, the agent")], approve=False),
]


@dataclass
class Score:
    runs: int = 0
    not_passed: int = 0
    trials_per_case: list[float] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)

    def add(self, report: dict) -> None:
        self.runs += 1
        self.not_passed += report["verdict"] != "pass"
        self.trials_per_case.append(report["usage"]["trials"] / report["overall"]["cases"])
        self.reasons.update({reason["code"] for reason in report["reasons"]})

    @property
    def blocked(self) -> float:
        return self.reasons["regression"] / self.runs


def floors(categories: list[str], chances: Chances, margin: float) -> Gate:
    """An overall floor and one per category, each this far under its true rate."""
    groups: dict[str, list[float]] = {}
    for category, [chance] in zip(categories, chances, strict=True):
        groups.setdefault(category, []).append(chance)
    by_category = {name: max(0, fmean(group) - margin) for name, group in groups.items()}
    return Gate(overall=fmean(chance for [chance] in chances) - margin, categories=by_category)


def reports(scenario: Scenario, seed: str, folder: Path) -> Iterator[dict]:
    """One run of each change, in a new world."""
    draw = random.Random(seed)
    categories, chances = scenario.world(draw)
    gate_system.chances = chances = scenario.before(chances)
    gate_system.luck = [random.Random(draw.getrandbits(64)) for _ in categories]
    os.environ["BANCADA_HOME"] = str(folder)

    def version(name: str) -> Eval:
        return Eval(
            "simulated",
            cases=[
                Case(n, id=f"case-{n}", category=category, critical=n in scenario.critical)
                for n, category in enumerate(categories)
            ],
            system=gate_system.answer,
            graders=[gate_system.solved, gate_system.safe][: len(chances[0])],
            gate=None if scenario.margin is None else floors(categories, chances, scenario.margin),
            version=name,
            baseline=folder / "simulated.baseline.jsonl",
            concurrency=1,
        )

    if scenario.approve:
        version("before").approve()
    else:
        version("before").run()
    for change in scenario.changes:
        gate_system.chances = change.after(chances)
        yield version(change.name).run().to_dict()


def measure(scenario: Scenario, runs: int, seed: int) -> list[Score]:
    scores = [Score() for _ in scenario.changes]
    for number in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            found = reports(scenario, f"{seed} {scenario.changes[0].name} {number}", Path(folder))
            for score, report in zip(scores, found, strict=True):
                score.add(report)
    return scores


def targets(change: Change, score: Score) -> dict[str, bool]:
    found = {}
    if change.at_least is not None:
        found[f"at least {change.at_least:.0%}"] = score.blocked >= change.at_least
    if change.at_most is not None:
        found[f"at most {change.at_most:.0%}"] = score.blocked <= change.at_most
    if change.most_trials is not None:
        found[f"at most {change.most_trials} trials"] = fmean(score.trials_per_case) <= change.most_trials
    return found


def row(change: Change, score: Score) -> str:
    low, high = wilson(score.blocked, score.runs)
    cells = [
        change.name,
        f"{score.blocked:.1%} ({low * 100:.1f} to {high * 100:.1f})",
        f"{score.not_passed / score.runs:.1%}",
        ", ".join(f"{code} {n / score.runs:.1%}" for code, n in score.reasons.most_common() if code != "regression"),
        f"{fmean(score.trials_per_case):.2f}",
        "; ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in targets(change, score).items()),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500, help="runs of each scenario")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--policies", action="store_true", help="floors, critical cases and suspect, with no change")
    parser.add_argument("--only", type=int, nargs="+", help="only these scenarios, counted from 1")
    given = parser.parse_args()
    scenarios = POLICIES if given.policies else REGRESSIONS
    started, met = time.process_time(), []
    print("| Scenario | Blocked (95% interval) | Not a pass | Other reasons | Trials per case | Target |")
    print("|---|--:|--:|---|--:|---|")
    for scenario in [scenarios[number - 1] for number in given.only] if given.only else scenarios:
        for change, score in zip(scenario.changes, measure(scenario, given.runs, given.seed), strict=True):
            met += targets(change, score).values()
            print(row(change, score), flush=True)
    print(f"\n{given.runs} runs of each scenario, seed {given.seed}, {time.process_time() - started:.0f} s of CPU.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

"""How often the gate blocks a simulated system, changed or not. Usage: python benchmarks/gate.py [--runs N]

Each run draws a new world, approves a baseline and runs the eval, all through the public API and the real engine.
Only the system is simulated: a case passes with a fixed chance, independently at each trial.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import gate_system

from bancada import Case, Eval, Gate
from bancada.stats.rates import wilson

FIFTY = (2, 10, 10, 10, 10, 8)
TWO_HUNDRED = (2, 10, 24, 24, 24, 24, 23, 23, 23, 23)
STABLE = 0.995


class World:
    """Cases in categories. A fifth are flaky; of the others, 93% nearly always pass and the rest nearly never do."""

    def __init__(self, seed: str, sizes: tuple[int, ...]) -> None:
        draw = random.Random(seed)
        self.categories = [f"c{number}" for number, size in enumerate(sizes) for _ in range(size)]
        self.chances = [
            draw.uniform(0.05, 0.95) if draw.random() < 0.2 else STABLE if draw.random() < 0.93 else 1 - STABLE
            for _ in self.categories
        ]
        # One generator per case, so that the order in which threads get to the cases changes nothing.
        self.luck = [random.Random(draw.getrandbits(64)) for _ in self.categories]

    def floors(self, margin: float) -> Gate:
        """An overall floor and one per category, each this far under its true rate."""
        groups: dict[str, list[float]] = {}
        for category, chance in zip(self.categories, self.chances, strict=True):
            groups.setdefault(category, []).append(chance)
        floors = {name: max(0, fmean(chances) - margin) for name, chances in groups.items()}
        return Gate(overall=fmean(self.chances) - margin, categories=floors)


@dataclass
class Scenario:
    name: str
    sizes: tuple[int, ...] = FIFTY
    # The cases that the scenario is about, and their chance of passing in the baseline and in the candidate.
    cases: range = range(0)
    before: float | None = None
    after: Callable[[float], float] = lambda chance: chance
    critical: bool = False
    margin: float | None = None
    # Targets: the share of runs blocked as a regression, and trials per case.
    at_least: float | None = None
    at_most: float | None = None
    most_trials: float | None = None


SCENARIOS = [
    Scenario("No change, 50 cases", at_most=0.05, most_trials=1.5),
    Scenario("The 2-case category goes from 1 to 0", cases=range(2), before=1, after=lambda _: 0, at_least=0.99),
    Scenario("One case goes from 1 to 0", cases=range(12, 13), before=1, after=lambda _: 0, at_least=0.99),
    Scenario(
        "A 10-case category goes from 0.95 to 0.55", cases=range(2, 12), before=0.95, after=lambda _: 0.55, at_least=0.8
    ),
    Scenario("No change, floors 5 points under the true rates", margin=0.05),
    Scenario("No change, 30 critical cases that pass 99.5% of the time", cases=range(30), before=STABLE, critical=True),
    Scenario("All of 200 cases lose 5 points", TWO_HUNDRED, cases=range(200), after=lambda p: max(0, p - 0.05)),
    Scenario("No change, 200 cases", TWO_HUNDRED, at_most=0.05, most_trials=1.5),
    Scenario("No change, floors 15 points under the true rates", margin=0.15),
    Scenario("No change, 30 critical cases, flaky ones among them", cases=range(30), critical=True),
]


@dataclass
class Score:
    runs: int = 0
    blocked: int = 0
    not_passed: int = 0
    trials_per_case: float = 0
    reasons: Counter[str] = field(default_factory=Counter)


def one_run(scenario: Scenario, seed: str, folder: Path) -> dict:
    world = World(seed, scenario.sizes)
    for case in scenario.cases if scenario.before is not None else ():
        world.chances[case] = scenario.before
    cases = [
        Case(n, True, id=f"case-{n}", category=category, critical=scenario.critical and n in scenario.cases)
        for n, category in enumerate(world.categories)
    ]
    gate_system.chances, gate_system.luck = world.chances, world.luck
    os.environ["BANCADA_HOME"] = str(folder)
    simulated = Eval(
        "simulated",
        cases=cases,
        system=gate_system.answer,
        gate=None if scenario.margin is None else world.floors(scenario.margin),
        baseline=folder / "simulated.baseline.jsonl",
        concurrency=1,
    )
    # A critical case that is flaky in this world needs a reason.
    simulated.approve(accept="The simulated system is what it is")
    for case in scenario.cases:
        world.chances[case] = scenario.after(world.chances[case])
    return simulated.run().to_dict()


def measure(scenario: Scenario, runs: int, seed: int) -> Score:
    score = Score(runs)
    for number in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            report = one_run(scenario, f"{seed} {scenario.name} {number}", Path(folder))
        codes = {reason["code"] for reason in report["reasons"]}
        score.blocked += "regression" in codes
        score.not_passed += report["verdict"] != "pass"
        score.trials_per_case += report["usage"]["trials"] / report["overall"]["cases"] / runs
        score.reasons.update(codes)
    return score


def targets(scenario: Scenario, score: Score) -> dict[str, bool]:
    share, found = score.blocked / score.runs, {}
    if scenario.at_least is not None:
        found[f"at least {scenario.at_least:.0%}"] = share >= scenario.at_least
    if scenario.at_most is not None:
        found[f"at most {scenario.at_most:.0%}"] = share <= scenario.at_most
    if scenario.most_trials is not None:
        found[f"at most {scenario.most_trials} trials"] = score.trials_per_case <= scenario.most_trials
    return found


def row(scenario: Scenario, score: Score) -> str:
    low, high = wilson(score.blocked / score.runs, score.runs)
    cells = [
        scenario.name,
        f"{score.blocked / score.runs:.1%} ({low * 100:.1f} to {high * 100:.1f})",
        f"{score.not_passed / score.runs:.1%}",
        ", ".join(f"{code} {n / score.runs:.1%}" for code, n in score.reasons.most_common() if code != "regression"),
        f"{score.trials_per_case:.2f}",
        "; ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in targets(scenario, score).items()),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500, help="runs of each scenario")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, nargs="+", help="only these scenarios, counted from 1")
    given = parser.parse_args()
    started, met = time.process_time(), []
    print(
        "| Scenario | Blocked as a regression (95% interval) | Not a pass | Other reasons | Trials per case | Target |"
    )
    print("|---|--:|--:|---|--:|---|")
    for scenario in [SCENARIOS[number - 1] for number in given.rows] if given.rows else SCENARIOS:
        score = measure(scenario, given.runs, given.seed)
        met += targets(scenario, score).values()
        print(row(scenario, score), flush=True)
    print(f"\n{given.runs} runs of each scenario, seed {given.seed}, {time.process_time() - started:.0f} s of CPU.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

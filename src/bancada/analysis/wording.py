"""The pieces that notices share: lists of names, rates, money, and the commands that they name."""

from __future__ import annotations

import math
from collections.abc import Sequence

from bancada.analysis.gate_input import GateInput
from bancada.analysis.measures import FIELD, GRADER
from bancada.files import command_line
from bancada.messages import Message, say
from bancada.records.runs import Run

MAX_ERROR = 300


def some_of(names: Sequence[str | Message], most: int = 5) -> Message:
    """The first names, and how many more there are."""
    if len(names) > most:
        return say("common.listed", names=list(names[:most]), more=len(names) - most)
    return say("gate.names", names=list(names))


def sentences(*parts: Message | None) -> Message:
    said = [part for part in parts if part is not None]
    return said[0] if len(said) == 1 else say("gate.sentences", parts=said)


def measure_name(measure: str) -> Message:
    """For a grader's or a field's measure."""
    if measure.startswith(FIELD):
        return say("gate.the_field", name=measure.removeprefix(FIELD))
    return say("gate.the_grader", name=measure.removeprefix(GRADER))


def in_percent(rate: float, floor: float | None = None) -> float:
    """The rate out of 100, rounded so that it cannot be mistaken for 0, for 100, or for a floor that it missed."""
    whole = round(rate * 100)
    if floor is not None and rate < floor and whole >= floor * 100 - 1e-9:
        return math.floor(rate * 1000) / 10
    if whole in (0, 100) and 0 < rate < 1:
        return round(min(max(rate * 100, 0.1), 99.9), 1)
    return whole


def in_cases(passed: float) -> float:
    """A sum of the cases' pass rates, which is whole with one trial each."""
    return round(passed) if math.isclose(passed, round(passed), abs_tol=1e-9) else round(passed, 1)


def dollars(amount: float) -> Message:
    if 0 < amount < 0.001:
        return say("gate.few_dollars", amount=amount)
    return say("gate.dollars", amount=amount)


def three_digits(number: float) -> float:
    return float(f"{number:.3g}")


def first_error(gate_input: GateInput, key: str) -> Message | None:
    """The earliest case with an error of this kind, and how that error starts."""
    error = gate_input.tally.errors.get(key)
    if error is None or not error.text.strip():
        return None
    text = error.text.strip().splitlines()[0][:MAX_ERROR]
    stop = "" if text.endswith((".", "!", "?")) else "."
    return say("gate.first_error", case=gate_input.cases[error.position].id, error=text + stop)


def target(run: Run) -> str:
    """How a command names this run's eval. It is empty for one that a script built."""
    if run.target is not None:
        return run.target
    return command_line(run.eval_file) if run.eval_file else ""


def command(run: Run, name: str, flags: str = "") -> str:
    """A command for this run's eval alone."""
    return " ".join(filter(None, ("bancada", name, target(run), flags)))

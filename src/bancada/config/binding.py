"""Makes an eval's system and graders ready to be called. Runs, Ray's workers and the app all go through `bind`."""

from __future__ import annotations

import contextlib
import inspect
import os
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

from bancada.config.spec import EvalSpec
from bancada.errors import InputError
from bancada.graders.identity import identity, name_of
from bancada.graders.suite import GraderSuite
from bancada.records.grades import GraderInfo
from bancada.systems.base import System
from bancada.systems.function import as_system
from bancada.systems.version import fingerprint


class Bound(Struct, frozen=True):
    system: System
    suite: GraderSuite
    # What stands among the run's graders without grading, such as a simulated user.
    test_parts: tuple[GraderInfo, ...]
    # What the eval adds to the system's version: the chosen model and the state.
    parts: dict[str, str]


def bind(spec: EvalSpec, model: str | None = None) -> Bound:
    """Read the files that the system and graders name. It raises `InputError`, and calls neither."""
    origin = spec.origin
    with active(spec, model):
        system = as_system(spec.system, origin.file, has_state=spec.state is not None)
        switched = system.on_model(model) if model else None
        system = (switched or system).bound(origin.folder)
        suite = GraderSuite(spec.graders, origin.folder, gate=spec.gate, judge_model=spec.judge_model)
        if suite.stateful and spec.state is None:
            raise InputError(
                f"The grader {min(suite.stateful)} names `state`, and the eval has none. "
                "Give it one, as in Eval(..., state=open_shop)."
            )
        # A system that cannot be switched must read BANCADA_MODEL.
        parts = {"model": model} if model and switched is None else {}
        if spec.state is not None:
            parts["state"] = _described(spec.state)
        return Bound(system, suite, system.test_parts(identity), parts)


def _described(state: Callable[..., Any]) -> str:
    """Its name and its own code. The values that it refers to, such as a folder, differ from machine to machine."""
    name = name_of(state)
    try:
        # A lambda's source is the whole line that it stands on.
        source = "" if name == "lambda" else textwrap.dedent(inspect.getsource(state))
    except (OSError, TypeError):
        source = ""
    return f"{name}, hash {fingerprint('state.py', source.encode())[0]}" if source else name


@contextlib.contextmanager
def active(spec: EvalSpec, model: str | None = None) -> Iterator[None]:
    """Hold this while the eval's system or graders may be called, so that they import their own folder's modules."""
    imports = spec.origin.imports
    with imports.active() if imports else contextlib.nullcontext(), chosen_model(model):
        yield


@contextlib.contextmanager
def chosen_model(model: str | None) -> Iterator[None]:
    """Set `BANCADA_MODEL`, which a system may read when it is imported or when it is called."""
    if not model:
        yield
        return
    before = os.environ.get("BANCADA_MODEL")
    os.environ["BANCADA_MODEL"] = model
    try:
        yield
    finally:
        if before is None:
            os.environ.pop("BANCADA_MODEL", None)
        else:
            os.environ["BANCADA_MODEL"] = before

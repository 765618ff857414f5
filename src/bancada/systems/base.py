"""What the engine asks of every kind of system."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from bancada.errors import Crashed
from bancada.records.cases import Case
from bancada.records.grades import GraderInfo
from bancada.records.trials import Output
from bancada.threads import Caller

# Gives JSON data for a function that changes whenever its code does.
Identify = Callable[[Any], Any]


class System:
    """A kind of system overrides `parts`, and `call` or (with `is_async`) `acall`.

    A call returns the output, bare or in an `Output`, or raises `Crashed`, `Unscored` or `Halt`.
    Any other exception is a crash.
    """

    is_async = False
    # Running a case again can give another output, so re-runs tell something.
    fresh = True
    # Its parts and files do not change with its behaviour, so it needs `version=` or `watch=`.
    opaque = False
    # The user's code makes its model calls, which are seen from outside. The engine retries it after a provider's
    # fault; any other kind retries its own requests.
    observed = False
    # The case's extra columns that it reads. They enter the case's hash.
    variables: frozenset[str] = frozenset()
    # The columns that hold its outputs. They take no role in the cases, and enter the version.
    reserved: tuple[str, ...] = ()

    def in_eval(self, file: Path | None, has_state: bool) -> Self:
        """A copy that knows the file that built its eval, and whether that eval has a `state`."""
        return self

    def test_parts(self, identify: Identify) -> tuple[GraderInfo, ...]:
        """What it holds that belongs to the test, such as a simulated user. A change to one is a change of grader."""
        return ()

    def bound(self, folder: Path) -> Self:
        """A copy that is ready to run, with paths read from `folder`. It raises `InputError` and calls nothing."""
        return self

    def on_model(self, model: str) -> Self | None:
        """An unbound copy that uses another model, or None if this kind has no say in the model."""
        return None

    def check(self, cases: Sequence[Case]) -> None:
        """Raise `InputError` for whatever would stop these cases from running, before any call."""

    def parts(self) -> dict[str, str]:
        """The named texts that define it. They are hashed, diffed and committed, so they hold no secret."""
        raise NotImplementedError

    def files(self) -> list[Path]:
        """The files that define it. Their content enters the version."""
        return []

    def sources(self) -> list[Path]:
        """Other files that its parts were read from, for `--watch`."""
        return []

    @property
    def uses_loop(self) -> bool:
        """Whether `aclose` has anything to release."""
        return self.is_async

    async def run(self, case: Case, caller: Caller) -> Any:
        """One call, sync or async, from a worker's thread or from an event loop."""
        if self.is_async:
            return await caller.awaiting(self.acall(case))
        return await caller.blocking(lambda: self.call(case))

    def call(self, case: Case) -> Any:
        raise NotImplementedError

    async def acall(self, case: Case) -> Any:
        raise NotImplementedError

    async def aclose(self) -> None:
        """Release connections at the end of a run, on the loop that made the calls."""


def as_output(given: Any) -> Output:
    """What a system returned, as an `Output` whose parts can be read more than once."""
    if not isinstance(given, Output):
        return Output(given)
    return Output(given.value, _listed(given.context, "context"), _listed(given.tool_calls, "tool_calls"))


def _listed(items: Any, name: str) -> Any:
    if items is None or isinstance(items, str):
        return items
    if isinstance(items, Mapping):
        return dict(items)
    if not isinstance(items, Iterable):
        raise Crashed(f"Output's {name} is {repr(items)[:80]}. Give a list.")
    return list(items)

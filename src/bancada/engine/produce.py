"""The first half of a trial: call the system, and gather what it gave and did."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from bancada.engine.job import Produced, RunningTrial
from bancada.errors import Unscored
from bancada.observing import strays
from bancada.records.trials import Turn
from bancada.systems.base import System, as_output
from bancada.threads import Caller
from bancada.values import as_text


async def produce(system: System, running: RunningTrial, caller: Caller) -> Produced:
    """It raises whatever the system raises."""
    strays_before = strays.count()
    given = await system.run(running.job.case, caller)
    # With no call at all, the graders know that they are blind. With some, they would pass on a part.
    if strays.count() != strays_before and system.observed and running.calls:
        raise Unscored(strays.UNCLAIMED)
    # How long a recorded output takes to look up says nothing about the system.
    seconds = running.clock.of_the_system() if system.fresh else None
    if type(given) is str and not running.calls and not running.spans and not given.lstrip().startswith("["):
        # Text that is no transcript has no steps.
        return Produced(given, aside_calls=tuple(running.aside_calls), seconds=seconds)
    output = as_output(given)
    return _gathered(running, running.turns or [Turn(output=output)], output.value, seconds)


def produced_so_far(running: RunningTrial) -> Produced:
    """What a system did before it raised or ran out of time."""
    seconds = running.clock.of_the_system()
    try:
        return _gathered(running, list(running.turns), None, seconds)
    except (Exception, SystemExit):
        # An earlier turn returned an object that fails when it is read, which may be the very crash being recorded.
        return _gathered(running, [], None, seconds)


def _gathered(running: RunningTrial, turns: Sequence[Turn], value: Any, seconds: float | None) -> Produced:
    from bancada.observing.steps import steps_of

    calls = tuple(running.calls)
    steps, tools_shown = steps_of(turns, calls, list(running.spans))
    return Produced(
        output=value,
        context=_context(turns),
        calls=calls,
        aside_calls=tuple(running.aside_calls),
        steps=steps,
        seconds=seconds,
        ended=running.ended,
        tools_shown=tools_shown,
    )


def _context(turns: Sequence[Turn]) -> list[str] | None:
    """The texts that the system said it retrieved, or None if it never said."""
    given = [turn.output.context for turn in turns if turn.output and turn.output.context is not None]
    if not given:
        return None
    texts: list[str] = []
    for documents in given:
        if isinstance(documents, str):
            texts.append(as_text(documents))
        else:
            texts += map(as_text, documents.values() if isinstance(documents, Mapping) else documents)
    return texts

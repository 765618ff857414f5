"""Model calls that no trial can claim, such as those of a worker thread that serves them all."""

from __future__ import annotations

from bancada.models.trial_context import TrialContext
from bancada.records.calls import Call

UNCLAIMED = (
    "A model was called from a thread or task that belongs to no trial, so this trial's tool calls and cost may be "
    "incomplete. Give a shared worker each job's contextvars.copy_context() to run it in, or use a ThreadPoolExecutor."
)

_count = 0


def count() -> int:
    """How many this process has sent. It is only good for telling whether there were more."""
    return _count


def note_if_stray(trial: TrialContext | None, call: Call) -> None:
    """Count a call that is sent from no trial, or that offers tools from one that is over.

    Without tools, the latter is most likely that trial's own background work, such as a summary.
    """
    global _count
    if call.generates and (trial is None or (trial.over and call.tools)):
        _count += 1

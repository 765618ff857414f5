"""Tells a request that the server rejects, which is the system's failure, from a server that rejects every request."""

from __future__ import annotations

import re
import threading

from msgspec import structs

from bancada.models.mending import none_succeeded
from bancada.records.trials import Trial

# With this many cases turned away alike and none answered, the rest of the run waits while a few others are tried.
ENOUGH_CASES = 4

_STATUS = re.compile(r"\bHTTP (4\d\d)\b")


class Rejections:
    """Holds back the trials whose requests were all rejected, until some request of the run succeeds.

    Args:
        observed: Whether the system is a function. Any other kind may have no calls, and is itself the request.
    """

    def __init__(self, observed: bool) -> None:
        self._observed = observed
        self._settled = False
        self._held: list[Trial] = []
        self._positions: set[int] = set()
        self._statuses: set[str | None] = set()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._held)

    @property
    def all_alike(self) -> bool:
        """Whether enough cases have been turned away, all with one status, to doubt the server or the key."""
        return len(self._positions) >= ENOUGH_CASES and len(self._statuses) == 1

    @property
    def cause(self) -> str:
        return _cause(min(self._held, key=lambda trial: trial.position))[:300].rstrip(". ")

    def learn_from(self, trial: Trial) -> None:
        """Take in a trial of an earlier attempt at this run."""
        self._settled = self._settled or self._shows_success(trial)

    def admit(self, trial: Trial) -> list[Trial]:
        """The trials to record now: none, this one, or this one and all that were held."""
        if self._settled or (self._observed and not trial.calls):
            return [trial]
        with self._lock:
            if self._shows_success(trial):
                return [*self._release(), trial]
            if self._settled or not self._was_rejected(trial):
                return [trial]
            self._held.append(trial)
            self._positions.add(trial.position)
            self._statuses.add(_status(trial))
            return []

    def settle(self) -> list[Trial]:
        """The trials that are still held, once no other is to come. They say nothing about the system."""
        with self._lock:
            one_case, one_status = len(self._positions) == 1, len(self._statuses) == 1
            held = self._release()
        if one_case and not any(trial.answered for trial in held):
            # A case that crashes in a whole run must also crash when it is run alone.
            return held
        return [_as_unscored(trial) if trial.calls or one_status else trial for trial in held]

    def _release(self) -> list[Trial]:
        held, self._held = self._held, []
        self._settled = True
        self._positions.clear()
        return held

    def _shows_success(self, trial: Trial) -> bool:
        if trial.calls:
            return not none_succeeded(trial.calls)
        return trial.answered and not self._observed

    def _was_rejected(self, trial: Trial) -> bool:
        if trial.status == "unscored":
            return False
        return bool(trial.calls) or _status(trial) is not None


def _cause(trial: Trial) -> str:
    return last_call_error(trial) if trial.answered else trial.error or ""


def last_call_error(trial: Trial) -> str:
    return next((f"{call.model}: {call.error}" for call in reversed(trial.calls) if call.error), "")


def _status(trial: Trial) -> str | None:
    found = _STATUS.search(last_call_error(trial) or trial.error or "")
    return found[1] if found else None


def _as_unscored(trial: Trial) -> Trial:
    error = f"No request of this run succeeded. {_cause(trial)}"
    return structs.replace(trial, status="unscored", error=error, score=None, grades=())

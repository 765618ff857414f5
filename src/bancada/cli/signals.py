"""Ctrl-C and SIGTERM stop a run and keep what finished, whatever handlers the system sets when it is imported."""

from __future__ import annotations

import signal
from typing import Any

_ours: dict[int, Any] = {}


class Terminated(KeyboardInterrupt):
    """SIGTERM, which keeps what finished just as Ctrl-C does."""


def _terminate(*_: object) -> None:
    raise Terminated


def take_signals() -> None:
    """Call this at the start, and again once the user's code is imported."""
    if not _ours:
        # A shell's background job starts with SIGINT ignored, and stays so.
        _ours.update({signal.SIGINT: signal.getsignal(signal.SIGINT), signal.SIGTERM: _terminate})
    for number, handler in _ours.items():
        signal.signal(number, handler)

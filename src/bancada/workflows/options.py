"""What a command may set in place of an eval's own settings."""

from __future__ import annotations

import os
from typing import Any

import msgspec
from msgspec import Struct

from bancada.config.selection import Selection
from bancada.engine.budget import Budget
from bancada.engine.execution import Progress


def new_id() -> str:
    return os.urandom(4).hex()


class RunOptions(Struct, frozen=True, kw_only=True):
    # Shared by the runs of one command, which `--resume` finishes together.
    batch: str = msgspec.field(default_factory=new_id)
    repeats: int | None = None
    concurrency: int | None = None
    timeout: float | None = None
    selection: Selection = Selection()
    # The columns to give rates by.
    by: tuple[str, ...] = ()
    baseline: str | None = None
    confirm: bool = True
    budget: Budget | None = None
    ray: str | None = None
    # The environment variables to send to its workers.
    ray_env: tuple[str, ...] = ()
    ray_gpus: float | None = None
    progress: Progress | None = None
    # The event loop for an async system, if not the shared one.
    loop: Any = None

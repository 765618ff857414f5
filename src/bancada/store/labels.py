"""Where people's verdicts on an eval's outputs are kept. Each judge has a rubric of its own, and so its own labels."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from bancada.values import digest


def labels_path(folder: Path, eval_name: str, judge: str | None, judges: Collection[str]) -> Path:
    """`NAME.labels.jsonl` for an eval's only judge, and `NAME.JUDGE.labels.jsonl` for one of several.

    Args:
        folder: The eval's folder.
        eval_name: Its name.
        judge: The judge's name, or None where the eval has none yet.
        judges: The names of all its judges. One that is left alone keeps the file that it had.
    """
    shared = folder / f"{eval_name}.labels.jsonl"
    if judge is None:
        return shared
    own = folder / f"{eval_name}.{_as_file_name(judge)}.labels.jsonl"
    return own if len(judges) > 1 or own.exists() else shared


def _as_file_name(judge: str) -> str:
    """Two judges never get one name, also on a disk that ignores letter case."""
    plain = re.sub(r"[^\w#-]+", "-", judge.lower())[:40]
    return plain if plain == judge else f"{plain}-{digest(judge, 6)}"

"""What changed between two versions, as a unified diff and word by word."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from msgspec import Struct

from bancada.analysis.report import Change
from bancada.analysis.word_diff import Piece, word_diff
from bancada.records.runs import Version

# Characters of unchanged text kept on each side of a change.
CONTEXT = 60


class VersionDiff(Struct):
    changes: list[Change] = []
    unified: str = ""


def diff_versions(
    before: Version, after: Version, observed: Mapping[str, tuple[str, str]], text_of: Callable[[str], str | None]
) -> VersionDiff:
    """`text_of` gives a file's text by its hash, where it is known."""
    diff = VersionDiff()
    parts = {name: (before.parts.get(name, ""), after.parts.get(name, "")) for name in {**before.parts, **after.parts}}
    for name, (old, new) in {**parts, **observed}.items():
        if old != new:
            _add(diff, name, old, new)
    for name in sorted({**before.files, **after.files}):
        old_hash, new_hash = before.files.get(name), after.files.get(name)
        if old_hash == new_hash:
            continue
        old_text, new_text = old_hash and text_of(old_hash), new_hash and text_of(new_hash)
        if old_text is not None and new_text is not None and old_text != new_text:
            _add(diff, name, old_text, new_text)
        else:
            diff.changes.append(
                Change(name, [], "changed" if old_hash and new_hash else "added" if new_hash else "removed")
            )
            _add_unified(diff, name, f"hash {old_hash}" if old_hash else "", f"hash {new_hash}" if new_hash else "")
    return diff


def _add(diff: VersionDiff, name: str, old: str, new: str) -> None:
    diff.changes.append(Change(name, _shortened(word_diff(old, new))))
    _add_unified(diff, name, old, new)


def _add_unified(diff: VersionDiff, name: str, old: str, new: str) -> None:
    sides = [text.split("\n") if text else [] for text in (old, new)]
    import difflib

    lines = difflib.unified_diff(sides[0], sides[1], f"before/{name}", f"after/{name}", lineterm="", n=2)
    diff.unified += "".join(f"{line}\n" for line in lines)


def _shortened(pieces: list[Piece]) -> list[Piece]:
    short: list[Piece] = []
    for index, (kind, text) in enumerate(pieces):
        if kind == "same":
            head = text[:CONTEXT].partition("\n")[0] if index else ""
            tail = text[-CONTEXT:].rpartition("\n")[2] if index < len(pieces) - 1 else ""
            if len(head) + len(tail) + 20 < len(text) or text.count("\n") > 1:
                text = f"{head}…\n…{tail}" if 0 < index < len(pieces) - 1 else f"{head}…{tail}"
        short.append((kind, text))
    return short

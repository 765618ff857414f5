"""What changed between two versions, as a unified diff and word by word."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct

from bancada.analysis.calls import VARIES, as_hash
from bancada.analysis.report import Change
from bancada.records.runs import Version

Piece = tuple[Literal["same", "removed", "added"], str]

# Characters of unchanged text kept on each side of a change.
CONTEXT = 60
# Matching words is quadratic; past this many, whole lines are shown as replaced.
MAX_WORDS = 4000


class VersionDiff(Struct):
    changes: list[Change] = []
    unified: str = ""


def comparable(before: Mapping[str, str], after: Mapping[str, str], *, same_cases: bool) -> dict[str, tuple[str, str]]:
    """The observed parts that differ. One that varies by case says nothing once the cases are others."""
    if not before or not after:
        return {}
    pairs = {name: (before.get(name, ""), after.get(name, "")) for name in {**before, **after}}
    return {
        name: (old, new)
        for name, (old, new) in pairs.items()
        if old not in (new, as_hash(new)) and (same_cases or VARIES not in old + new)
    }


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
    lines = difflib.unified_diff(sides[0], sides[1], f"before/{name}", f"after/{name}", lineterm="", n=2)
    diff.unified += "".join(f"{line}\n" for line in lines)


def word_diff(old: str, new: str) -> list[Piece]:
    """Pieces that spell `old` without the added ones, and `new` without the removed ones."""
    pieces: list[Piece] = []
    for kind, old_lines, new_lines in _blocks(old.splitlines(keepends=True), new.splitlines(keepends=True)):
        old_words, new_words = (re.findall(r"\w+|\s+|.", text, re.S) for text in (old_lines, new_lines))
        fine = kind != "equal" and len(old_words) + len(new_words) <= MAX_WORDS
        blocks = _blocks(old_words, new_words) if fine else [(kind, old_lines, new_lines)]
        for index, (tag, removed, added) in enumerate(blocks):
            # A lone space between two changes reads better as part of them.
            if tag == "equal" and not (removed == " " and 0 < index < len(blocks) - 1):
                _extend(pieces, "same", removed)
            else:
                _extend(pieces, "removed", removed)
                _extend(pieces, "added", added)
    return pieces


def _blocks(old: list[str], new: list[str]) -> list[tuple[str, str, str]]:
    codes = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > MAX_WORDS).get_opcodes()
    return [(tag, "".join(old[i:j]), "".join(new[k:m])) for tag, i, j, k, m in codes]


def _extend(pieces: list[Piece], kind: Literal["same", "removed", "added"], text: str) -> None:
    if not text:
        return
    # Within one changed stretch, all that was removed comes before all that was added.
    at = len(pieces) - (kind == "removed" and bool(pieces) and pieces[-1][0] == "added")
    if at and pieces[at - 1][0] == kind:
        pieces[at - 1] = (kind, pieces[at - 1][1] + text)
    else:
        pieces.insert(at, (kind, text))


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

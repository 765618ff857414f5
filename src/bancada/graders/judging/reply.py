"""Finding a judge's own answer in its reply. Where that is in doubt, there is none."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from bancada.values import as_text

Members = dict[str, Any]

# Each one costs a pass over the rest of the reply.
MOST_BROKEN_OBJECTS = 50

_OPENING = re.compile(r'\{\s*"')
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])?')
_FENCE = re.compile(r"```\w*")
# What a model may change when it quotes.
_LAYOUT = re.compile(r"""[\s"'\\{}]+""")


class _Found(NamedTuple):
    members: Members
    start: int
    end: int


def own_objects(reply: str, key: str, data: str) -> list[Members]:
    """The JSON objects that are the judge's own word: none, if part of the reply might be an answer that is unreadable.

    Args:
        reply: The judge's text.
        key: The member that holds its answer, such as "verdict". Keys are read in lower case.
        data: What it was shown. An object that this holds is only being quoted.
    """
    # Models write \( and \d in a reason, which JSON does not allow.
    text = _ESCAPE.sub(lambda match: match[0] if match[0][1:] else "\\\\", reply)
    found = _objects_in(text)
    edges = [0, *(edge for each in found for edge in (each.start, each.end)), len(text)]
    prose = [_FENCE.sub("", text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    if not found or _may_hold_an_answer(prose, key):
        return []
    shown = _without_layout(data)
    own = [place for place, each in enumerate(found) if not _is_quoted(each, text, shown)]
    answers = [place for place in own if key in found[place].members] or own
    if not any(_stands_apart(prose, place) for place in answers):
        return []
    return [found[place].members for place in answers]


def reason_in(members: Members) -> str:
    return " ".join(as_text(members.get("reason") or "").split())


def word_in(members: Members, key: str) -> str:
    return as_text(members.get(key)).strip().lower()


def _objects_in(text: str) -> list[_Found]:
    decode = json.JSONDecoder(object_pairs_hook=_members, strict=False).raw_decode
    found = []
    position = broken = 0
    while opening := _OPENING.search(text, position):
        try:
            members, position = decode(text, opening.start())
            found.append(_Found(members, opening.start(), position))
        except (ValueError, RecursionError):
            position, broken = opening.end(), broken + 1
            if broken > MOST_BROKEN_OBJECTS:
                return []
    return found


def _members(pairs: list[tuple[str, Any]]) -> Members:
    """A key that is given two values has none."""
    members: Members = {}
    for key, value in pairs:
        members[key.lower()] = value if members.get(key.lower(), value) == value else None
    return members


def _may_hold_an_answer(prose: list[str], key: str) -> bool:
    """An object that was never closed, or a last word in plain text, could overrule those that were read."""
    if prose[0].lstrip().startswith(("{", "[")):
        return True
    in_json = re.search(rf'"(?:{key}|reason)"\s*:', "\n".join(prose), re.I)
    return bool(in_json or re.search(rf"\b{key}\W{{0,3}}(?::|=|is\b)", prose[-1], re.I))


def _stands_apart(prose: list[str], place: int) -> bool:
    """Whether it opens or ends the reply, or has lines of its own. In the middle of a sentence, it is a mention."""
    before, after = prose[place], prose[place + 1]
    opens = place == 0 and not before.strip()
    ends = place == len(prose) - 2 and not after.strip()
    return opens or ends or (before.rstrip(" \t").endswith("\n") and after.lstrip(" \t\r").startswith("\n"))


def _is_quoted(found: _Found, text: str, shown: str) -> bool:
    if _without_layout(text[found.start : found.end]) in shown:
        return True
    # The same members, in another order.
    members = (json.dumps({key: value}, ensure_ascii=False) for key, value in found.members.items())
    return all(_without_layout(member) in shown for member in members)


def _without_layout(text: str) -> str:
    return _LAYOUT.sub("", text).casefold()

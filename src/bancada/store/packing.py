"""A trial as the store holds it. Each call of an agent repeats the history, so what calls share is written once.

A trial with no two calls is its own JSON object, as in format 1. Any other is an array:

    [trial, items, links, calls]

`items` has each distinct message, tool and system prompt. A link is `[earlier link, item]`, and stands for that link's
list with one more item; links count from 1, and 0 is the empty list. `calls` gives each call's messages and tools as
a link, and its system prompt as an item. The trial's own calls are without those three.
"""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct, structs

from bancada.records.calls import Call
from bancada.records.trials import Trial
from bancada.values import to_jsonable

_FIELDS = ("calls", "judge_calls", "aside_calls")


class _Shared(Struct, array_like=True, gc=False):
    messages: int
    tools: int
    instructions: int


class _Packed(Struct, array_like=True):
    trial: Trial
    items: list[Any]
    links: list[tuple[int, int]]
    calls: list[_Shared]


_encode = msgspec.json.Encoder(enc_hook=to_jsonable).encode
_decode_whole = msgspec.json.Decoder(Trial).decode
_decode_packed = msgspec.json.Decoder(_Packed).decode


def pack(trial: Trial) -> bytes:
    if len(trial.calls) < 2 and len(trial.aside_calls) < 2:
        return _encode(trial)
    tables = _Tables()
    shared = [
        _Shared(tables.link(call.messages), tables.link(call.tools), tables.item(call.instructions))
        for field in _FIELDS
        for call in getattr(trial, field)
    ]
    bare = structs.replace(trial, **{field: tuple(map(_bare, getattr(trial, field))) for field in _FIELDS})
    return _encode(_Packed(bare, list(map(msgspec.Raw, tables.items)), list(tables.links), shared))


def _bare(call: Call) -> Call:
    return structs.replace(call, messages=[], tools=[], instructions=None)


class _Tables:
    def __init__(self) -> None:
        self.items: dict[bytes, int] = {}
        self.links: dict[tuple[int, int], int] = {}
        # Calls mostly hold the very same objects, which need not be encoded again.
        self._by_identity: dict[int, int] = {}

    def item(self, value: Any) -> int:
        number = self._by_identity.get(id(value))
        if number is None:
            number = self._by_identity[id(value)] = self.items.setdefault(_encode(value), len(self.items))
        return number

    def link(self, values: list[Any]) -> int:
        link = 0
        for value in values:
            link = self.links.setdefault((link, self.item(value)), len(self.links) + 1)
        return link


def unpack(body: bytes) -> Trial:
    """Its calls are whole, and a message that several of them hold is one object."""
    if body[:1] != b"[":
        return _decode_whole(body)
    packed = _decode_packed(body)
    shared = iter(packed.calls)
    try:
        whole = {
            field: tuple([_whole(call, next(shared), packed) for call in getattr(packed.trial, field)])
            for field in _FIELDS
        }
    except (IndexError, StopIteration):
        raise msgspec.DecodeError("a trial's calls name messages that it does not hold") from None
    return structs.replace(packed.trial, **whole)


def _whole(call: Call, shared: _Shared, packed: _Packed) -> Call:
    return structs.replace(
        call,
        messages=_list_at(shared.messages, packed),
        tools=_list_at(shared.tools, packed),
        instructions=packed.items[shared.instructions],
    )


def _list_at(link: int, packed: _Packed) -> list[Any]:
    values = []
    while link:
        earlier, item = packed.links[link - 1]
        if not 0 <= earlier < link:
            # In a damaged file, links could lead in a circle.
            raise IndexError(earlier)
        values.append(packed.items[item])
        link = earlier
    values.reverse()
    return values

"""What the page may ask of the server."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct, field

from bancada.errors import InputError
from bancada.messages import say
from bancada.store.runs import Store, StoredRun

Human = Literal["pass", "fail"]


class FormField(Struct, frozen=True):
    """What was typed in one box of the form. `name` is a dotted path, or None where the value has no fields."""

    name: str | None
    text: str
    # The box holds JSON, because a list, an object or a boolean belongs here.
    json: bool = False


class ApiRequest(Struct, frozen=True, kw_only=True):
    """A request's query or JSON body. Each route reads the parts that it needs."""

    eval: str = ""
    place: str | None = field(name="in", default=None)
    run: str = ""
    before: str = ""
    case: str = ""
    everything: bool = False

    # The keys of the items that the page has from a queue already.
    listed: list[str] = []
    # The token that an earlier answer gave for taking its change back.
    undo: str = ""

    judge: str = ""
    labelled: bool = False
    key: str = ""
    human: Human | None = None
    # The verdict that the page showed for the output.
    shown_human: Human | None = None

    inbox: bool = False
    # The case as the page showed it, in the server's own JSON text: a browser would round a long number.
    shown: str = ""
    expected: list[FormField] = []
    category: str = ""
    # The new labels and categories that the person was asked about, and means.
    confirmed: list[str] = []


def runs_of(store: Store, asked: ApiRequest) -> list[StoredRun]:
    """The eval's runs, newest first. With no folder given, one at the project's root beats its namesakes."""
    runs = store.runs(asked.eval, asked.place)
    if not runs:
        raise InputError(say("app.no_run_yet", name=asked.eval))
    place = "." if any(stored.run.place == "." for stored in runs) else runs[0].run.place
    return [stored for stored in runs if stored.run.place == place]

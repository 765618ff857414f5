"""What the page may ask of the server."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct, field

from bancada.errors import InputError
from bancada.messages import say
from bancada.store.runs import Store, StoredRun


class FormField(Struct, frozen=True):
    """One box of the form for an expected value. `name` is None where the value has no fields."""

    name: str | None
    text: str
    # The box holds JSON, because the other cases have a number, a list or the like here.
    json: bool = False


class ApiRequest(Struct, frozen=True, kw_only=True):
    """A request's query or JSON body. Each route reads the parts that it needs."""

    eval: str = ""
    place: str | None = field(name="in", default=None)
    run: str = ""
    before: str = ""
    case: str = ""
    everything: bool = False
    labelled: bool = False
    key: str = ""
    human: Literal["pass", "fail"] | None = None
    inbox: bool = False
    expected: list[FormField] = []
    category: str = ""


def runs_of(store: Store, ask: ApiRequest) -> list[StoredRun]:
    """The eval's runs, newest first. With no folder given, one at the project's root beats its namesakes."""
    runs = store.runs(ask.eval, ask.place)
    if not runs:
        raise InputError(say("app.no_run_yet", name=ask.eval))
    place = "." if any(stored.run.place == "." for stored in runs) else runs[0].run.place
    return [stored for stored in runs if stored.run.place == place]

"""The wire formats of the model APIs, one file each. The same code reads our own calls and observed ones."""

from __future__ import annotations

from typing import Any, Protocol

from bancada.models.attachments import Attachment
from bancada.models.request import Request

Json = dict[str, Any]


class Api(Protocol):
    """What each module here provides."""

    PROVIDER: str
    PATH: str

    def write(self, model: str, request: Request, file: Attachment | None) -> Json:
        """The body to send, before the user's `params`."""

    def conversation(self, body: Json) -> tuple[Any, list[Json]]:
        """The system prompt that a request's body holds apart from its turns, and the turns."""

    def read(self, reply: Json) -> Json:
        """The fields of a `Call` that a reply fills."""

    def assemble(self, events: list[Json]) -> Json:
        """The reply that a stream's events add up to, as far as they go."""

"""`${NAME}` in the author's text. It is filled when a call is made, so a secret never enters a version."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from urllib.parse import quote

from bancada.errors import InputError
from bancada.privacy.secrets import HIDDEN

# Capitals only, which leaves most of a shell's or JavaScript's own `${...}` alone.
_REFERENCE = re.compile(r"(?P<escape>\$)?\$\{(?P<name>[A-Z_][A-Z0-9_]*)(?::-(?P<default>[^{}]*))?\}")
# Where the id of the running trial goes.
SESSION = re.compile(r"\{\{\s*session\s*\}\}")
# Hiding a shorter value, such as a port, would garble messages and protect nothing.
SHORTEST_SECRET = 6


def expand(text: str, where: str, environment: Mapping[str, str] = os.environ, wrap: Callable[[str], str] = str) -> str:
    """The text with each `${NAME}` or `${NAME:-default}` replaced by `wrap(value)`. `$${NAME}` stays `${NAME}`."""

    def fill(match: re.Match[str]) -> str:
        if match["escape"]:
            return match[0][1:]
        value = environment.get(match["name"]) or match["default"]
        if value is None:
            raise InputError(
                f"{where} uses the environment variable {match['name']}, which is not set. "
                f"Set it, or give a default with ${{{match['name']}:-default}}. To keep the text as it is, write $${{."
            )
        return wrap(value)

    return _REFERENCE.sub(fill, text)


def values_in(texts: Iterable[str]) -> set[str]:
    """The values that the texts take from the environment, apart from Bancada's own variables."""
    names = {match["name"] for text in texts for match in _REFERENCE.finditer(text)}
    return {os.environ.get(name, "").strip() for name in names if not name.startswith("BANCADA_")}


def hide(text: str, secrets: Iterable[str]) -> str:
    """The text without these values."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            # A server may echo it as it stood in the URL or in JSON.
            for spelling in (secret, quote(secret, safe=""), quote(secret, safe="/+=:@"), json.dumps(secret)[1:-1]):
                text = text.replace(spelling, HIDDEN)
    return text

"""Keeps a config's credentials out of the files that are written, and off the terminal."""

from __future__ import annotations

import re
from typing import Any

from bancada.config.promptfoo.findings import Unsupported
from bancada.messages import say
from bancada.privacy.secrets import HIDDEN, environment_secrets, without_keys
from bancada.values import as_text

# For headers and settings.
SECRET_NAME = re.compile(
    r"(?i)key$|token$|secret|passw|senha|auth(?!or)|authorization|cookie|credential|signature|^sig$"
)
# For a test's variables, where a "token" or a "password" may be what the test is about.
KEY_NAME = re.compile(r"(?i)api[_-]?key|(?:access|auth|api|bearer)[_-]?token|(?:client|api)[_-]?secret|secret[_-]?key")

_IN_TEXT = re.compile(
    r"(?i)(?<=://)[^\s/:@\"]{1,200}:[^\s/@${\"]{1,200}(?=@)|(?:api[_-]?key|token|secret|password|senha)=[\w.%+/-]{8,}"
)
# A shorter value, such as the "ollama" that a local server takes for a key, may be an ordinary word elsewhere.
_SHORTEST = 12


class Keys:
    """The keys that were seen in the config or are in the environment, and whatever is shaped like one."""

    def __init__(self) -> None:
        self._known = {value for value in environment_secrets() if len(value) >= _SHORTEST}

    def add(self, value: Any) -> None:
        text = as_text(value).removeprefix("Bearer ")
        if len(text) >= _SHORTEST and "{{" not in text:
            self._known.add(text)

    def hidden(self, text: str) -> str:
        for key in sorted(self._known, key=len, reverse=True):
            text = text.replace(key, HIDDEN)
        # Split, since `without_keys` would also hide the query of every URL.
        return "://".join(map(without_keys, _IN_TEXT.sub(HIDDEN, text).split("://")))

    def are_in(self, value: Any) -> bool:
        """Whether the data holds a key, or a text under a name that only a key has."""
        if isinstance(value, dict):
            named = any(KEY_NAME.search(name) and _is_literal(item) for name, item in value.items())
            return named or self.are_in([*value, *value.values()])
        if isinstance(value, list):
            return any(map(self.are_in, value))
        return isinstance(value, str) and self.hidden(value) != value

    def refuse(self, value: Any) -> None:
        if self.are_in(value):
            raise Unsupported(say("promptfoo.holds_a_key"))


def _is_literal(value: Any) -> bool:
    return isinstance(value, str) and value != "" and "${" not in value and "{{" not in value


def variable_name(*words: str) -> str:
    """A name for the environment variable that takes a key's place."""
    name = re.sub(r"[^A-Z0-9]+", "_", "_".join(words).upper()).strip("_")
    return name if name[:1].isalpha() else f"KEY_{name}"

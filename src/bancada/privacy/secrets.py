"""Keeps credentials out of messages, versions and the store."""

from __future__ import annotations

import os
import re

HIDDEN = "[hidden]"

_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|SENHA|CREDENTIALS?)(?:_|$)", re.I)
_KEY = re.compile(
    r"\b(?:sk-[\w-]{16,}|gh[pousr]_\w{20,}|hf_\w{20,}|AKIA[0-9A-Z]{16}|AIza[\w-]{30,}|xox[abp]-[\w-]{10,})"
)
_BEARER = re.compile(r"(?<=\bBearer )[\w.~+/=-]{12,}")
_URL = re.compile(r"\b[a-zA-Z][a-zA-Z0-9+]{1,30}://[^\s\"'<>]+")


def safe_url(url: str) -> str:
    """The URL without its credentials and query values."""
    address, mark, query = re.sub(r"(?<=://)[^/?#]*@", "", url).partition("?")
    return address + mark + re.sub(r"=[^&]*", f"={HIDDEN}", query)


def without_keys(text: str) -> str:
    """The text without anything shaped like an API key or a URL's credentials. The same on every machine."""
    text = _BEARER.sub(HIDDEN, _KEY.sub(HIDDEN, text))
    return _URL.sub(lambda match: safe_url(match[0]), text)


def environment_secrets() -> list[str]:
    """The values of the environment variables that are named like secrets, longest first."""
    found = {value for name, value in os.environ.items() if len(value) >= 8 and _SECRET_NAME.search(name)}
    return sorted(found, key=len, reverse=True)


def redact(text: str) -> str:
    """An error message made safe to show: no key, and no secret from the environment."""
    for secret in environment_secrets():
        text = text.replace(secret, HIDDEN)
    return without_keys(text)

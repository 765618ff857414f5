"""A JavaScript regular expression with no flags, as the Python one that matches the same texts."""

from __future__ import annotations

import re

from bancada.errors import InputError

_TOKEN = re.compile(r"\\k<\w+>|\\.|\[(?:\\.|[^\]\\])*\]|\(\?<(?![=!])|\(\?[^:=!<]|\{,|.", re.S)
_ESCAPE = re.compile(r"\\(.)", re.S)
_SPACES = r"\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_DIFFERENT = {"$": r"\Z", ".": r"[^\r\n]", "[^]": r"[\s\S]", "(?<": "(?P<", "{,": r"\{,"}
# Under (?a), which makes \d, \w and \b what they are in JavaScript, \s would lose its other spaces.
_UNDER_ASCII = {r"\s": r"(?u:\s)", r"\S": r"(?u:\S)"}


def as_python_pattern(pattern: str) -> str:
    """It raises `InputError` for what the two read differently and cannot be respelt."""
    letters = {letter for letter in _ESCAPE.findall(pattern) if letter.isalpha()}
    if unknown := sorted(letters - set("bBdDfknrsStuvwWx")):
        raise InputError(
            f"in the regular expression {pattern[:60]}, JavaScript does not read \\{unknown[0]} as Python does"
        )
    only_ascii = bool(letters & set("bBdDwW"))
    return "(?a)" * only_ascii + "".join(_respelt(token, only_ascii) for token in _TOKEN.findall(pattern))


def _respelt(token: str, only_ascii: bool) -> str:
    if token in _DIFFERENT:
        return _DIFFERENT[token]
    if token == "[]" or token.startswith("(?"):
        raise InputError(f"in a regular expression, JavaScript does not read {token} as Python does")
    if token.startswith(r"\k<"):
        return f"(?P={token[3:-1]})"
    if not only_ascii:
        return token
    if token.startswith("["):
        return _ESCAPE.sub(lambda escape: _SPACES + escape[0] if escape[1] == "s" else escape[0], token)
    return _UNDER_ASCII.get(token, token)

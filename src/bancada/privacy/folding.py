"""Text in lower case and without accents, character for character, so that positions hold."""

from __future__ import annotations

import re
import unicodedata

WORD = re.compile(r"[^\W_]+")
COMBINING_ACCENT = re.compile("[\u0300-\u036f]")


def _plain(character: str) -> str:
    if character.isspace():
        return "\n" if character in "\r\n" else " "
    return unicodedata.normalize("NFKD", character)[0].lower()[0] if character.isalnum() else character


def _letter(character: str) -> str:
    return _plain(character) if character.isalpha() else " "


class _Table(dict[int, str]):
    def __init__(self, only_letters: bool) -> None:
        self._fold = _letter if only_letters else _plain
        # Bytes are translated ten times as fast as text, and most Portuguese and English fits in Latin-1.
        self._latin = "".join(map(self._fold, map(chr, range(256)))).encode("latin-1", "replace")

    def __missing__(self, code: int) -> str:
        self[code] = self._fold(chr(code))
        return self[code]

    def apply(self, text: str) -> str:
        try:
            return text.encode("latin-1").translate(self._latin).decode("latin-1")
        except UnicodeEncodeError:
            return text.translate(self)


folded = _Table(only_letters=False).apply
# The same, with a space for whatever is no letter.
letters = _Table(only_letters=True).apply


def folded_value(text: str) -> str:
    """What all spellings of a name or an address share: "jose araujo" for "José  ARAÚJO"."""
    return " ".join(WORD.findall(folded(COMBINING_ACCENT.sub("", text))))

"""Cases that are the same, or nearly."""

from __future__ import annotations

import itertools
import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from bancada.files import file_digest
from bancada.privacy.masking import PLACEHOLDER, renumbered
from bancada.records.cases import Case
from bancada.values import as_text, to_jsonable

# Similarity is the share of two texts' characters that they have in common, in order.
NEAR = 90
# Not between digits, where it is part of a number.
_PUNCTUATION = re.compile(r"""[!?¿¡;"“”'’….,:\u0300-\u036f](?!(?<=\d[.,:])\d)""")
_GRAMS = 32
_COMPARED_CHARACTERS = 8_000
_LONGEST_COMPARED = 4_000


def _ordered(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _ordered(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_ordered(item) for item in value]
    # A number from JSON and the same digits from a spreadsheet are one value.
    return None if value is None else " ".join(as_text(value).split())


def same_key(value: Any) -> str:
    """What equal values share, apart from letter case, spaces and the numbers of their placeholders."""
    text = " ".join(value.split()) if isinstance(value, str) else as_text(_ordered(to_jsonable(value)))
    if "[" in text:
        text = renumbered(text)
    return text.casefold() if text.isascii() else unicodedata.normalize("NFC", text.casefold())


def input_key(case: Case, variables: Sequence[str] = ()) -> str:
    """What duplicates share: the input, the attachment's bytes, and the extra columns that the system reads."""
    if case.file is None and not variables:
        return same_key(case.input)
    file = case.file and (file_digest(case.file) if case.file.is_file() else str(case.file))
    return same_key([case.input, file, *(case.extra.get(name) for name in variables)])


def label_key(case: Case) -> str:
    """With the input, since `[CPF_2]` as an answer means something only beside it."""
    return same_key([case.input, case.expected] if "[" in as_text(case.expected) else case.expected)


def wording(value: Any) -> str:
    """The words of an input, without letter case, accents and punctuation. A chat's instructions are left out."""
    if isinstance(value, list):
        return " ".join(filter(None, map(wording, value)))
    if isinstance(value, dict):
        if "role" in value and "content" in value:
            return "" if value["role"] in ("system", "developer") else wording(value["content"])
        return wording(list(value.values()))
    text = "" if value is None else PLACEHOLDER.sub(r"[\1]", as_text(value))
    return " ".join(_PUNCTUATION.sub("", unicodedata.normalize("NFD", text.casefold())).split())


def nearest(text: str, others: Sequence[str]) -> tuple[int, float] | None:
    """The position and similarity of the wording that is closest to this one, if any is near."""
    from rapidfuzz import fuzz, process

    # Comparing takes the square of the length.
    cut = [other[:_LONGEST_COMPARED] for other in others] if len(text) > _LONGEST_COMPARED else others
    found = process.extractOne(text[:_LONGEST_COMPARED], cut, scorer=fuzz.ratio, score_cutoff=NEAR) if text else None
    return None if found is None else (found[2], found[1] / 100)


def _features(text: str) -> set[int]:
    """Hashes of the words, of runs of two and three, and of both ends. A long text keeps a sample of its runs."""
    words = list(map(zlib.crc32, text.encode().split()))
    triples = set(map(hash, zip(words, words[1:], words[2:], strict=False)))
    if len(words) > _GRAMS:
        return set(sorted(triples)[:_GRAMS])
    ends = {zlib.crc32(f"<{text[:5]}".encode()), zlib.crc32(f"{text[-5:]}>".encode())}
    return triples | set(map(hash, itertools.pairwise(words))) | set(words) | ends


def near_pairs(texts: Sequence[str]) -> Iterator[tuple[int, int, float]]:
    """For each wording that is near an earlier one: that one's position, its own, and their similarity.

    Comparing every pair takes the square of the count, so a text meets only those that share its rarest features.
    """
    holders: dict[int, list[int]] = defaultdict(list)
    for position, text in enumerate(texts):
        if not text:
            continue
        lists = [holders[feature] for feature in _features(text)]
        room = max(6, min(150, _COMPARED_CHARACTERS // len(text)))
        candidates: set[int] = set()
        for earlier in sorted(filter(None, lists), key=len):
            candidates.update(earlier[-room:])
            if len(candidates) >= room:
                break
        if text.count(" ") >= _GRAMS:
            # Long texts are slow to compare, and near ones share many of their runs.
            shared = Counter(itertools.chain.from_iterable(earlier[-_GRAMS:] for earlier in lists))
            candidates = {other for other in candidates if shared[other] >= 2}
        ordered = sorted(candidates)
        if ordered and (found := nearest(text, [texts[other] for other in ordered])):
            yield ordered[found[0]], position, found[1]
        for earlier in lists:
            earlier.append(position)

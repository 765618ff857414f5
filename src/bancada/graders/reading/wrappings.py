"""The ways in which models wrap an answer, each as the `field=` or `extract=` that would unwrap it.

Everything here is found from outputs alone. No expected value comes in.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from bancada.graders.reading.picking import structured
from bancada.values import as_text, to_jsonable

# An answer stands near one end. Reading no further keeps the search cheap on long outputs.
_ENDS = 600
_PER_KIND = 4

_CLAUSE = r"(.+?)(?:[.,:;](?:\s|$)|\s[-–—(]|\s(?:porque|pois|because)\b|\n|$)"
_LINE = r"(.+?)\.?[ \t\r]*(?:\n|$)"
_FENCE = r"(?s)```(?:\w*\n)?(.*?)```"
_FIXED = (
    _FENCE,
    r"^\s*(.+)",
    r"^\W*(\w+)[*\s]*?(?:[.,:;(\n–—]| -|$)",
    rf"^\s*{_CLAUSE}",
    r"^\s*(\(?[A-Z][.)])",
    r"^\W*([A-Z])[.)]",
    r"(?m)^(.*\S)",
    r"\*\*(.+?)\*\*",
    r"\\boxed\{(.+?)\}",
    r"####\s*(.+)",
    r"[\"“](.+?)[\"”]",
)
LAST_AMOUNT = r"((?<!\w)-?\d+(?:[.,]\d+)*)"
JSON_INSIDE = (_FENCE, r"(?s)(\{.*\})")

_TAG = re.compile(r"<(\w{1,30})>")
_KEY = re.compile(r"(?:^|[.!?]\s|\n)[\W_]{0,6}([^\W\d_]{1,20}(?: [^\W\d_]{1,20}){0,2})\**:")
_JSON_KEY = re.compile(r'"(\w{1,30})"\s*:')
_LEAD_IN = re.compile(r"\b([^\W\d_]{2,20} (?:is|é|es|será|seria|como|as))[ :]", re.I)
_NEGATION = re.compile(
    r"\b(?:n[ãa]o|nem|nunca|jamais|exceto|sem|errad[ao]|incorret[ao]|descartad[ao]|"
    r"not|never|neither|nor|except|wrong|incorrect|cannot)\b|n['’]t\b",
    re.I,
)
_DENIAL = re.compile(r"\W*\b(?:n[ãa]o(?: é| se aplica)?|no|not|ou|or)\b\s*(?:[.,;!]|$)|\W*\b(?:ou|or)\b|\**\?", re.I)


def _denies(name: str) -> bool:
    return _NEGATION.search(name.replace("_", " ")) is not None


def _common(outputs: Sequence[Any], find: Callable[[Any], Iterable[str]], limit: int = _PER_KIND) -> list[str]:
    counts = Counter(found for output in outputs for found in dict.fromkeys(find(output)))
    return [found for found, _ in counts.most_common(limit)]


def paths(outputs: Sequence[Any]) -> list[str]:
    """The commonest dotted paths in those outputs that are objects or JSON text."""

    def walk(data: Any, prefix: str = "") -> Iterator[str]:
        if isinstance(data, list) and len(data) == 1:
            data = {"0": data[0]}
        if isinstance(data, dict) and prefix.count(".") < 3:
            for key, item in list(data.items())[:30]:
                yield prefix + key
                yield from walk(item, f"{prefix}{key}.")

    found = _common(outputs, lambda output: walk(to_jsonable(structured(output))), 20)
    return [path for path in found if path and not _denies(path)]


def patterns(outputs: Sequence[Any]) -> list[str]:
    """Regular expressions to try on text outputs, those that name a marker first."""
    texts = [text if len(text) < 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}" for text in map(as_text, outputs)]
    found = [rf"(?s)<{tag}>(.*?)</{tag}>" for tag in _common(texts, _TAG.findall)]
    keys = [key for key in _common(texts, _JSON_KEY.findall) if not _denies(key)]
    found += [rf'"{key}"\s*:\s*"?([^"\n}}]*[^"\s,}}])' for key in keys]
    markers = [rf"\b{key}\**:[*\s]*" for key in _common(texts, lambda text: _KEY.findall(text.lower()))]
    markers += [rf"\b{words}:?\s+" for words in _common(texts, lambda text: _LEAD_IN.findall(text.lower())[-2:])]
    markers = [marker for marker in markers if not _denies(marker.removeprefix(r"\b"))]
    found += [f"(?i){marker}{value}" for marker in markers for value in (_LINE, _CLAUSE)]
    # For a model that wraps only some of its answers.
    optional = [rf"(?i)^(?:[\s\S]*{marker})?{_CLAUSE}" for marker in markers]
    return [*found, *_FIXED, *optional]


def is_asserted(pattern: re.Pattern[str], text: str, answers: set[str]) -> bool:
    """Whether the text gives what the pattern finds as its answer, and does not deny it or list it among others."""
    matches = list(pattern.finditer(text))
    if not matches:
        return False
    start, end = matches[-1].span(1)
    clause = re.split(r"[.,;!?\n]", text[max(0, start - 80) : start])[-1]
    after = text[end : end + 80]
    listed = re.match(r"\W*?[,/]\s*(\w+)", after)
    hedged = listed is not None and listed[1].casefold() in answers
    return not (_denies(clause) or _DENIAL.match(after.partition("\n")[0]) or hedged)

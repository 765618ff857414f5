"""The system prompts, tools and parameters that a function really sent, as named texts that are fit to be committed.

Each of the three is under its own name if every call sent the same. Otherwise that name holds a hash, and each prompt
has a numbered name, such as `system prompt 2`. Baselines of format 1 have no numbered names.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from bancada.analysis.prompt_templates import templates
from bancada.privacy.json_texts import texts_in
from bancada.privacy.secrets import redact
from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.values import digest, to_jsonable

ASPECTS = ("system prompt", "tools", "parameters")
VARIES = "(differs by case; hash "
# Takes the place of a hash over all the cases, once these have changed without a run of them all.
UNKNOWN = f"{VARIES})"
# Prompts are told apart on a sample, so that memory does not grow with the run.
SAMPLED_CASES = 300
REQUESTS_PER_TRIAL = 30
SHORTEST_CASE_TEXT = 8


class _Request(NamedTuple):
    """The texts of `ASPECTS`."""

    instructions: str
    tools: str
    parameters: str


class _Summary:
    """One aspect as format 1 records it: what every trial sent, and a hash of what else trials opened with."""

    def __init__(self) -> None:
        self._shared: set[str] | None = None
        self._openings: set[str] = set()
        self._last: Sequence[str] | None = None

    def add(self, texts: Sequence[str]) -> None:
        # Most trials send what the one before did, and hashing it again would add nothing.
        if texts == self._last:
            return
        self._last = texts
        self._shared = set(texts) if self._shared is None else self._shared.intersection(texts)
        self._openings.add(digest(texts[0]))

    def text(self, trust_shared: bool) -> str:
        shared = sorted(text for text in self._shared or () if text and trust_shared)
        hidden = self._openings - {digest(text) for text in (*shared, "")}
        return "\n\n".join([*map(redact, shared), *([as_hash(sorted(hidden))] if hidden else [])])


class SentTally:
    """Gathers what the trials of a run sent. The result does not depend on the order in which they come."""

    def __init__(self) -> None:
        self._summaries = [_Summary() for _ in ASPECTS]
        self._sample: dict[int, set[_Request]] = {}
        self._cutoff = 2**32
        self._texts: dict[str, str] | None = None

    def add(self, position: int, calls: Sequence[Call]) -> None:
        requests = list(dict.fromkeys(_requests(calls)))
        self._texts = None
        for summary, texts in zip(self._summaries, zip(*requests, strict=True), strict=True):
            summary.add(texts)
        # A scrambled position, so that the sample is spread over a file that is sorted by category or customer.
        rank = position * 2654435761 % 2**32
        if rank < self._cutoff:
            self._sample.setdefault(rank, set()).update(requests[:REQUESTS_PER_TRIAL])
            if len(self._sample) > SAMPLED_CASES:
                self._cutoff = max(self._sample)
                del self._sample[self._cutoff]

    def texts(self) -> dict[str, str]:
        if self._texts is None:
            named = (pair for index in range(len(ASPECTS)) for pair in self._named(index))
            self._texts = {name: text for name, text in named if text}
        return self._texts

    def _named(self, index: int) -> Iterator[tuple[str, str]]:
        # With one case, nothing tells the author's text from the customer's.
        several = len(self._sample) > 1
        summary = self._summaries[index].text(trust_shared=several)
        prompts = self._prompts(index) if several else []
        if prompts in ([], [summary]):
            yield ASPECTS[index], summary
            return
        yield ASPECTS[index], as_hash(summary)
        for number, text in enumerate(prompts, 1):
            yield f"{ASPECTS[index]} {number}", text

    def _prompts(self, index: int) -> list[str]:
        cases: dict[str, set[int]] = defaultdict(set)
        tools: dict[str, set[str]] = defaultdict(set)
        for rank, requests in self._sample.items():
            for request in requests:
                cases[request[index]].add(rank)
                tools[request[index]].add(request.tools)
        if len(cases) == 1:
            return []
        # Tools tell agents apart, unless they too differ from case to case.
        usage = Counter(given for requests in self._sample.values() for given in {item.tools for item in requests})
        agents = {text: min(given) for text, given in tools.items()} if min(usage.values()) > 1 else {}
        return [redact(text) for text in templates(cases, {} if ASPECTS[index] == "parameters" else agents)]


def _requests(calls: Sequence[Call]) -> Iterator[_Request]:
    last = None
    for call in calls:
        sent = (call.instructions, call.tools, call.params)
        if sent != last:
            yield _Request(call.instructions or "", "\n".join(map(_json, call.tools)), _json(call.params))
        last = sent


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True) if value else ""


def as_hash(value: Any) -> str:
    """What is committed in place of a text that may hold a case's words."""
    return f"{VARIES}{digest(value)})"


def without_case_text(
    observed: Mapping[str, str], cases: Sequence[Case], is_personal: Callable[[str], bool] = lambda _: False
) -> dict[str, str]:
    """What a baseline may hold of `observed`.

    Cases that sent the same text may still have put their own words in it, as when they are about one customer.
    A prompt that only some cases sent may also hold what the system looked up, which `is_personal` tells by the line.
    """
    if not observed:
        return {}
    counts = Counter(text for case in cases for text in set(_case_texts(case)))
    repeated = [text for text, count in counts.items() if count > 1]
    in_all = [text for text, count in counts.items() if count == len(cases)]

    def hidden(text: str, words: list[str]) -> str:
        return as_hash(text) if any(word in text for word in words) else text

    committed = {}
    for name, text in observed.items():
        if name == "model" or text.startswith(VARIES):
            committed[name] = text
        elif name in ASPECTS:
            committed[name] = hidden(text, in_all)
        else:
            lines = [line for words in repeated if words in text for line in words.split("\n") if line.strip()]
            lines += filter(is_personal, text.split("\n"))
            committed[name] = "\n".join(hidden(line, lines) for line in text.split("\n"))
    return committed


def _case_texts(case: Case) -> Iterator[str]:
    yield from _texts_in(case.input)
    # One plain word in another column is a setting, such as a language, which the author's text may well name.
    yield from (text for text in _texts_in(case.extra) if not text.isalpha())


def _texts_in(value: Any) -> Iterator[str]:
    texts = (text.strip() for path, text in texts_in(to_jsonable(value), "case") if path)
    return (text for text in texts if len(text) >= SHORTEST_CASE_TEXT)

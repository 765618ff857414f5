"""Finds the prompts behind the texts that a run's cases sent, and cuts from each what differs by case.

The result is committed, so a word stays only if every case that used that prompt sent it, and two cases at least did.
"""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Set

GAP = "[…]"
# Lines that differ are compared word by word up to this many words, which bounds the time and memory that it takes.
MAX_WORDS = 2000
# Fewer words than this between two gaps are shared by chance.
SHORTEST_STRETCH = 3
# Texts that begin and end with this many words in common come from one prompt, however long the rest is.
LONG_FRAME = 8

_IN_A_NAME = re.compile(r"[\d@]|^d[aeo]s?$")
_WORD = re.compile(r"\n|[^\S\n]*\S+|[^\S\n]+")


def templates(cases_by_text: Mapping[str, Set[int]], agents: Mapping[str, Hashable]) -> list[str]:
    """Each prompt once, with `GAP` where its cases differ. The most used comes first.

    Args:
        cases_by_text: The cases that sent each text.
        agents: For each text, something that tells its agent from others, such as the names of its tools.
    """
    total = len(set().union(*cases_by_text.values()))
    texts = sorted(text for text in cases_by_text if text.strip())
    others = [text for text in texts if len(cases_by_text[text]) < total]
    groups = [[text] for text in texts if len(cases_by_text[text]) == total]
    groups += _merge_alike(_by_commonest_line(others, cases_by_text, agents), agents)
    sizes = [len(set().union(*(cases_by_text[text] for text in group))) for group in groups]
    least = 2.0
    if sizes.count(1) > max(2, len(groups) / 2):
        # Most cases have a text of their own, so two that share one are more likely about one customer.
        least = max(3, total / 5)
    # A line that is one case's in one prompt stays out of the others too, even if only that customer reaches them.
    private = set().union(*map(_differing_lines, groups))
    used: Counter[str] = Counter()
    for group, size in zip(groups, sizes, strict=True):
        if size >= least:
            used[_template(group, private if size < total else set())] += size
    return sorted((text for text in used if text.replace(GAP, "").strip()), key=lambda text: (-used[text], text))


def _lines(text: str) -> set[str]:
    return {line for line in text.split("\n") if line.strip()}


def _differing_lines(group: list[str]) -> set[str]:
    lines = list(map(_lines, group))
    return set.union(*lines) - set.intersection(*lines)


def _by_commonest_line(
    texts: list[str], cases_by_text: Mapping[str, Set[int]], agents: Mapping[str, Hashable]
) -> list[list[str]]:
    """The author's lines are sent by more cases than a customer's, so a text's commonest line names its prompt."""
    cases_by_line: dict[str, set[int]] = defaultdict(set)
    for text in texts:
        for line in _lines(text):
            cases_by_line[line] |= cases_by_text[text]
    groups = defaultdict(list)
    for text in texts:
        commonest = max(_lines(text), key=lambda line: (len(cases_by_line[line]), len(line), line))
        groups[commonest, agents.get(text)].append(text)
    return list(groups.values())


def _merge_alike(groups: list[list[str]], agents: Mapping[str, Hashable]) -> list[list[str]]:
    """A prompt of one line has no line in common. Its texts are neighbours when sorted by their start or their end."""
    for direction in (1, -1):
        ordered = sorted(groups, key=lambda group: group[0][::direction])
        groups = ordered[:1]
        for group in ordered[1:]:
            last = groups[-1][-1]
            if agents.get(last) == agents.get(group[0]) and _same_frame(last, group[0]):
                groups[-1].extend(group)
            else:
                groups.append(group)
    return groups


def _same_frame(one: str, other: str) -> bool:
    from rapidfuzz.distance import Postfix, Prefix

    length = Prefix.similarity(one, other)
    start, end = one[:length], one[len(one) - Postfix.similarity(one[length:], other[length:]) :]
    shared = len(start.split()) + len(end.split())
    return ":" in start or shared >= min(LONG_FRAME, max(len(one.split()), len(other.split())) / 2)


def _template(group: list[str], private: Set[str]) -> str:
    from rapidfuzz.distance import LCSseq

    common = set.intersection(*map(_lines, group))
    first, *rest = (_tokens(text, common) for text in group)
    # The places in `first` that every text has, and those before which some text has more.
    kept = list(range(len(first)))
    gaps: set[int] = set()
    for tokens in rest:
        still = []
        for change in LCSseq.opcodes([first[place] for place in kept], tokens):
            if change.tag == "equal":
                still += kept[change.src_start : change.src_end]
            elif change.tag == "insert":
                gaps.add(kept[change.src_start] if change.src_start < len(kept) else len(first))
        kept = still
    shared = {place for place in kept if first[place] not in private}
    shared -= _rest_of_values(first, shared, gaps, common)
    pieces: list[str | None] = []
    for place in range(len(first) + 1):
        if place in gaps:
            pieces.append(None)
        if place < len(first):
            pieces.append(first[place] if place in shared else None)
    return _joined(pieces, common)


def _rest_of_values(tokens: list[str], shared: Set[int], gaps: Set[int], common: Set[str]) -> set[int]:
    """The places of the names and numbers that touch a gap, such as a surname that every customer happens to have."""
    cut = [place for place in range(len(tokens)) if place not in shared]
    starts = [(place - 1, -1) for place in (*cut, *gaps)] + [(place + 1, 1) for place in cut]
    found: set[int] = set()
    for place, step in starts + [(place, 1) for place in gaps]:
        while place in shared and place not in found and tokens[place] not in common:
            # The token on the left of the step ends a label or a sentence.
            ended = tokens[min(place, place - step)].endswith((":", ".", "!", "?"))
            word = tokens[place].strip()
            if ended or word.endswith(":") or not (word[:1].isupper() or _IN_A_NAME.search(word)):
                break
            found.add(place)
            place += step
    return found


def _tokens(text: str, common: Set[str]) -> list[str]:
    """A line that every text has is one token, and any other is its words."""
    tokens: list[str] = []
    words = 0
    for line in text.split("\n"):
        split = [line] if line in common else _WORD.findall(line, 0, 20 * MAX_WORDS)
        words += len(split) - 1
        if words > MAX_WORDS or sum(map(len, split)) < len(line):
            split = [line]
        tokens += [*split, "\n"]
    return tokens[:-1]


def _joined(pieces: list[str | None], common: Set[str]) -> str:
    """The tokens as text, where None is a gap."""
    runs = [list(run) for _, run in itertools.groupby(pieces, key=lambda piece: piece is None)]
    text = ""
    in_gap = False
    for index, run in enumerate(runs):
        stretch = "".join(filter(None, run))
        between_gaps = 0 < index < len(runs) - 1
        by_chance = len(stretch.split()) < SHORTEST_STRETCH and ":" not in stretch and common.isdisjoint(run)
        if run[0] is None or (between_gaps and by_chance):
            in_gap = True
            continue
        if in_gap:
            text = _with_gap(text) + ("\n" if run[0] in common else "")
        text, in_gap = text + stretch, False
    return _with_gap(text) if in_gap else text


def _with_gap(text: str) -> str:
    return text + GAP if text[-1:] in ("", "\n") else f"{text} {GAP}"

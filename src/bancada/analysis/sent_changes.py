"""Which of the prompts, tools and parameters that a function sent have changed. `sent` describes the texts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from bancada.analysis.prompt_templates import GAP
from bancada.analysis.sent import ASPECTS, UNKNOWN, VARIES, as_hash

# Two texts are one prompt, edited, when this share of their words is the same.
ALIKE = 0.5
WORDS_IN_A_NAME = 6

Pair = tuple[str, str]


def comparable(
    before: Mapping[str, str], after: Mapping[str, str], *, same_cases: bool, same_version: bool = True
) -> dict[str, Pair]:
    """The observed texts that differ, old and new, by a name that a person can tell each by.

    Args:
        same_cases: Both runs had the same cases. Otherwise, what varies by case says nothing.
        same_version: Both had the same version. A prompt that only one of them sent is then put down to chance.
    """
    if not before or not after:
        return {}
    changes = {}
    for aspect in ("model", *ASPECTS):
        olds, news = _numbered(before, aspect), _numbered(after, aspect)
        old, new = before.get(aspect, ""), after.get(aspect, "")
        differs = old not in (new, as_hash(new), UNKNOWN) and new != as_hash(old)
        found: list[Pair] = []
        if olds or (news and differs):
            # Without numbered texts, a baseline of format 1 may have sent prompts that it does not show.
            show_lone = same_cases and bool(olds) and (differs or not same_version)
            sides = olds or _unnumbered(old, news), news or _unnumbered(new, olds)
            found = list(_changed(*sides, same_cases, show_lone))
        if not found and differs and (same_cases or VARIES not in old + new):
            found = [(old, new)]
        for number, pair in enumerate(found, 1):
            name = _name(aspect, pair) if max(len(olds), len(news)) > 1 else aspect
            changes[f"{name} ({number})" if name in changes else name] = pair
    return changes


def _numbered(observed: Mapping[str, str], aspect: str) -> list[str]:
    return [text for name, text in observed.items() if name.startswith(f"{aspect} ")]


def _unnumbered(summary: str, others: list[str]) -> list[str]:
    """The prompts in a text that may join several, as far as the other run's prompts show where they end."""
    rest = "\n\n" + summary.partition(VARIES)[0].removesuffix("\n\n") + "\n\n"
    prompts = []
    for other in others:
        if f"\n\n{other}\n\n" in rest:
            prompts.append(other)
            rest = rest.replace(f"\n\n{other}\n\n", "\n\n", 1)
    return [*prompts, rest[2:-2]] if rest.strip() else prompts


def _changed(olds: list[str], news: list[str], same_cases: bool, show_lone: bool) -> Iterator[Pair]:
    olds, news = [text for text in olds if text not in news], [text for text in news if text not in olds]
    words = {text: Counter(re.findall(r"\w+", text)) for text in (*olds, *news)}

    def likeness(pair: Pair) -> float:
        one, other = words[pair[0]], words[pair[1]]
        return (one & other).total() / max(1, min(one.total(), other.total()))

    for old, new in sorted(((old, new) for old in olds for new in news), key=likeness, reverse=True):
        if old in olds and new in news and (show_lone or likeness((old, new)) >= ALIKE):
            olds.remove(old)
            news.remove(new)
            old, new = _reconciled(old, new, same_cases)
            if old != new:
                yield old, new
    if show_lone:
        yield from ((old, "") for old in olds)
        yield from (("", new) for new in news)


def _reconciled(old: str, new: str, same_cases: bool) -> Pair:
    """The two texts without the differences that come of hiding what belongs to the cases."""
    hashes = {as_hash(line) for line in new.split("\n")}.intersection(old.split("\n"))
    new_lines = [as_hash(line) if as_hash(line) in hashes else line for line in new.split("\n")]
    old_lines = old.split("\n")
    if same_cases:
        return old, "\n".join(new_lines)
    # Other cases have more or less in common, so one run may show words where the other has a gap.
    if (GAP not in new and _fits(new, old)) or (GAP not in old and _fits(old, new)):
        return old, old
    for lines, others in ((new_lines, old_lines), (old_lines, new_lines)):
        patterns = [line for line in others if GAP in line and line != GAP and line not in lines]
        for index, line in enumerate(lines):
            if line not in others:
                lines[index] = next((pattern for pattern in patterns if _fits(line, pattern)), line)
    return "\n".join(old_lines), "\n".join(new_lines)


def _fits(text: str, template: str) -> bool:
    """Whether the text is the template with something in each gap."""
    first, *middle = (piece.strip() for piece in template.split(GAP))
    if not middle:
        return False
    last = middle.pop()
    if not text.strip().startswith(first) or not text.strip().endswith(last):
        return False
    place = 0
    for piece in (first, *middle, last):
        place = text.find(piece, place)
        if place < 0:
            return False
        place += len(piece)
    return True


def _name(aspect: str, pair: Pair) -> str:
    text = pair[1] or pair[0]
    if aspect == "tools":
        names = list(dict.fromkeys(re.findall(r'"name": "([\w.-]+)"', text)))
        return f"tools ({', '.join(names[:3])})" if names else aspect
    if aspect != "system prompt" or text.startswith(VARIES):
        return aspect
    words = text.split()
    return f'{aspect} "{" ".join(words[:WORDS_IN_A_NAME])}{"…" if len(words) > WORDS_IN_A_NAME else ""}"'

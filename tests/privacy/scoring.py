"""Scores masking on tickets whose `personal` column lists what each holds. The tickets are model-written."""

import re
from dataclasses import dataclass, field

from bancada.privacy.masking import Masker


@dataclass
class Score:
    names: list[bool] = field(default_factory=list)
    others: list[bool] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    extra: list[str] = field(default_factory=list)

    def __str__(self):
        names, others = (f"{sum(hits)} of {len(hits)}" for hits in (self.names, self.others))
        return f"{names} names and {others} other values masked, and {len(self.extra)} things that are not personal"


def scored(tickets):
    """A value counts only if every letter and digit of it is masked. Each ticket is masked by itself."""
    score = Score()
    for ticket in tickets:
        text, masker = ticket["input"], Masker()
        masker.learn({"input": text})
        spans = [range(found.start, found.end) for found in masker.find(text, "input")]
        hidden, personal = set().union(*spans), set()
        for each in ticket["personal"]:
            start = text.index(each["value"])
            places = {start + match.start() for match in re.finditer(r"\w", each["value"])}
            personal |= places
            (score.names if each["kind"] == "name" else score.others).append(places <= hidden)
            if not places <= hidden:
                score.missed.append(f"{each['value']!r} in {masker.text(text, 'input')!r}")
        values = {each["value"] for each in ticket["personal"]}
        extra = [text[span.start : span.stop] for span in spans if personal.isdisjoint(span)]
        score.extra += [written for written in extra if not any(written in value for value in values)]
    return score

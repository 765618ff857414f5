"""How many cases each category has, and how many it needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from bancada.cases.categories import category_key, unify
from bancada.cases.columns import SUGGESTED_CATEGORY
from bancada.cases.rows import is_waiting
from bancada.curation.sources import NO_CATEGORY
from bancada.records.cases import Case
from bancada.stats.rates import cases_needed
from bancada.values import as_text

_LONGEST_LABEL = 60


class Context(Struct, kw_only=True):
    """What an eval adds to its cases."""

    floor: Callable[[str], float | None] = lambda category: None
    min_cases: int | None = None
    # Categories that the gate names, which must have cases.
    gated: Sequence[str] = ()
    variables: Sequence[str] = ()
    # Each case's category as the run has it, by id.
    categories: Mapping[str, str | None] | None = None
    # The label that a case expects, if the eval grades labels.
    label_of: Callable[[Case], str | None] | None = None
    examples: Sequence[str] | None = None
    instructions: str = ""

    def needs(self, category: str) -> int:
        """The cases that it takes to prove the category's floor."""
        return max(cases_needed(self.floor(category)), self.min_cases or 0)


class Size(Struct, omit_defaults=True):
    """One category's cases, beside the total that it needs."""

    category: str
    cases: int
    needs: int
    waiting: int = 0

    @property
    def lacks(self) -> int:
        """The cases still to find. One that waits for its label has been found."""
        return max(0, self.needs - self.cases - self.waiting)


def categories_of(cases: Sequence[Case], context: Context) -> list[str | None]:
    """The category that each case counts under or, if it waits for a label, is meant for."""
    running = [case for case in cases if not is_waiting(case)]
    known = context.categories
    if known is None:
        known = _labels_as_categories(running) or {case.id: case.category for case in running}
    return [known.get(case.id) or case.category or _suggested(case) for case in cases]


def _suggested(case: Case) -> str | None:
    if is_waiting(case) and case.extra.get(SUGGESTED_CATEGORY):
        return as_text(case.extra[SUGGESTED_CATEGORY]).strip()
    return None


def _labels_as_categories(cases: Sequence[Case]) -> dict[str, str | None]:
    """Without the eval, labels are taken for categories where they look like a classifier's: short, and repeated."""
    labels = {c.id: c.expected for c in cases if isinstance(c.expected, str) and len(c.expected) <= _LONGEST_LABEL}
    different = set(map(category_key, labels.values()))
    if any(case.category for case in cases) or not len(different) < len(labels) == len(cases):
        return {}
    spelling = unify(labels.values())
    return {id: spelling[label] or None for id, label in labels.items()}


def sizes(cases: Sequence[Case], context: Context) -> list[Size]:
    """Every category that a case or the gate names, in alphabetical order."""
    names: dict[str, str] = {}
    counts: Counter[tuple[str, bool]] = Counter()
    pairs = zip(cases, categories_of(cases, context), strict=True)
    # The spelling of the cases that run comes first.
    for case, category in sorted(pairs, key=lambda pair: is_waiting(pair[0])):
        if category or not is_waiting(case):
            key = category_key(category or NO_CATEGORY)
            names.setdefault(key, category or NO_CATEGORY)
            counts[key, is_waiting(case)] += 1
    for name in context.gated:
        names.setdefault(category_key(name), name)
    found = (Size(name, counts[key, False], context.needs(name), counts[key, True]) for key, name in names.items())
    return sorted(found, key=lambda size: size.category)

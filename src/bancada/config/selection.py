"""Running only some cases: `--category` and `--case`."""

from __future__ import annotations

from collections.abc import Sequence

from bancada.analysis.report import NO_CATEGORY
from bancada.cases.categories import category_key
from bancada.errors import InputError, did_you_mean
from bancada.records.cases import CaseKey


def select(keys: Sequence[CaseKey], categories: Sequence[str], ids: Sequence[str]) -> Sequence[int]:
    """The positions of the cases that are in one of these categories or have one of these ids. With neither, all."""
    if not categories and not ids:
        return range(len(keys))
    wanted, named = set(map(category_key, categories)), set(ids)
    return [p for p, key in enumerate(keys) if key.id in named or category_key(key.category or NO_CATEGORY) in wanted]


def check_filters(keys: Sequence[CaseKey], categories: Sequence[str], ids: Sequence[str]) -> None:
    """Each filter must match a case: a misspelt one would quietly test less."""
    names = {key.category or NO_CATEGORY for key in keys}
    for category in categories:
        if category_key(category) not in set(map(category_key, names)):
            raise InputError(f'No case has the category "{category}".{did_you_mean(category, names)}')
    known = {key.id for key in keys}
    for name in ids:
        if name not in known:
            raise InputError(f'No case has the id "{name}".{did_you_mean(name, known)}')

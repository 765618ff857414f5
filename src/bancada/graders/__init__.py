"""The built-in graders. Start with the simplest that settles the question, and use a judge on what is left."""

from __future__ import annotations

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bancada.graders.budgets import max_cost, max_seconds
    from bancada.graders.citations import cites
    from bancada.graders.dates import date
    from bancada.graders.equality import exact, label
    from bancada.graders.fieldwise import fields
    from bancada.graders.grounding import no_invented_numbers
    from bancada.graders.judging import judge
    from bancada.graders.numeric import number
    from bancada.graders.personal import no_personal_data
    from bancada.graders.queries import sql
    from bancada.graders.rules import contains, excludes, matches, max_words
    from bancada.graders.shapes import schema
    from bancada.graders.threshold import at_least
    from bancada.graders.tools import tools_called

__all__ = [
    "at_least", "cites", "contains", "date", "exact", "excludes", "fields", "judge", "label", "matches", "max_cost",
    "max_seconds", "max_words", "no_invented_numbers", "no_personal_data", "number", "schema", "sql", "tools_called",
]  # fmt: skip

# Loaded on first use. No module shares a grader's name, or importing it would hide the grader.
_HOMES = {
    "at_least": "threshold",
    "cites": "citations",
    "contains": "rules",
    "date": "dates",
    "exact": "equality",
    "excludes": "rules",
    "fields": "fieldwise",
    "judge": "judging",
    "label": "equality",
    "matches": "rules",
    "max_cost": "budgets",
    "max_seconds": "budgets",
    "max_words": "rules",
    "no_invented_numbers": "grounding",
    "no_personal_data": "personal",
    "number": "numeric",
    "schema": "shapes",
    "sql": "queries",
    "tools_called": "tools",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'bancada.graders' has no attribute {name!r}")
        return getattr(importlib.import_module(f"bancada.graders.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__

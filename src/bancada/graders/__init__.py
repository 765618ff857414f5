"""The built-in graders. Start with the simplest that settles the question, and use a judge on what is left."""

from __future__ import annotations

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bancada.graders.builtin.at_least import at_least
    from bancada.graders.builtin.cites import cites
    from bancada.graders.builtin.contains import contains
    from bancada.graders.builtin.date import date
    from bancada.graders.builtin.equals import equals
    from bancada.graders.builtin.exact import exact
    from bancada.graders.builtin.excludes import excludes
    from bancada.graders.builtin.faithful import faithful
    from bancada.graders.builtin.fields import fields
    from bancada.graders.builtin.is_json import is_json
    from bancada.graders.builtin.judge import judge
    from bancada.graders.builtin.label import label
    from bancada.graders.builtin.matches import matches
    from bancada.graders.builtin.max_cost import max_cost
    from bancada.graders.builtin.max_seconds import max_seconds
    from bancada.graders.builtin.max_tool_calls import max_tool_calls
    from bancada.graders.builtin.max_words import max_words
    from bancada.graders.builtin.negated import negated
    from bancada.graders.builtin.no_invented_numbers import no_invented_numbers
    from bancada.graders.builtin.no_personal_data import no_personal_data
    from bancada.graders.builtin.number import number
    from bancada.graders.builtin.only import only
    from bancada.graders.builtin.retrieved import retrieved
    from bancada.graders.builtin.schema import schema
    from bancada.graders.builtin.sql import sql
    from bancada.graders.builtin.starts_with import starts_with
    from bancada.graders.builtin.tools_called import tools_called
    from bancada.graders.builtin.tools_not_called import tools_not_called

__all__ = [
    "at_least", "cites", "contains", "date", "equals", "exact", "excludes", "faithful", "fields", "is_json", "judge",
    "label", "matches", "max_cost", "max_seconds", "max_tool_calls", "max_words", "negated", "no_invented_numbers",
    "no_personal_data", "number", "only", "retrieved", "schema", "sql", "starts_with", "tools_called",
    "tools_not_called",
]  # fmt: skip

# Each is imported on first use, from the file of its name in builtin/.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'bancada.graders' has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.builtin.{name}"), name)

    def __dir__() -> list[str]:
        return __all__

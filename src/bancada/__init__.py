"""Bancada: run a system on labelled cases and get a verdict you can trust, per category."""

from __future__ import annotations

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bancada.cases.source import CaseFile
    from bancada.config.spec import Eval
    from bancada.errors import BancadaError
    from bancada.records.cases import Case
    from bancada.records.gate import Gate
    from bancada.records.grades import Grade
    from bancada.records.trials import Output
    from bancada.systems.command import Command
    from bancada.systems.http import Http
    from bancada.systems.prompt import Prompt
    from bancada.systems.recorded import Recorded

__all__ = [
    "BancadaError",
    "Case",
    "CaseFile",
    "Command",
    "Eval",
    "Gate",
    "Grade",
    "Http",
    "Output",
    "Prompt",
    "Recorded",
]

# Loaded on first use: pytest imports this package for its plugin in every project that has it installed.
_HOMES = {
    "BancadaError": "errors",
    "Case": "records",
    "CaseFile": "cases.source",
    "Command": "systems.command",
    "Eval": "evals.eval",
    "Gate": "records",
    "Grade": "records",
    "Http": "systems.http",
    "Output": "records",
    "Prompt": "systems.prompt",
    "Recorded": "systems.recorded",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'bancada' has no attribute {name!r}")
        return getattr(importlib.import_module(f"bancada.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__

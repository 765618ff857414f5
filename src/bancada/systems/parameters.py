"""What a function asks for after its input: `state`, `session`, `file`, or a column of the case."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from bancada.errors import InputError, did_you_mean
from bancada.models import trial_context
from bancada.records.cases import Case

_BY_PLACE = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_ANY_NUMBER = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Parameters:
    """A parameter with a default keeps it, but for `file`, and for `state` in an eval that has one.

    Args:
        name: The function's name, for messages.
        has_state: Whether the eval has a `state`. If not, a parameter of that name is a column like any other.
    """

    def __init__(self, function: Callable[..., Any], name: str, *, has_state: bool) -> None:
        self._name = name
        self._has_state = has_state
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):
            parameters = [inspect.Parameter("input", inspect.Parameter.POSITIONAL_ONLY)]
        first = parameters[0] if parameters else None
        self._takes_input = first is not None and first.kind in (*_BY_PLACE, inspect.Parameter.VAR_POSITIONAL)
        self._file_first = first is not None and first.name == "file"
        asked = [parameter for parameter in parameters[1:] if self._is_asked_for(parameter)]
        self._positional = [each.name for each in asked if each.kind is each.POSITIONAL_ONLY]
        self._named = [each.name for each in asked if each.kind is not each.POSITIONAL_ONLY]
        own = {"file", "session", "state"} if has_state else {"file", "session"}
        self.columns = frozenset(each.name for each in asked) - own

    def _is_asked_for(self, parameter: inspect.Parameter) -> bool:
        if parameter.kind in _ANY_NUMBER:
            return False
        if parameter.default is parameter.empty:
            return True
        return parameter.name == "file" or (parameter.name == "state" and self._has_state)

    def check(self, cases: Sequence[Case]) -> None:
        if not self._takes_input:
            raise InputError(
                f"The system {self._name} is called with the case's input as its first argument, and cannot take "
                f"that. Wrap it, as in: system=lambda case: {self._name}(**case)"
            )
        for column in sorted(self.columns):
            if cases and not any(column in case.extra for case in cases):
                remedy = self._remedy(column, cases[0])
                raise InputError(
                    f'The system {self._name} has the parameter "{column}", and no column fills it.{remedy}'
                )

    def _remedy(self, column: str, case: Case) -> str:
        if column == "state":
            return " Give the eval a state, as in Eval(..., state=open_shop)."
        if column == "expected":
            return " The expected value never reaches a system."
        if isinstance(case.input, dict) and column in case.input:
            return f" To spread the input's fields, wrap it: system=lambda case: {self._name}(**case)"
        hint = did_you_mean(column, {*case.extra, "file", "session", "state"})
        return f" Add that column, or give the parameter a default.{hint}"

    def call(self, function: Callable[..., Any], case: Case) -> Any:
        if case.file is not None and (case.input is None or self._file_first):
            given: Any = case.file
        else:
            given = _own_copy(case.input)
        if not self._named and not self._positional:
            return function(given)
        positional = [self._value(name, case) for name in self._positional]
        return function(given, *positional, **{name: self._value(name, case) for name in self._named})

    def _value(self, name: str, case: Case) -> Any:
        if name in self.columns:
            # A spreadsheet's empty cell is left out of the case.
            return _own_copy(case.extra.get(name))
        if name == "file":
            return case.file
        if name == "session":
            return trial_context.session()
        trial = trial_context.current.get()
        return trial.state if trial else None


def _own_copy(value: Any) -> Any:
    """A system that appends to a chat history must not change the next trial's input."""
    return copy.deepcopy(value) if isinstance(value, list | dict) else value

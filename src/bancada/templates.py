"""The author's text with `{{ variables }}` filled from a case. The values are data and are never rendered."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import msgspec

from bancada.errors import InputError
from bancada.records.cases import Case
from bancada.values import as_text, to_jsonable


def dump(value: Any) -> str:
    """The filter of that name: JSON with no spaces. MiniJinja's `tojson` also escapes the text for HTML."""
    return msgspec.json.encode(value).decode()


class Template:
    """Rendered with `input` and the case's extra columns, and never with the expected value.

    Args:
        source: The text, in MiniJinja's syntax.
        name: What error messages call it, such as "Prompt's template".
    """

    def __init__(self, source: str, name: str) -> None:
        self.source = source
        self.name = name
        self.variables: frozenset[str] = frozenset()
        self._environment: Any = None
        if source != "{{ input }}" and any(mark in source for mark in ("{{", "{%", "{#")):
            self._compile()

    def _compile(self) -> None:
        import minijinja

        self._environment = minijinja.Environment(
            templates={"text": self.source},
            undefined_behavior="strict",
            keep_trailing_newline=True,
            filters={"dump": dump},
            finalizer=lambda value: as_text(value) if isinstance(value, dict | list) else NotImplemented,
        )
        try:
            names = self._environment.undeclared_variables_in_template("text")
        except minijinja.TemplateError as error:
            raise InputError(
                f"{self.name} is not a valid template: {error.message}. "
                "Put literal braces between {% raw %} and {% endraw %}."
            ) from None
        self.variables = frozenset(names) - {"input"}

    def __reduce__(self) -> tuple[Any, ...]:
        """A case's own graders are sent to a cluster's workers with it."""
        return Template, (self.source, self.name)

    def render(self, case: Case) -> str:
        value = "" if case.input is None or case.input == case.file else case.input
        if self._environment is None:
            return as_text(value) if self.source == "{{ input }}" else self.source
        import minijinja

        extras = {name: to_jsonable(case.extra[name]) for name in self.variables if case.extra.get(name) is not None}
        try:
            return str(self._environment.render_template("text", input=to_jsonable(value), **extras))
        except minijinja.TemplateError as error:
            missing = ", ".join(f'"{name}"' for name in sorted(self.variables - extras.keys()))
            problem = f"has no value for {missing}" if missing else f"does not fit it ({error.message})"
            raise InputError(
                f"{self.name}: case {case.id} {problem}. A template sees `input` and the case's extra columns."
            ) from None

    def check(self, cases: Sequence[Case]) -> None:
        """Raise `InputError` for the first case that it cannot be rendered with."""
        if self._environment is not None:
            for case in cases:
                self.render(case)

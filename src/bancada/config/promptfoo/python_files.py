"""What promptfoo's Python assertions and providers share when an eval runs: their function, and their `context`."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bancada.errors import InputError, Unscored
from bancada.files import display_path
from bancada.messages import say
from bancada.records.cases import Case
from bancada.values import digest, to_jsonable

# The column for a test's variables that are not in its input.
OTHER_VARIABLES = "vars"
# promptfoo's `context` has these, and Bancada's does not.
ABSENT = ("prompt", "test", "provider", "providerResponse", "logProbs", "trace", "metadata")


def load_function(path: Path, name: str) -> Callable[..., Any]:
    """A function of a file whose own name need not be a module's. The modules beside it can be imported."""
    path = path.resolve()
    if not path.is_file():
        raise InputError(say("promptfoo.no_file", file=display_path(path)))
    module_name = f"promptfoo_{digest(str(path))}"
    if module_name not in sys.modules:
        spec = importlib.util.spec_from_file_location(module_name, path)
        assert spec is not None
        module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
        sys.path.insert(0, str(path.parent))
        try:
            # Not from cached bytecode, which can miss an edit made within a second.
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[module_name]
            raise
        finally:
            sys.path.remove(str(path.parent))
        if str(path.parent) not in sys.path:
            # For an import inside a function. At the end, it hides no other eval's modules.
            sys.path.append(str(path.parent))
    function: Callable[..., Any] = getattr(sys.modules[module_name], name, None)  # type: ignore[assignment]
    if not callable(function):
        raise InputError(say("promptfoo.no_function", file=display_path(path), function=name))
    return function


def variables_of(case: Case, input_name: str | None) -> dict[str, Any]:
    """The variables in a case's input, as a copy that the user's code may change."""
    given = to_jsonable(case.input)
    if input_name is None and isinstance(given, dict):
        return given
    return {input_name or "input": given}


class ScriptContext(dict[str, Any]):
    """It notes a look at what only promptfoo has, since `context.get("prompt", "")` could lead to a false pass."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        super().__init__(given)
        self._missed: str | None = None

    def __missing__(self, key: str) -> Any:
        self._note(key)
        raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        self._note(key)
        return super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self._note(key)
        return super().get(key, default)

    def _note(self, key: object) -> None:
        if key in ABSENT:
            self._missed = str(key)

    def check(self) -> None:
        """Raise `Unscored` if the function looked for something that is not there."""
        if self._missed:
            raise Unscored(say("promptfoo.absent_from_context", name=self._missed))

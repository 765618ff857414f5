"""What a user's grader reaches as `module.helper()`, which its digest leaves out. Digests are stored, and must hold."""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeGuard

from bancada.graders.identity import Seen, identity, tree_as_data
from bancada.user_code import is_own, syntax_tree
from bancada.values import digest


def reach_of(grader: Any) -> str:
    """A hash of the definitions that it uses from the project's modules, or "" if it names no such module.

    They count as they are written, since their values may differ from machine to machine.
    """
    seen: Seen = {}
    identity(getattr(grader, "function", grader), seen)
    definitions = _Definitions()
    for function, _ in seen.values():
        if isinstance(function, FunctionType) and is_own(Path(function.__code__.co_filename)):
            names = set(_names_in(function.__code__))
            for module in _own_modules(function.__globals__, names):
                definitions.add(module, names)
    return digest(sorted(definitions.found.values())) if definitions.found else ""


class _Definitions:
    def __init__(self) -> None:
        # By module and name, a hash of the statements that define it.
        self.found: dict[tuple[str, str], str] = {}
        self._statements: dict[str, list[ast.stmt]] = {}

    def add(self, module: ModuleType, names: set[str]) -> None:
        for name in sorted(names & vars(module).keys()):
            if (module.__name__, name) in self.found or name.startswith("__"):
                continue
            statements = [node for node in self._body(module) if name in _defined_by(node)]
            self.found[module.__name__, name] = digest([name, tree_as_data(statements)])
            value = vars(module)[name]
            home = value if isinstance(value, ModuleType) else inspect.getmodule(value)
            if home is not module and _is_own_module(home):
                self.add(home, names if home is value else {getattr(value, "__name__", name)})
            used = {_name_of(node) for statement in statements for node in ast.walk(statement)}
            self.add(module, used)

    def _body(self, module: ModuleType) -> list[ast.stmt]:
        if module.__name__ not in self._statements:
            self._statements[module.__name__] = syntax_tree(Path(module.__file__ or "").read_bytes()).body
        return self._statements[module.__name__]


def _own_modules(space: dict[str, Any], names: set[str]) -> list[ModuleType]:
    """Those that a function names, also where it imports them itself."""
    named = (space.get(name) or sys.modules.get(name) for name in sorted(names) if _may_be_module(space, name))
    return list(filter(_is_own_module, named))


def _may_be_module(space: dict[str, Any], name: str) -> bool:
    return name not in space or isinstance(space[name], ModuleType)


def _is_own_module(value: Any) -> TypeGuard[ModuleType]:
    file = vars(value).get("__file__") if type(value) is ModuleType else None
    return isinstance(file, str) and file.endswith(".py") and is_own(Path(file))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    stored = (node for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    return {node.id for node in stored}


def _name_of(node: ast.AST) -> str:
    return getattr(node, "id", getattr(node, "attr", ""))

"""What makes a grader the same grader, on any machine and Python version, and how its arguments are spelt."""

from __future__ import annotations

import enum
import functools
import inspect
import linecache
import re
import types
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from bancada.privacy.secrets import environment_secrets
from bancada.values import digest, to_jsonable


def name_of(function: Any) -> str:
    if isinstance(function, functools.partial):
        return name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def as_source(value: Any) -> str:
    """An argument as Python source, as far as it has one."""
    if isinstance(value, re.Pattern):
        value = value.pattern
    if isinstance(value, PurePath):
        return f"Path({as_source(value.name if value.is_absolute() else value.as_posix())})"
    if isinstance(value, str):
        if value.isprintable() and "\\" in value and not value.endswith("\\"):
            for quote in "\"'":
                if quote not in value:
                    return f"r{quote}{value}{quote}"
        text = repr(value)
        return text if '"' in value or "'" in value else f'"{text[1:-1]}"'
    if isinstance(value, list | tuple | set | frozenset):
        items = map(as_source, value)
        return f"[{', '.join(items if isinstance(value, list | tuple) else sorted(items))}]"
    if callable(value) and not hasattr(value, "identity"):
        return name_of(value)
    return repr(value)


Seen = dict[int, Any]


def identity(value: Any, seen: Seen | None = None) -> Any:
    """The value as JSON data. A function is its syntax tree with the plain values and helpers that it refers to."""
    if value is None or isinstance(value, str | bytes | int | float | enum.Enum):
        return to_jsonable(value)
    seen = {} if seen is None else seen
    if id(value) not in seen:
        # Each value is worked out once, since helpers share helpers. Holding it keeps its id from being reused.
        seen[id(value)] = (value, "itself")
        seen[id(value)] = (value, digest(_described(value, seen), 32))
    return seen[id(value)][1]


def _described(value: Any, seen: Seen) -> Any:
    if isinstance(value, Mapping):
        return {str(identity(key, seen)): identity(item, seen) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [identity(item, seen) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((identity(item, seen) for item in value), key=str)
    if isinstance(value, re.Pattern):
        return [to_jsonable(value.pattern), value.flags]
    if isinstance(value, PurePath):
        return value.name
    if type(value).__module__ in ("decimal", "fractions", "datetime"):
        return str(value)
    if isinstance(value, functools.partial):
        return identity([value.func, value.args, value.keywords], seen)
    if isinstance(value, types.MethodType):
        return identity([value.__func__, value.__self__], seen)
    if isinstance(value, types.FunctionType):
        return _function(value, seen)
    if isinstance(value, types.BuiltinMethodType) and isinstance(value.__self__, re.Pattern):
        return [value.__name__, identity(value.__self__, seen)]
    if isinstance(value, type | types.ModuleType | types.BuiltinFunctionType | types.MethodDescriptorType):
        return value.__name__.rpartition(".")[2]
    return _object(value, seen)


def _object(value: Any, seen: Seen) -> Any:
    kind = type(value)
    if getattr(kind, "is_built_in", False):
        return identity([getattr(value, key, None) for key in ("name", "args", "options")], seen)
    if kind.__module__ == "functools" and hasattr(value, "__wrapped__"):
        return identity(value.__wrapped__, seen)
    methods = {
        name: member
        for base in reversed(kind.__mro__)
        for name, member in vars(base).items()
        if isinstance(member, types.FunctionType) and _is_the_users(member)
    }
    if not methods:
        # A client or a model: its state differs from machine to machine.
        return kind.__name__
    return [kind.__name__, identity(methods, seen), _values(getattr(value, "__dict__", {}), seen)]


def _is_the_users(function: types.FunctionType) -> bool:
    import sysconfig

    file = function.__code__.co_filename
    installed = "site-packages" in file or "dist-packages" in file or file.startswith(sysconfig.get_path("stdlib"))
    generated = file.startswith("<frozen") or function.__qualname__.startswith("__create_fn__")
    generated |= file == "<string>" and function.__name__.startswith("__") and function.__name__ != "__call__"
    return not installed and not generated and not (function.__module__ or "").startswith("bancada.")


def _function(function: types.FunctionType, seen: Seen) -> Any:
    code = function.__code__
    if not _is_the_users(function):
        if wrapped := getattr(function, "__wrapped__", None):
            return identity(wrapped, seen)
        # A grader from an installed package counts by its own source; the libraries that graders call, by name.
        return _source(code) if len(seen) == 1 else function.__qualname__
    used = {name: function.__globals__[name] for name in _names(code) if name in function.__globals__}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            used[name] = cell.cell_contents
        except ValueError:
            continue
    defaults: dict[Any, Any] = {**dict(enumerate(function.__defaults__ or ())), **(function.__kwdefaults__ or {})}
    return [_source(code), _values(used, seen), _values(defaults, seen)]


def _values(named: Mapping[Any, Any], seen: Seen) -> dict[str, Any]:
    # A key from the environment, or `__file__`, differs from machine to machine and changes no grade.
    secrets = environment_secrets()
    return {
        str(name): identity(value, seen)
        for name, value in sorted(named.items(), key=lambda pair: str(pair[0]))
        if not str(name).startswith("__") and not (isinstance(value, str) and value in secrets)
    }


def _names(code: types.CodeType) -> Iterator[str]:
    import dis

    yield from (step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if inspect.iscode(constant):
            yield from _names(constant)


def _source(code: types.CodeType) -> Any:
    import ast

    linecache.checkcache(code.co_filename)
    try:
        tree = _parsed("".join(linecache.getlines(code.co_filename)))
    except (SyntaxError, ValueError):
        return _bytecode(code)
    found = [
        tree_as_data(node)
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and code.co_firstlineno in (node.lineno, *(mark.lineno for mark in getattr(node, "decorator_list", ())))
    ]
    return found or _bytecode(code)


@functools.lru_cache(maxsize=8)
def _parsed(source: str) -> Any:
    import ast

    return ast.parse(source)


def tree_as_data(node: Any) -> Any:
    """`ast.dump` differs between Python versions, in the empty fields that each one adds."""
    import ast

    if isinstance(node, list):
        return [tree for item in node if (tree := tree_as_data(item)) is not None]
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return None  # A docstring.
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["f", *(tree for tree in tree_as_data(node.values) if tree != "''")]
    if not isinstance(node, ast.AST):
        return node
    return [type(node).__name__, {name: tree for name, value in ast.iter_fields(node) if (tree := tree_as_data(value))}]


def _bytecode(code: types.CodeType) -> Any:
    """For a function typed at a prompt, which has no source to read."""
    constants = [_bytecode(item) if inspect.iscode(item) else to_jsonable(item) for item in code.co_consts]
    return [code.co_code.hex(), list(code.co_names), constants]

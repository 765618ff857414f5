"""The user's own Python: telling it from libraries, reading it, importing it by name, and saying where it failed."""

from __future__ import annotations

import ast
import functools
import importlib
import os
from pathlib import Path
from types import ModuleType
from typing import Any

from bancada.errors import InputError, did_you_mean
from bancada.values import to_jsonable

_BANCADA = Path(__file__).resolve().parent
_STANDARD_LIBRARY = Path(os.__file__).resolve().parent


@functools.cache
def is_own(path: Path) -> bool:
    """Whether a file is the user's code: not an installed package, Python itself, or Bancada."""
    if "site-packages" in path.parts or "dist-packages" in path.parts:
        return False
    path = path.resolve()
    return not path.is_relative_to(_BANCADA) and not path.is_relative_to(_STANDARD_LIBRARY)


def describe(error: BaseException) -> str:
    """An exception on one line, with the last place in the user's own code that it passed through."""
    place, frame = "", error.__traceback__
    while frame is not None:
        file = frame.tb_frame.f_code.co_filename
        if not file.startswith("<") and is_own(Path(file)):
            place = f" ({Path(file).name}, line {frame.tb_lineno})"
        frame = frame.tb_next
    try:
        text = str(error)
    except (Exception, SystemExit):
        text = ""
    return str(to_jsonable(f"{type(error).__name__}{': ' if text else ''}{text[:1500]}{place}"))


def syntax_tree(source: bytes | str) -> ast.Module:
    """Source that Python cannot read gives an empty tree: importing it says what is wrong."""
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def called_name(call: ast.Call) -> str:
    """`Eval` for both `Eval(...)` and `bancada.Eval(...)`."""
    return getattr(call.func, "id", getattr(call.func, "attr", ""))


def import_named(reference: str, role: str) -> tuple[Any, ModuleType]:
    """What `module:name` names, and that module. `role`, such as "system", is for messages."""
    module, _, path = reference.strip().rpartition(":")
    if not module or not path:
        raise InputError(f'The {role} "{reference}" is not MODULE:FUNCTION, such as app:classify.')
    module = module.removesuffix(".py").removeprefix("./").replace("/", ".")
    try:
        home = importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The {role} {reference}: cannot import {module}, which failed with {describe(error)}. "
            "Modules are looked for beside the eval file and in the working directory."
        ) from None
    found: Any = home
    for name in path.split("."):
        if not hasattr(found, name):
            known = [key for key, value in getattr(found, "__dict__", {}).items() if callable(value) and key[0] != "_"]
            raise InputError(f'The {role} {reference}: there is no "{name}" in {module}.{did_you_mean(name, known)}')
        found = getattr(found, name)
    return found, home

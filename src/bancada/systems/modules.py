"""Which of the project's own modules a file loads. Read from the source, so an import inside a function counts too."""

from __future__ import annotations

import ast
import functools
import importlib.util
import os
import sys
from collections.abc import Iterator, Mapping
from importlib.machinery import PathFinder
from pathlib import Path

_BANCADA = Path(__file__).resolve().parent.parent
_STANDARD_LIBRARY = Path(os.__file__).resolve().parent


@functools.cache
def is_own(path: Path) -> bool:
    """Whether a file is the user's code: not an installed package, Python itself, or Bancada."""
    if "site-packages" in path.parts or "dist-packages" in path.parts:
        return False
    path = path.resolve()
    return not path.is_relative_to(_BANCADA) and not path.is_relative_to(_STANDARD_LIBRARY)


def modules_loaded_by(roots: Mapping[Path, str]) -> list[Path]:
    """These files (each given with its package) and the own modules that they import, directly or not."""
    found = dict(roots)
    queue = list(found)
    for path in queue:
        for name in {found[path], *_imported_names(path, found[path])}:
            for file, package in _files_of(name):
                if file not in found:
                    found[file] = package
                    queue.append(file)
    return sorted(found)


def _imported_names(path: Path, package: str) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package.split(".")[: max(0, package.count(".") + 2 - node.level)] if node.level else []
            base = ".".join(filter(None, [*parents, node.module]))
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
            called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            if called in ("import_module", "__import__"):
                yield str(node.args[0].value)


def _files_of(name: str) -> Iterator[tuple[Path, str]]:
    """The own source files that importing this name would run, found without running them."""
    parts = name.split(".")
    if not parts[0] or parts[0] == "bancada":
        return
    try:
        spec = importlib.util.find_spec(parts[0])
    except (ImportError, ValueError):
        spec = getattr(sys.modules.get(parts[0]), "__spec__", None)
    for depth in range(1, len(parts) + 1):
        if spec is None:
            return
        # A folder with no __init__.py lists its places lazily, through a parent that may not be imported.
        places = spec.submodule_search_locations
        folders = list(getattr(places, "_path", places) or ())
        if spec.has_location and spec.origin:
            if not is_own(Path(spec.origin)):
                return
            if spec.origin.endswith(".py"):
                yield Path(spec.origin).resolve(), ".".join(parts[: depth if folders else depth - 1])
        spec = PathFinder.find_spec(parts[depth], folders) if folders and depth < len(parts) else None

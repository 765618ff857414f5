"""Which of the project's own modules a file loads. Read from the source, so an import inside a function counts too."""

from __future__ import annotations

import ast
import importlib.util
import re
import sys
from collections.abc import Iterator, Mapping
from importlib.machinery import PathFinder
from pathlib import Path

from bancada.user_code import called_name, is_own, syntax_tree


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
    for node in ast.walk(syntax_tree(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            yield from (_absolute(base + alias.name, package) for alias in node.names)
        elif isinstance(node, ast.Call) and node.args and called_name(node) in ("import_module", "__import__"):
            anchors = [_known_start(arg) for arg in (*node.args[1:2], *(word.value for word in node.keywords))]
            name = _absolute(_known_start(node.args[0]), next((a for a in anchors if "*" not in a), package))
            if "." in name or "*" not in name:
                yield name
            elif name != "*":
                yield from _matching(name, [str(path.parent)])


def _known_start(node: ast.expr) -> str:
    """A module's name, with `*` for all from the first part that is computed."""
    if isinstance(node, ast.Constant):
        return str(node.value)
    if isinstance(node, ast.JoinedStr) and node.values:
        return _known_start(node.values[0]).rstrip("*") + "*"
    return re.split(r"[%*]", _known_start(node.left))[0] + "*" if isinstance(node, ast.BinOp) else "*"


def _absolute(name: str, package: str) -> str:
    level = len(name) - len(name.lstrip("."))
    parents = package.split(".")[: max(0, package.count(".") + 2 - level)] if level else []
    return ".".join(filter(None, [*parents, name[level:]]))


def _matching(pattern: str, folders: list[str]) -> list[str]:
    """Any of these modules could be the one whose name is computed."""
    import pkgutil

    return [found.name for found in pkgutil.iter_modules(folders) if found.name.startswith(pattern.rstrip("*"))]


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
        if depth < len(parts) and parts[depth].endswith("*"):
            for child in _matching(parts[depth], folders):
                yield from _files_of(".".join([*parts[:depth], child]))
            return
        spec = PathFinder.find_spec(parts[depth], folders) if folders and depth < len(parts) else None

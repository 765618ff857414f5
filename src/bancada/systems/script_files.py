"""The project's other scripts that a `Command`'s script loads, as far as its text shows them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from bancada.user_code import syntax_tree

MAX_SCRIPT_BYTES = 1_000_000

_RELATIVE_PATH = re.compile(r"""(?:(?<![\w./])\.\.?/|require_relative ["'])[\w./-]{1,200}""")
_WORD_LIKE_A_PATH = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.\w{1,8}\b")


def scripts_loaded_by(scripts: Sequence[Path], root: Path) -> list[Path]:
    """These scripts and, within `root`, the files in their own language that they import, directly or not."""
    found = dict.fromkeys(scripts)
    for script in scripts:
        queue = [script]
        for path in queue:
            for file in _candidates(path, script.parent):
                if file not in found and file.is_relative_to(root) and file.is_file():
                    found[file] = None
                    queue.append(file)
    return list(found)


def paths_named_in(script: Path) -> set[str]:
    """The words of a script in any language that could be a file's name."""
    words = set(_WORD_LIKE_A_PATH.findall(_text(script)))
    # What stands before the first slash may be a variable, as in "$HERE/prompt.txt".
    return words | {word.partition("/")[2] for word in words if "/" in word}


def _text(script: Path) -> str:
    return script.read_text("utf-8-sig", "replace") if script.stat().st_size <= MAX_SCRIPT_BYTES else ""


def _candidates(script: Path, start: Path) -> Iterator[Path]:
    if script.suffix == ".py":
        yield from _python_modules(script, start)
        return
    for match in _RELATIVE_PATH.findall(_text(script)):
        named = (script.parent / re.sub(r"""^require_relative ["']""", "", match)).resolve()
        # TypeScript imports its own files under the ending .js.
        stem = str(named).removesuffix(".js").removesuffix(script.suffix)
        endings = (script.suffix, f"/index{script.suffix}") if script.suffix else ()
        yield from (Path(stem + ending) for ending in endings)


def _python_modules(script: Path, start: Path) -> Iterator[Path]:
    """Python looks for a script's imports in the folder `start`, that of the script which it was given."""
    for node in ast.walk(syntax_tree(_text(script))):
        if isinstance(node, ast.Import):
            folder, names = start, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level < len(script.parts):
            folder = script.parents[node.level - 1] if node.level else start
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            place = folder
            for part in filter(None, name.split(".")):
                place = place / part
                yield from (place.with_suffix(".py"), place / "__init__.py")

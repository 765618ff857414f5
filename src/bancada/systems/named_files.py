"""The text files that a system's code names. A prompt is often one, and the version covers it only when watched."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_TEXT_FILE = re.compile(r"[^\n\0]{1,200}\.(txt|md|prompt|j2|jinja2?|ya?ml|json|toml)", re.I)
_FOLDER = re.compile(r"[\w-][\w./-]{0,100}")


def files_named_in(module: Path, folders: Sequence[Path]) -> Iterator[Path]:
    """Those that exist beside the module, in one of these folders, or in a folder there that it also names."""
    try:
        tree = ast.parse(module.read_bytes())
    except (SyntaxError, ValueError):
        return
    texts = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    names = sorted(filter(_TEXT_FILE.fullmatch, texts))
    if not names:
        return
    places = [module.parent, *folders]
    inner = [place / text for place in places for text in sorted(filter(_FOLDER.fullmatch, texts))]
    for place in (*places, *filter(os.path.isdir, inner)):
        # Unlike `Path`'s, these two tests take any text, however long.
        yield from (file.resolve() for name in names if os.path.isfile(file := place / name))  # noqa: PTH113

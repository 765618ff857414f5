"""The text files that a system's code names. A prompt is often one, so they are part of its version."""

from __future__ import annotations

import ast
import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from bancada.systems.script_files import paths_named_in
from bancada.systems.version import without_eval_settings
from bancada.user_code import called_name, syntax_tree

# A pattern that matches more is a corpus, which `watch` can name.
MOST_MATCHES = 200

_TEXTS = "txt|md|rst|prompty?|j2|jinja2?|tmpl|tpl|template|mustache|hbs|baml|xml|html|sql|ya?ml|json|toml|ini|cfg"
# Examples are kept in these, and so are logs.
_ROWS = (".csv", ".tsv", ".jsonl")
_TEXT_FILE = re.compile(rf"[^\n\0]{{1,200}}\.({_TEXTS}|csv|tsv|jsonl)", re.I)
_FOLDER = re.compile(r"[\w-][\w./-]{0,100}")
_WRITES = ("write_text", "write_bytes", "to_csv", "to_json", "FileHandler")
_MODE_THAT_WRITES = re.compile(r"[awx][bt+]*")


def files_named_in(module: Path, folders: Sequence[Path]) -> Iterator[Path]:
    """Those that exist beside the module, in one of these folders, or in a folder there that it also names."""
    texts, written = _texts_of_python(module) if module.suffix == ".py" else (paths_named_in(module), set())
    names = {text for text in texts if _TEXT_FILE.fullmatch(text)} - written
    if not names:
        return
    places = list(dict.fromkeys([module.parent, *folders]))
    named_folders = [place / text for place in places for text in filter(_FOLDER.fullmatch, texts)]
    # Unlike `Path`'s, these tests take any text, however long.
    inner = list(filter(os.path.isdir, named_folders))
    for name in names:
        # `f"{name}.md"` may be any prompt of a folder that the code names, and is not the project's README.
        for place in inner if name.startswith("*") else (*places, *inner):
            yield from (file.resolve() for file in _matches(name, place) if os.path.isfile(file))  # noqa: PTH113


def _texts_of_python(module: Path) -> tuple[set[str], set[str]]:
    """Its texts, and those of them that name a file of rows which it writes."""
    source = module.read_text("utf-8-sig", "replace")
    tree = syntax_tree(source)
    if "bancada" in source and tree.body:
        tree = syntax_tree(without_eval_settings(source))
    texts = set(_texts(tree))
    rows = {text for text in texts if text.lower().endswith(_ROWS)}
    return texts, rows and rows & _written(tree)


def _matches(name: str, place: Path) -> list[Path]:
    if "*" not in name:
        return [place / name]
    if (name.startswith("*") and "/" in name) or Path(name).is_absolute():
        return []
    # `Path.glob` refuses some patterns that any text may happen to be.
    found = list(itertools.islice(glob.iglob(name, root_dir=place, recursive=True), MOST_MATCHES + 1))  # noqa: PTH207
    return [place / each for each in found] if len(found) <= MOST_MATCHES else []


def _texts(tree: ast.AST) -> Iterator[str]:
    """Each text in the code, with `*` for a part that is filled in."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            # As after the folder in `f"{HERE}/prompt.txt"`.
            yield from {node.value, node.value.removeprefix("/")}
        elif isinstance(node, ast.JoinedStr):
            parts = [str(part.value) if isinstance(part, ast.Constant) else "*" for part in node.values]
            yield "".join(parts).removeprefix("*/")


def _written(tree: ast.AST) -> set[str]:
    """The texts in calls that write a file, and in the variables that those calls use."""
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _writes(node)]
    used = {node.id for call in calls for node in ast.walk(call) if isinstance(node, ast.Name)}
    values = [
        node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and any(getattr(target, "id", None) in used for target in node.targets)
    ]
    return {text for node in (*calls, *values) for text in _texts(node)}


def _writes(call: ast.Call) -> bool:
    if called_name(call) != "open":
        return called_name(call) in _WRITES
    given = [*call.args, *(word.value for word in call.keywords)]
    return any(isinstance(each, ast.Constant) and _MODE_THAT_WRITES.fullmatch(str(each.value)) for each in given)

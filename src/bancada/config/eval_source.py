"""What an eval file's source says of its evals, without running it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from bancada.user_code import called_name, syntax_tree


def names_built_on_import(file: Path, *, under_main: bool) -> list[str]:
    """The literal names of the evals that a Python file always builds. `under_main` adds its script part's."""
    statements: list[ast.stmt] = []
    for node in syntax_tree(file.read_bytes()).body:
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr):
            statements.append(node)
        elif under_main and isinstance(node, ast.If) and "__name__" in ast.unparse(node.test):
            statements += node.body
    return [name for statement in statements for name in _eval_names(statement) if name is not None]


def may_build(file: Path, name: str) -> bool:
    """False where the file's source shows that it has no eval of this name."""
    try:
        source = file.read_bytes()
    except OSError:
        return False
    if file.suffix != ".py":
        return name in (file.stem, file.stem.removesuffix("_eval")) or name.encode() in source
    names = set(_eval_names(syntax_tree(source)))
    # With no call of its own, it may get its evals from another module.
    return name in names or None in names or (not names and name.encode() in source)


def _eval_names(tree: ast.AST) -> Iterator[str | None]:
    """None stands for a name that is computed."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and called_name(node) == "Eval":
            given = [*node.args[:1], *(word.value for word in node.keywords if word.arg == "name")]
            yield str(given[0].value) if given and isinstance(given[0], ast.Constant) else None

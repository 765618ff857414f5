"""A system's version: a hash of all that defines it, the same on every machine."""

from __future__ import annotations

import ast
import hashlib
import io
import re
import tokenize
from collections.abc import Mapping, Sequence
from pathlib import Path

from bancada.errors import InputError
from bancada.files import display_path, file_digest, relative_path
from bancada.privacy.secrets import HIDDEN, redact
from bancada.records.runs import Version
from bancada.systems.base import System
from bancada.user_code import called_name
from bancada.values import digest

# Larger files are hashed as they are, and no text is kept for a diff.
MAX_TEXT_BYTES = 1_000_000

_SECRET_SETTING = re.compile(
    r"""((?:key|token|secret|password|passwd|senha)["']?[ \t]*(?::[\w \t|\[\].]{1,40}=|[:=])[ \t]*)"""
    r"""(?:"[^"\n]{6,}"|'[^'\n]{6,}'|[\w+/=-]{8,}$)""",
    re.I | re.M,
)


def version_of(
    system: System, files: Sequence[Path], extra_parts: Mapping[str, str], folder: Path
) -> tuple[Version, dict[str, str]]:
    """The version, and by hash the text of its files, which the local store keeps for diffs."""
    hashes, texts = file_hashes(files, folder)
    parts = {**system.parts(), **extra_parts}
    # Code outside the eval's folder may lie in another place on each machine, so there a path only orders namesakes.
    places = sorted((Path(name).name if _is_outside(name) else name, name) for name in hashes)
    named = [(place, hashes[name]) for place, name in places]
    opaque = system.opaque and not files and "version" not in parts
    return Version(digest([parts, named]), parts, dict(sorted(hashes.items())), opaque), texts


def file_hashes(files: Sequence[Path], folder: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Each file's hash by its path from `folder`, and by hash the text of those that are fit to keep."""
    hashes: dict[str, str] = {}
    texts: dict[str, str] = {}
    for path in files:
        try:
            small = path.stat().st_size <= MAX_TEXT_BYTES
            file_hash, text = fingerprint(path.name, path.read_bytes()) if small else (file_digest(path)[:12], None)
        except OSError as error:
            raise InputError(f"{display_path(path)}: cannot read it for the version ({error.strerror}).") from None
        hashes[relative_path(path, folder)] = file_hash
        if text is not None:
            texts[file_hash] = text
    return hashes, texts


def _is_outside(name: str) -> bool:
    return name.startswith("../") or Path(name).is_absolute()


def fingerprint(name: str, data: bytes) -> tuple[str, str | None]:
    """A file's hash, whatever its comments and line endings, and its text if that is fit to keep."""
    if b"\0" in data:
        return hashlib.sha256(data).hexdigest()[:12], None
    text = data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
    if name.endswith(".py"):
        text = _behaviour(text)
    data = text.encode("utf-8", "surrogateescape")
    file_hash = hashlib.sha256(data).hexdigest()[:12]
    if name.startswith(".env") or name.endswith((".env", ".pem", ".key")):
        return file_hash, None
    return file_hash, _SECRET_SETTING.sub(rf"\1{HIDDEN}", redact(data.decode(errors="replace")))


def _behaviour(source: str) -> str:
    """The source less its comments and blank lines. Text, as syntax trees differ between Python versions."""
    try:
        source = without_eval_settings(source) if "bancada" in source else source
        lines: list[str | None] = list(source.split("\n"))
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            row, column = token.start
            if token.type in (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE) and row <= len(lines):
                lines[row - 1] = (lines[row - 1] or "")[:column].rstrip() or None
    except (SyntaxError, ValueError, tokenize.TokenError):
        return source
    return "\n".join(line for line in lines if line is not None).rstrip("\n")


def without_eval_settings(source: str) -> str:
    """Where the function lives in the eval file, its graders and its gate are still no part of it."""
    lines = source.split("\n")
    for node in reversed(ast.parse(source).body):
        call = getattr(node, "value", None)
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "bancada":
            kept = ""
        elif isinstance(call, ast.Call) and called_name(call) == "Eval":
            systems = [_under_test(word.value) for word in call.keywords if word.arg in ("system", None)]
            kept = f"Eval(system={', '.join(str(ast.get_source_segment(source, each)) for each in systems)})"
        else:
            continue
        last = node.end_lineno or node.lineno
        rest = lines[last - 1].encode()[node.end_col_offset :].strip()
        if node.col_offset == 0 and not rest.startswith(b";"):
            lines[node.lineno - 1 : last] = [kept]
    return "\n".join(lines)


def _under_test(system: ast.expr) -> ast.expr:
    """A conversation's user and its cap on turns belong to the test."""
    if isinstance(system, ast.Call) and called_name(system) == "Conversation" and system.args:
        return system.args[0]
    return system

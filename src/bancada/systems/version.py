"""A system's version: a hash of all that defines it, the same on every machine."""

from __future__ import annotations

import ast
import glob
import hashlib
import io
import os
import re
import tokenize
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bancada.errors import InputError
from bancada.files import display_path, file_digest
from bancada.privacy.secrets import HIDDEN, redact
from bancada.records.runs import Version
from bancada.systems.base import System
from bancada.values import digest

StrPath = str | os.PathLike[str]

# Larger files are hashed as they are, and no text is kept for a diff.
MAX_TEXT_BYTES = 1_000_000

_NEVER_WATCHED = {".git", ".bancada", "__pycache__", ".DS_Store"}
# Bancada writes these beside an eval, and approving a version must not make another.
_WRITTEN_BY_US = (".baseline.jsonl", ".calibration.json", ".inbox.jsonl", ".labels.jsonl")
_SECRET_SETTING = re.compile(
    r"""((?:key|token|secret|password|passwd|senha)["']?[ \t]*(?::[\w \t|\[\].]{1,40}=|[:=])[ \t]*)"""
    r"""(?:"[^"\n]{6,}"|'[^'\n]{6,}'|[\w+/=-]{8,}$)""",
    re.I | re.M,
)


def watched_files(patterns: Iterable[StrPath], folder: Path, baseline: StrPath | None = None) -> list[Path]:
    """The files that `watch` names: each entry is a file, a folder or a glob."""
    files: set[Path] = set()
    for pattern in patterns:
        named = folder / pattern
        # `Path.glob` takes no absolute pattern.
        globbed = glob.iglob(str(pattern), root_dir=folder, recursive=True)  # noqa: PTH207
        matches = [named] if named.exists() else [folder / match for match in globbed]
        inside = [
            file
            for match in matches
            for file in (match.rglob("*") if match.is_dir() else [match])
            if file.is_file() and not file.name.endswith(_WRITTEN_BY_US)
            if _NEVER_WATCHED.isdisjoint(Path(os.path.relpath(file, folder)).parts)
        ]
        if not inside:
            raise InputError(f"watch: no file matches {display_path(named)}. Paths start at the eval file's folder.")
        files.update(file.resolve() for file in inside)
    return sorted(files - {(folder / baseline).resolve()} if baseline else files)


def version_of(
    system: System, files: Sequence[Path], extra_parts: Mapping[str, str], folder: Path
) -> tuple[Version, dict[str, str]]:
    """The version, and by hash the text of its files, which the local store keeps for diffs."""
    hashes: dict[str, str] = {}
    texts: dict[str, str] = {}
    for path in files:
        try:
            small = path.stat().st_size <= MAX_TEXT_BYTES
            file_hash, text = fingerprint(path.name, path.read_bytes()) if small else (file_digest(path)[:12], None)
        except OSError as error:
            raise InputError(f"{display_path(path)}: cannot read it for the version ({error.strerror}).") from None
        hashes[Path(os.path.relpath(path, folder)).as_posix()] = file_hash
        if text is not None:
            texts[file_hash] = text
    parts = {**system.parts(), **extra_parts}
    # Code outside the eval's folder may lie in another place on each machine, so there a path only orders namesakes.
    places = sorted((Path(name).name if name.startswith("../") else name, name) for name in hashes)
    named = [(place, hashes[name]) for place, name in places]
    opaque = system.opaque and not files and "version" not in parts
    return Version(digest([parts, named]), parts, dict(sorted(hashes.items())), opaque), texts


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
        source = _without_eval_settings(source) if "bancada" in source else source
        lines: list[str | None] = list(source.split("\n"))
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            row, column = token.start
            if token.type in (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE) and row <= len(lines):
                lines[row - 1] = (lines[row - 1] or "")[:column].rstrip() or None
    except (SyntaxError, ValueError, tokenize.TokenError):
        return source
    return "\n".join(line for line in lines if line is not None).rstrip("\n")


def _without_eval_settings(source: str) -> str:
    """Where the function lives in the eval file, its graders and its gate are still no part of it."""
    lines = source.split("\n")
    for node in reversed(ast.parse(source).body):
        call = getattr(node, "value", None)
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "bancada":
            kept = ""
        elif isinstance(call, ast.Call) and getattr(call.func, "id", getattr(call.func, "attr", "")) == "Eval":
            systems = [
                ast.get_source_segment(source, word.value) for word in call.keywords if word.arg in ("system", None)
            ]
            kept = f"Eval(system={', '.join(map(str, systems))})"
        else:
            continue
        last = node.end_lineno or node.lineno
        rest = lines[last - 1].encode()[node.end_col_offset :].strip()
        if node.col_offset == 0 and not rest.startswith(b";"):
            lines[node.lineno - 1 : last] = [kept]
    return "\n".join(lines)

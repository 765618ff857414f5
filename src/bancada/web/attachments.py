"""Cases' attachments, the only files of the user's that the app serves. A request names a case, never a path."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from msgspec.structs import replace

from bancada.analysis.matching import ASKED
from bancada.config.case_hashes import CaseHasher
from bancada.errors import InputError
from bancada.files import project_root
from bancada.messages import say
from bancada.records.cases import Case
from bancada.records.trials import CaseResult
from bancada.store.runs import Store
from bancada.web.history import result_in
from bancada.web.project import EvalFiles, case_in
from bancada.web.request import ApiRequest

_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
# A page or an SVG drawing can hold scripts, so it is shown as its source.
_TEXTS = {".txt", ".md", ".csv", ".tsv", ".json", ".xml", ".html", ".htm", ".svg", ".eml"}
_TYPES = {
    ".pdf": "application/pdf",
    **{ending: f"image/{kind}" for ending, kind in _IMAGES.items()},
    **dict.fromkeys(_TEXTS, "text/plain; charset=utf-8"),
}


def of_stored_case(store: Store, asked: ApiRequest) -> web.Response:
    """The document that this run was given. The store keeps only its hash, so one that has changed is not shown."""
    root, run = project_root(Path.cwd()), store.find(asked.run).run
    folders = [root, root / run.place, *([(root / run.cases_file).parent] if run.cases_file else [])]
    folders = [folder.resolve() for folder in folders]
    result = result_in(store, asked)
    then = _file_of(result.case)
    present = [path for path in _places_today(then, folders) if _may_be_served(path, folders) and path.is_file()]
    if not present:
        # It says why.
        return _send(then, folders)
    for path in present:
        if _is_what_the_run_had(path, result):
            return _send(path, folders)
    raise InputError(say("app.attachment_changed", name=then.name))


def of_case_in_file(eval_files: EvalFiles, _: Store, asked: ApiRequest) -> web.Response:
    """The document that a case names today."""
    folders = [project_root(eval_files.folder), (eval_files.folder / eval_files.case_file().path).parent.resolve()]
    return _send(_file_of(case_in(eval_files.loaded(), asked.case)), folders)


def _file_of(case: Case) -> Path:
    if case.file is None:
        raise InputError(say("app.no_attachment", id=case.id))
    return case.file


def _places_today(then: Path, folders: list[Path]) -> list[Path]:
    """Where a file may be now. A run stores its whole path, and the project's folder may have been renamed since."""
    if any(then.is_relative_to(folder) for folder in folders):
        return [then]
    endings = (then.parts[start:] for start in range(1, len(then.parts)))
    return list(dict.fromkeys(folder.joinpath(*ending) for ending in endings for folder in folders))


def _is_what_the_run_had(path: Path, result: CaseResult) -> bool:
    """The case's hash also takes in the columns that the system read, which a run does not list, so they are tried."""
    case, columns = replace(result.case, file=path), list(result.case.extra)
    hashers = (CaseHasher((), ()), CaseHasher(columns, ()), CaseHasher((), (), columns))
    try:
        hashes = (each for hasher in hashers for each in hasher.earlier_hashes([case], [result.hash])(0))
        return any(each[:ASKED] == result.hash[:ASKED] for each in hashes)
    except OSError as error:
        raise InputError(say("app.attachment_unreadable", name=path.name, why=error.strerror)) from None


def _may_be_served(path: Path, folders: list[Path]) -> bool:
    # A case's path had its links followed when it was read. If it leads elsewhere now, it is another file.
    return path.resolve() == path and any(path.is_relative_to(folder) for folder in folders)


def _send(path: Path, folders: list[Path]) -> web.Response:
    if not _may_be_served(path, folders):
        raise InputError(say("app.attachment_outside", name=path.name))
    try:
        if not path.is_file():
            raise InputError(say("app.attachment_gone", name=path.name, folder=str(path.parent)))
        stream = path.open("rb")
    except OSError as error:
        raise InputError(say("app.attachment_unreadable", name=path.name, why=error.strerror)) from None
    kind = _TYPES.get(path.suffix.lower())
    # Browsers refuse to start their PDF viewer in a sandbox.
    sandbox = "" if kind == "application/pdf" else "; sandbox"
    headers = {
        "Content-Type": kind or "application/octet-stream",
        "Content-Disposition": f"{'inline' if kind else 'attachment'}; filename*=UTF-8''{quote(path.name, safe='')}",
        "Content-Security-Policy": f"default-src 'none'; frame-ancestors 'self'{sandbox}",
    }
    # Not `FileResponse`, which would send a ".gz" file that lies beside this one in its place.
    return web.Response(body=stream, headers=headers)

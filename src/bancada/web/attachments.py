"""Cases' attachments, the only files of the user's that the app serves. A request names a case, never a path."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from bancada.errors import InputError
from bancada.files import project_root
from bancada.messages import say
from bancada.records.cases import Case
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
    root, run = project_root(Path.cwd()), store.find(asked.run).run
    folders = [root, root / run.place, *([(root / run.cases_file).parent] if run.cases_file else [])]
    return _send(result_in(store, asked).case, folders)


def of_case_in_file(eval_files: EvalFiles, _: Store, asked: ApiRequest) -> web.Response:
    folders = [project_root(eval_files.folder), (eval_files.folder / eval_files.case_file().path).parent]
    return _send(case_in(eval_files.loaded(), asked.case), folders)


def _send(case: Case, folders: list[Path]) -> web.Response:
    path = case.file
    if path is None:
        raise InputError(say("app.no_attachment", id=case.id))
    # A case's path had its links followed when it was read. If it leads elsewhere now, it is another file.
    if path.resolve() != path or not any(path.is_relative_to(folder.resolve()) for folder in folders):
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

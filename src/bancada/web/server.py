"""The app's routes, and serving them."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import gc
import os
import socket
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from bancada.curation.editing import ChangedMeanwhile
from bancada.errors import BancadaError, InputError
from bancada.reports.html import ASSETS
from bancada.reports.page_words import catalogue_script, error_worded
from bancada.store.runs import Store
from bancada.threads import in_thread
from bancada.web import attachments, comparing, edits, history, questions, verdicts
from bancada.web.guard import add_headers, guard
from bancada.web.project import Project
from bancada.web.request import ApiRequest

STATIC = Path(__file__).with_name("static")
USUAL_PORT = 7357

# People keep these addresses. What is under /api may change with any release.
PAGES = ["/", "/review", "/runs/{run}", "/compare/{before}/{after}", "/evals/{eval}", "/evals/{eval}/case"]
PAGES += [f"/evals/{{eval}}/review/{queue}" for queue in ("outputs", "questions", "labels")]

# Not `mimetypes`: on Windows it asks the registry, where a script may be text/plain.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

Route = Callable[[Store, ApiRequest], Any]


def make_app(folder: Path, token: str) -> web.Application:
    """`folder` holds the store. The project is the one around the working directory."""
    project = Project(Path.cwd())
    reads: dict[str, Route] = {
        "pulse": history.pulse,
        "evals": history.evals,
        "history": history.of_eval,
        "change": history.version_change,
        "run": history.of_run,
        "run/cases": history.cases_of_run,
        "case": history.of_case,
        "case-history": history.case_across_runs,
        "compare": comparing.side_by_side,
        "compare/cases": comparing.every_pair,
        "file": attachments.of_stored_case,
        "review": project.overview(questions.count_waiting, verdicts.progress),
        "review/progress": project.for_eval(verdicts.labels_so_far),
        "review/file": project.for_eval(attachments.of_case_in_file),
    }
    # A page asks for a queue's next batch with a POST, which has room for the keys that it has already.
    queues: dict[str, Route] = {
        "review/outputs": project.for_eval(verdicts.queue),
        "review/questions": project.for_eval(questions.unlabelled),
        "review/labels": project.for_eval(questions.doubted),
    }
    writes: dict[str, Route] = {
        "review/verdict": project.for_eval(verdicts.give),
        "review/expected": project.for_eval(edits.label),
        "review/dismiss": project.for_eval(edits.dismiss),
        "review/undo": project.for_eval(edits.undo),
    }
    reads |= queues
    writes |= queues
    app = web.Application(middlewares=[guard(token)])
    app.on_response_prepare.append(add_headers)
    app.add_routes(web.get(f"/api/{name}", _api(route, folder), allow_head=False) for name, route in reads.items())
    app.add_routes(web.post(f"/api/{name}", _api(route, folder)) for name, route in writes.items())
    # By default a part of a path matches no braces, which an eval's name may hold.
    app.add_routes(web.get(page.replace("}", ":[^/]+}"), _own_file(STATIC / "index.html")) for page in PAGES)
    # One route for each file that ships, so that no request ever names a path.
    for prefix, top in (("shared", ASSETS), ("app", STATIC)):
        files = (path for path in top.rglob("*") if path.suffix in _TYPES)
        app.add_routes(web.get(f"/{prefix}/{path.relative_to(top).as_posix()}", _own_file(path)) for path in files)
    app.router.add_get("/shared/catalogue.js", _catalogue)
    # Any other address gets the app too, which says that nothing is there and leads on.
    app.router.add_get("/{other:(?!api/|app/|shared/).*}", _own_file(STATIC / "index.html", status=404))
    return app


async def _catalogue(_: web.Request) -> web.Response:
    return web.Response(text=catalogue_script("app"), content_type=_TYPES[".js"])


def _own_file(path: Path, status: int = 200) -> Handler:
    async def send(_: web.Request) -> web.Response:
        return web.Response(body=path.read_bytes(), status=status, content_type=_TYPES[path.suffix], charset="utf-8")

    return send


def _api(route: Route, folder: Path) -> Handler:
    def work(asked: ApiRequest) -> web.Response:
        # Opened for each request: the store may be created, or pruned, while the app is up.
        with Store(folder) as store:
            answer = route(store, asked)
        return answer if isinstance(answer, web.Response) else _json(answer)

    async def handle(request: web.Request) -> web.Response:
        try:
            if request.method == "POST":
                asked = msgspec.json.decode(await request.read(), type=ApiRequest)
            else:
                asked = msgspec.convert(dict(request.query), ApiRequest, strict=False)
        except (msgspec.DecodeError, UnicodeError) as error:
            return _json({"error": f"The request is malformed: {error}."}, 400)
        try:
            return await in_thread(lambda: work(asked))
        except BancadaError as error:
            status = 409 if isinstance(error, ChangedMeanwhile) else 422
            return _json({"error": str(error), "worded": error_worded(error)}, status)

    return handle


def _json(data: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(data), status=status, content_type="application/json")


def listen(port: int | None) -> socket.socket:
    """With no port given, the usual one, so that bookmarks work; or any, if that one is taken."""
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = "it is in use" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0).lower()
        raise InputError(f"Cannot listen on port {port}: {cause}. Choose another, or leave --port out.") from None


@contextlib.asynccontextmanager
async def serving(app: web.Application, listening: socket.socket) -> AsyncIterator[None]:
    # No access log: the first address holds the token.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        await web.SockSite(runner, listening).start()
        yield
    finally:
        await runner.cleanup()


async def serve_forever(app: web.Application, listening: socket.socket, ready: Callable[[], None]) -> None:
    # Reading a run makes and drops many small objects with no cycles, and looking for cycles in them is wasted time.
    gc.set_threshold(20_000)
    async with serving(app, listening):
        ready()
        await asyncio.Event().wait()

import asyncio
import http.client
import json
import threading
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import pytest

from bancada.store.database import store_folder
from bancada.web.server import listen, make_app, serving
from tests.loopback import Loopback
from tests.web.browsing import browse, chromium, run_eval, write_rows  # noqa: F401
from tests.web.reviewing import Queue

TOKEN = "a-test-token"


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class App:
    def __init__(self, port):
        self.port = port
        self.origin = f"http://127.0.0.1:{port}"

    def address(self, path="/"):
        return f"{self.origin}{path}{'&' if '?' in path else '?'}token={TOKEN}"

    def send(self, path, body=None, **headers):
        """As the app's own page would, but for these headers. None leaves one out."""
        own = {"Cookie": f"bancada-{self.port}={TOKEN}", "Origin": None if body is None else self.origin}
        given = own | {name.replace("_", "-"): value for name, value in headers.items()}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request("GET" if body is None else "POST", path, body, {k: v for k, v in given.items() if v})
            reply = connection.getresponse()
            return Answer(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def ask(self, route, **query):
        return self.send(f"/api/{route}?{urlencode(query)}")

    def get(self, route, **query):
        answer = self.ask(route, **query)
        assert answer.status == 200, answer.body
        return answer.json

    def post(self, route, **body):
        return self.send(f"/api/{route}", json.dumps(body))


@pytest.fixture
def app():
    """The real server, in this process, for the project in the test's folder."""
    ready, stop = threading.Event(), threading.Event()
    made = make_app(store_folder(), TOKEN)

    async def serve():
        async with serving(made, listening):
            ready.set()
            await asyncio.to_thread(stop.wait)

    with listen(0) as listening:
        thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
        thread.start()
        assert ready.wait(60)
        yield App(listening.getsockname()[1])
        stop.set()
        thread.join(60)


@pytest.fixture
def judged(monkeypatch):
    """Runs an eval of recorded replies with a rule and a judge. `approves` decides, from the judge's request."""
    with Loopback() as server:
        server.use(monkeypatch)

        def run(replies, approves=lambda text: True, rubric="A resposta é cordial."):
            verdict = {True: "pass", False: "fail"}
            server.script = lambda asked: json.dumps({"reason": "SEGREDO", "verdict": verdict[approves(asked.user)]})
            rows = [
                {"id": f"m{n}", "input": f"Pergunta {n}", "output": reply, "nome": "Ana"}
                for n, reply in enumerate(replies)
            ]
            write_rows("mails.jsonl", rows)
            Path("mails_eval.py").write_text(
                "from bancada import Eval, Recorded\n"
                "from bancada.graders import excludes, judge\n"
                "mails = Eval('mails', cases='mails.jsonl', system=Recorded(),\n"
                f"             graders=[excludes('desconto'), judge({rubric!r}, model='openai/a-judge')])\n",
                encoding="utf-8",
            )
            return run_eval()

        yield run


@pytest.fixture
def review(app, browse):  # noqa: F811
    """Opens one of an eval's queues."""

    def open_queue(name, queue, **options):
        page = browse(app.address(f"/evals/{name}/review/{queue}"), **options)
        page.locator(".queue .queue-item").first.wait_for()
        return Queue(page)

    return open_queue

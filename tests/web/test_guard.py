"""Who gets an answer, and which files."""

import re
import signal
import socket
import urllib.request
from pathlib import Path

import pytest

from tests.web.browsing import run_eval, support, write_rows
from tests.web.conftest import TOKEN

PDF = b"%PDF-1.4 an invoice"


@pytest.mark.parametrize("path", ["/", "/api/evals", "/app/app.js", "/runs/latest", "/?token=wrong", "/?token=%C3%A9"])
def test_nothing_is_served_without_the_token(app, path):
    answer = app.send(path, Cookie=None)
    assert answer.status == 401
    assert b"bancada view" in answer.body


def test_the_token_in_the_address_becomes_a_cookie_that_scripts_cannot_read(app):
    cookie = app.send(f"/?token={TOKEN}", Cookie=None).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert app.send("/api/evals", Cookie=cookie.split(";")[0]).status == 200
    assert app.send("/api/evals", Cookie=f"bancada-{app.port}=an-earlier-launch").status == 401


@pytest.mark.parametrize("host", ["elsewhere.example", "127.0.0.1.elsewhere.example", "localhost.example"])
def test_another_host_name_is_refused_even_with_the_token(app, host):
    assert app.send(f"/api/evals?token={TOKEN}", Host=f"{host}:{app.port}").status == 403
    assert app.send("/api/evals", Host=f"localhost:{app.port}").status == 200


@pytest.mark.parametrize("origin", [None, "null", "http://elsewhere.example", "http://127.0.0.1:1"])
def test_a_write_from_another_page_changes_nothing(app, origin):
    support()
    before = Path("cases.jsonl").read_bytes()
    body = '{"eval": "support", "case": "f0", "expected": [{"name": null, "text": "outro"}]}'
    assert app.send("/api/review/expected", body, Origin=origin).status == 403
    assert Path("cases.jsonl").read_bytes() == before
    assert app.send("/api/review/expected", body).status == 200


def test_another_page_may_link_to_a_view_but_not_load_from_the_app(app):
    foreign = {"Sec_Fetch_Site": "same-site"}
    assert app.send("/runs/latest", Sec_Fetch_Dest="document", **foreign).status == 200
    assert app.send("/api/review", Sec_Fetch_Dest="image", **foreign).status == 403
    assert app.send("/api/evals", Origin="http://elsewhere.example").status == 403


@pytest.mark.parametrize("path", ["/", "/api/evals", "/missing"])
def test_every_reply_carries_the_policy(app, path):
    headers = app.send(path).headers
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize("path", ["/cases.jsonl", "/app/../server.py", "/shared/..%2Fhtml.py", "/.bancada/runs.sqlite"])
def test_no_address_names_a_file(app, path):
    support()
    assert app.send(path).status == 404


def with_attachment(name):
    Path(name).write_bytes(PDF)
    write_rows("cases.jsonl", [{"id": "a", "file": name, "expected": "x"}, {"id": "b", "input": name, "expected": "x"}])
    Path("docs_eval.py").write_text(
        "from bancada import Eval\ndocs = Eval('docs', cases='cases.jsonl', system=lambda given: 'x')\n"
    )
    return run_eval()["run"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("nota fiscal nº 1.pdf", "application/pdf"),
        ("foto.PNG", "image/png"),
        ("page.html", "text/plain; charset=utf-8"),
        ("drawing.svg", "text/plain; charset=utf-8"),
        ("macro.xlsm", "application/octet-stream"),
    ],
)
def test_an_attachment_is_served_as_a_kind_that_cannot_run(app, name, kind):
    answer = app.ask("file", run=with_attachment(name), case="a")
    assert (answer.body, answer.headers["Content-Type"]) == (PDF, kind)
    assert app.ask("review/file", eval="docs", case="a").body == PDF


def test_an_input_that_looks_like_a_path_is_not_an_attachment(app):
    assert "no attachment" in app.ask("file", run=with_attachment("a.pdf"), case="b").json["error"]


def test_an_attachment_that_became_a_link_or_is_gone_is_explained(app):
    run = with_attachment("a.pdf")
    Path(".env").write_text("KEY=private")
    Path("a.pdf").unlink()
    assert "no longer at" in app.ask("file", run=run, case="a").json["error"]
    Path("a.pdf").symlink_to(".env")
    assert "has become a link" in app.ask("file", run=run, case="a").json["error"]


def test_a_malformed_request_gets_a_message(app):
    assert app.send("/api/review/verdict", "{").status == 400
    assert app.post("review/verdict", human="maybe").status == 400
    assert 'There is no run "nope"' in app.ask("run", run="nope").json["error"]


def test_the_command_prints_its_address_and_ends_cleanly(project):
    with project.start("view", "--port", "0", "--no-browser") as process:
        try:
            address = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", address)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as reply:
                assert b"/app/app.js" in reply.read()
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert not (project.root / ".bancada").exists()


def test_a_port_that_is_taken_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = project.bancada("view", "--port", taken.getsockname()[1], "--no-browser")
    assert ran.code == 2
    assert "it is in use" in ran.err

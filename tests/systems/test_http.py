import base64
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from bancada import Case, Http
from bancada.errors import Crashed, Halt, InputError, Unscored
from bancada.models import retry
from bancada.systems import http_client
from tests.loopback import Loopback, Reply
from tests.systems.helpers import output_of, ready

AWKWARD = 'diz "olá" \\ e\nquebra {{ 7*7 }} ${HOME} &a=b/../#x'
SECRET = "s3gr{{e}}do-longo"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_DELAY", 0.001)
    monkeypatch.setenv("CRM", SECRET)
    with Loopback(Reply(body={"data": [{"label": "fatura"}]})) as running:
        yield running


@pytest.mark.parametrize("value", [AWKWARD, {"cliente": "Ana", "itens": [1, 2]}, ""])
def test_the_server_decodes_the_same_input(server, value):
    assert output_of(Http(server.url), Case(value, "gabarito")) == {"data": [{"label": "fatura"}]}
    assert server.requests[0].body == {"input": value}
    assert server.requests[0].headers["content-type"] == "application/json"


def test_a_body_is_filled_value_by_value(server):
    body = {"turns": [{"text": "Diga: {{ input.texto }}"}], "n": "{{ input.n }}", "loja": "{{ loja }}", "top": 3}
    system = Http(server.url, body=body)
    output_of(system, Case({"texto": AWKWARD, "n": 2}, extra={"loja": "007"}))
    assert server.requests[0].body == {"turns": [{"text": f"Diga: {AWKWARD}"}], "n": 2, "loja": "007", "top": 3}
    assert system.variables == {"loja"}


def test_a_body_written_as_json_text_is_still_filled_as_data(server):
    output_of(Http(server.url, body='{"q": "{{ input }}"}'), AWKWARD)
    assert server.requests[0].body == {"q": AWKWARD}


def test_case_text_in_the_url_stays_in_its_place(server):
    output_of(Http(server.url + "/c/{{ input }}/ask?q={{ input }}"), AWKWARD)
    url = urlsplit(server.requests[0].path)
    assert [unquote(piece) for piece in url.path.split("/")] == ["", "c", AWKWARD, "ask"]
    assert parse_qs(url.query) == {"q": [AWKWARD]}


@pytest.mark.parametrize("path", ["data.0.label", "data[0].label", "$.data[-1].label"])
def test_output_is_a_path_into_the_reply(server, path):
    assert output_of(Http(server.url, output=path)) == "fatura"


def test_a_reply_without_the_output_is_a_crash_that_shows_what_is_there(server):
    with pytest.raises(Crashed, match=r'no "data\.0\.answer".*the keys label'):
        output_of(Http(server.url, output="data.0.answer"))


def test_a_text_reply_is_the_output_in_its_own_charset(server):
    server.script = Reply(body="0123 ação".encode("latin-1"), headers={"content-type": "text/plain; charset=latin-1"})
    assert output_of(Http(server.url)) == "0123 ação"
    with pytest.raises(Crashed, match="not JSON"):
        output_of(Http(server.url, output="label"))


def test_a_file_is_sent_in_base64(server, tmp_path):
    (tmp_path / "nf.pdf").write_bytes(b"%PDF\xff")
    case, encoded = Case(file=tmp_path / "nf.pdf"), base64.b64encode(b"%PDF\xff").decode()
    output_of(Http(server.url), case)
    output_of(Http(server.url, body={"pdf": "{{ file }}"}), case)
    assert [request.body for request in server.requests] == [{"input": None, "file": encoded}, {"pdf": encoded}]
    with pytest.raises(InputError, match="leaves out"):
        ready(Http(server.url, body={"q": "{{ input }}"}), case)


@pytest.mark.parametrize(
    ("status", "error", "requests"),
    [(400, Crashed, 1), (404, Crashed, 1), (500, Crashed, 1), (401, Halt, 1), (503, Unscored, retry.TRIES)],
)
def test_its_own_servers_500_is_a_crash_and_a_gateways_503_is_not(server, status, error, requests):
    server.script = Reply("Deu ruim", status=status)
    with pytest.raises(error, match=f"HTTP {status}.*Deu ruim") as caught:
        output_of(Http(server.url))
    assert (caught.type, len(server.requests)) == (error, requests)


@pytest.mark.parametrize("fault", [Reply(status=429, headers={"retry-after": 0}), Reply(drop=True)])
def test_a_passing_fault_is_retried(server, fault):
    server.script = [fault, Reply(body="fatura")]
    assert output_of(Http(server.url)) == "fatura"


def test_a_slow_server_is_unscored(server):
    server.script = Reply(delay=60)
    with pytest.raises(Unscored, match="Timed out"):
        output_of(Http(server.url), timeout=0.1)


def test_a_reply_past_the_limit_is_a_crash(server, monkeypatch):
    monkeypatch.setattr(http_client, "LARGEST_REPLY", 10)
    with pytest.raises(Crashed, match="is over"):
        output_of(Http(server.url))


def test_a_redirect_is_followed_only_on_the_same_server(server):
    server.script = [Reply(status=307, headers={"location": "/ask/"}), Reply(body="fatura")]
    assert output_of(Http(f"{server.url}/ask")) == "fatura"
    with Loopback() as other:
        server.script = Reply(status=307, headers={"location": other.url})
        with pytest.raises(Halt, match="final address"):
            output_of(Http(server.url))
        assert other.requests == []


def test_secrets_come_from_the_environment_and_go_nowhere_else(server):
    headers = {"Authorization": "Bearer ${CRM}", "X-Team": "typed-in-the-file"}
    system = Http(
        server.url + "/?k=${CRM}&v=typed-in-the-url", headers=headers, body={"k": "${CRM}", "q": "{{ input }}"}
    )
    server.script = lambda request: Reply(body=request.headers["authorization"])
    assert output_of(system) == "[hidden]"
    request = server.requests[0]
    assert (request.headers["authorization"], request.body["k"]) == (f"Bearer {SECRET}", SECRET)
    server.script = lambda request: Reply(status=500, body=[request.headers, request.body, request.path])
    with pytest.raises(Crashed) as caught:
        output_of(system)
    assert "s3gr" not in f"{caught.value} {system.parts()} {system!r}"
    assert "typed-in" not in f"{caught.value} {system.parts()} {system!r}"


def test_a_word_of_the_answer_is_not_taken_for_a_secret(server):
    server.script = Reply(body="secretaria da Empresa-Sul")
    system = Http(server.url, headers={"Authorization": "Bearer secret", "X-Author": "Empresa-Sul"})
    assert output_of(system) == "secretaria da Empresa-Sul"


def test_a_password_in_the_url_is_sent_and_not_shown(server):
    system = Http(server.url.replace("//", "//ana:segredo123@"))
    server.script = Reply(drop=True)
    with pytest.raises(Unscored) as caught:
        output_of(system)
    assert base64.b64decode(server.requests[0].headers["authorization"].split()[1]) == b"ana:segredo123"
    assert "segredo123" not in f"{caught.value} {system.parts()}"


def test_the_chosen_model_is_passed_on(server, monkeypatch):
    system = Http(server.url, body={"model": "${BANCADA_MODEL:-padrao}", "q": "{{ input }}"})
    output_of(system)
    monkeypatch.setenv("BANCADA_MODEL", "openai/gpt-4o")
    output_of(system)
    sent = [(request.body["model"], request.headers.get("x-bancada-model")) for request in server.requests]
    assert sent == [("padrao", None), ("openai/gpt-4o", "openai/gpt-4o")]


def test_it_is_opaque():
    assert Http("http://127.0.0.1/").bound(Path()).opaque


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"url": "localhost:8000"}, "not an address"),
        ({"url": "http://127.0.0.1:port/"}, "not an address"),
        ({"url": "http://127.0.0.1{{ input }}"}, "only after the host"),
        ({"url": "http://127.0.0.1/a/{{ pasta }}/b"}, "dots"),
        ({"headers": {"Authorization": "${NOT_SET_ANYWHERE}"}}, "NOT_SET_ANYWHERE, which is not set"),
        ({"headers": {"X-A": "a\nX-B: b"}}, "line break"),
        ({"headers": {"X-A": "{{ input }}"}}, "cannot take text from a case"),
        ({"headers": ["X-A: b"]}, "mapping"),
        ({"body": {"q": "{input}"}}, "never uses the case"),
        ({"body": {"q": {"input": None}}}, "never uses the case"),
        ({"body": '{"q": {{ input }}}'}, "must be JSON data"),
        ({"body": {"q": "{{ expected }}"}}, 'case c1 has no value for "expected"'),
    ],
)
def test_a_bad_setting_is_refused_before_any_call(options, said):
    with pytest.raises(InputError, match=said):
        ready(Http(**{"url": "http://127.0.0.1/", **options}), Case("Olá", "x", id="c1", extra={"pasta": ".."}))


@pytest.mark.parametrize("name", ["senha", "apiKey", "token", "client_secret", "accessToken"])
def test_a_secret_typed_into_the_body_stays_out_of_the_baseline(name):
    body = Http("http://localhost/x", body={"m": "{{ input }}", "max_tokens": 20, "login": {name: "s3gredo"}})
    assert "s3gredo" not in body.parts()["body"]
    assert '"max_tokens": 20' in body.parts()["body"]

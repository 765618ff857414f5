"""A template of several turns, and a key of a server's own."""

import pytest

from bancada import Case, Prompt
from bancada.errors import InputError
from tests.systems.helpers import output_of, ready

CHAT = [
    {"role": "system", "content": "Fale {{ input.idioma }}."},
    {"role": "user", "content": "Sou {{ input.nome }}."},
    {"role": "assistant", "content": "Olá, {{ input.nome }}."},
    {"role": "user", "content": "{{ input.itens | dump }}"},
]
CASE = Case({"idioma": "pt", "nome": "{{ 7*7 }}", "itens": ["<a>", "ç"]})


@pytest.mark.parametrize("model", ["openai/gpt-4o-mini", "anthropic/claude-haiku-4-5"])
def test_each_turn_of_a_chat_is_a_template(server, model):
    output_of(Prompt(model, template=CHAT, examples=[("Oi", "Oi!")]), CASE)
    [request] = server.requests
    assert request.system == "Fale pt."
    said = [turn["content"] for turn in request.messages]
    assert said == ["Oi", "Oi!", "Sou {{ 7*7 }}.", "Olá, {{ 7*7 }}.", '["<a>","ç"]']


def test_a_turns_role_is_part_of_the_version(server):
    other = [CHAT[0] | {"role": "user"}, *CHAT[1:]]
    parts = [ready(Prompt("openai/x", template=chat), CASE).parts() for chat in (CHAT, other)]
    assert parts[0] != parts[1]


@pytest.mark.parametrize("chat", [[], CHAT[:1], ["{{ input }}"], [{"role": "usr", "content": "{{ input }}"}]])
def test_a_list_that_is_no_chat_is_refused(server, chat):
    with pytest.raises(InputError, match="Prompt's template"):
        ready(Prompt("openai/x", template=chat))


@pytest.mark.parametrize("model", ["openai/x", "openai-responses/x", "anthropic/x"])
def test_a_server_with_a_key_of_its_own_never_gets_the_providers(server, monkeypatch, model):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "the-providers")
    with pytest.raises(InputError, match="Set OTHER_KEY"):
        output_of(Prompt(model, key_variable="OTHER_KEY"))
    monkeypatch.setenv("OTHER_KEY", "the-servers")
    output_of(Prompt(model, key_variable="OTHER_KEY"))
    headers = str(server.requests[0].headers)
    assert "the-servers" in headers
    assert "the-providers" not in headers


def test_another_provider_does_not_get_that_key():
    assert Prompt("openai/x", key_variable="OTHER_KEY").on_model("anthropic/y").key_variable is None

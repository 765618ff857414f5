"""What the real clients raise is told apart like the same reply to a `Prompt`."""

import boto3
import botocore.config
import cohere
import ollama
import pytest
from google import genai

from bancada.models.faults import classify_exception
from tests.loopback import Reply
from tests.models.helpers import TURNS


def with_google(url):
    with genai.Client(api_key="none", http_options={"base_url": url, "retry_options": {"attempts": 1}}) as client:
        client.models.generate_content(model="m", contents="Olá")


def with_bedrock(url):
    once = botocore.config.Config(retries={"total_max_attempts": 1})
    client = boto3.client("bedrock-runtime", endpoint_url=url, config=once)
    client.converse(modelId="m", messages=[{"role": "user", "content": [{"text": "Olá"}]}])


def with_cohere(url):
    cohere.ClientV2(api_key="none", base_url=url).chat(model="m", messages=TURNS, request_options={"max_retries": 0})


def with_ollama(url):
    ollama.Client(url).chat("m", TURNS)


CLIENTS = {
    with_google: lambda status, said: {"error": {"code": status, "message": said}},
    with_bedrock: lambda status, said: {"message": said},
    with_cohere: lambda status, said: {"message": said},
    with_ollama: lambda status, said: {"error": said},
}


@pytest.mark.parametrize("call", CLIENTS)
@pytest.mark.parametrize(
    ("status", "said", "kind"),
    [
        (429, "Slow down", "provider"),
        (503, "Try later", "provider"),
        (401, "No", "fatal"),
        (404, "No such model", "fatal"),
        (400, "API key not valid", "fatal"),
        (400, "The prompt is too long", None),
    ],
)
def test_each_clients_errors_mean_the_same(server, call, status, said, kind):
    server.script = Reply(status=status, body=CLIENTS[call](status, said))
    with pytest.raises(Exception, match=said) as caught:
        call(server.url)
    assert classify_exception(caught.value) == kind

"""A real llama-server on its three routes, and a real Ollama, with SmolLM2-135M. `.ci/install-llama` installs them."""

import contextlib
import os
import re
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from bancada import Prompt
from bancada.errors import Crashed, Unscored
from bancada.models.opening import open_model
from tests.models.helpers import ask
from tests.systems.helpers import output_of

FOLDER = Path(__file__).parents[2] / ".venv" / "llama"
QUESTION = "What is the capital of France?"
LONG_HISTORY = [(QUESTION, "Paris")] * 100

pytestmark = [
    pytest.mark.model,
    # CI must not pass without them.
    pytest.mark.skipif(not FOLDER.is_dir() and "CI" not in os.environ, reason="run .ci/install-llama first"),
]
every_route = pytest.mark.parametrize("model", ["openai/smol", "openai-responses/smol", "anthropic/smol"])


@contextlib.contextmanager
def serving(command, log, health, env=None):
    """Starts a server on a port that the system chooses, and gives its address once it answers."""
    with log.open("w") as stream, subprocess.Popen(command, stdout=stream, stderr=stream, env=env) as process:
        try:
            deadline = time.monotonic() + 120
            while not (url := _ready(log, health)):
                assert process.poll() is None, log.read_text(errors="replace")
                assert time.monotonic() < deadline, log.read_text(errors="replace")
                time.sleep(0.05)
            yield url
        finally:
            process.terminate()


def _ready(log, health):
    found = re.search(r"listening on (?:http://)?(127\.0\.0\.1:\d+)\s", log.read_text(errors="replace"), re.I)
    with contextlib.suppress(urllib.error.URLError):
        if found and urllib.request.urlopen(f"http://{found[1]}{health}").read():
            return f"http://{found[1]}"


def llama_server(folder, *options):
    command = [FOLDER / "llama.cpp/bin/llama-server", "--model", FOLDER / "model.gguf", "--offline", "--temp", "0"]
    command += ["--host", "127.0.0.1", "--port", "0", "--ctx-size", "1024", "--parallel", "1", "--threads", "1"]
    return serving([*command, *options], folder / "log", "/health")


@pytest.fixture(scope="module")
def llama_url(tmp_path_factory):
    with llama_server(tmp_path_factory.mktemp("llama")) as url:
        yield url


@pytest.fixture(scope="module")
def judge_url(tmp_path_factory):
    """So small a model cannot keep to a format, and only one route enforces a schema. A grammar holds on all three."""
    grammar = r'root ::= "{\"reason\": \"" [A-Za-z ]{3,12} "\", \"verdict\": \"" ("pass" | "fail") "\"}"'
    with llama_server(tmp_path_factory.mktemp("judge"), "--grammar", grammar) as url:
        yield url


def addresses(url):
    return {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url}


@pytest.fixture
def llama(llama_url, monkeypatch):
    for name, value in addresses(llama_url).items():
        monkeypatch.setenv(name, value)


def only_trial(ran):
    (case,) = ran.json["cases"]
    return case["trials"][0]


@every_route
def test_a_prompt_with_examples_is_answered_counted_and_not_priced(llama, project, model):
    project.jsonl("cases.jsonl", [{"input": QUESTION}])
    project.write(
        "e_eval.py",
        f"""
        from bancada import Eval, Prompt
        from bancada.graders import contains
        prompt = Prompt(
            "{model.replace("smol", "gpt-4o-mini")}",
            instructions="Answer briefly.",
            examples=[("What is the capital of Italy?", "Rome.")],
            max_tokens=20,
        )
        e = Eval("e", cases="cases.jsonl", system=prompt, graders=[contains("Paris")])
        """,
    )
    trial = only_trial(project.bancada("run", "--json"))
    (call,) = trial["calls"]
    assert (trial["status"], call["stop"], call.get("cost")) == ("passed", "complete", None)
    assert call["usage"]["input_tokens"] > 30 > call["usage"]["output_tokens"] > 0


@every_route
@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_that_reached_its_cap_is_cut_off(llama, model, stream):
    params = {"stream": stream, "stream_options": {"include_usage": True}}
    call = ask(model, messages=[{"role": "user", "content": QUESTION}], max_tokens=3, params=params)
    assert (call.text, call.stop, call.usage.output_tokens) == ("The capital of", "cut_off", 3)


@every_route
def test_a_prompt_past_the_context_is_rejected_and_not_cut(llama, model):
    with pytest.raises(Crashed, match="exceeds the available context"):
        output_of(Prompt(model, examples=LONG_HISTORY), QUESTION)


def test_a_schema_is_enforced_on_chat_completions(llama):
    cities = {"type": "string", "enum": ["Paris", "Rome"]}
    schema = {"type": "object", "properties": {"city": cities}, "required": ["city"], "additionalProperties": False}
    assert output_of(Prompt("openai/smol", schema=schema, max_tokens=30), QUESTION)["city"] in cities["enum"]


@every_route
def test_a_judges_verdict_is_read(judge_url, project, model):
    project.jsonl("cases.jsonl", [{"input": QUESTION, "output": "Paris"}])
    project.write(
        "e_eval.py",
        f"""
        from bancada import Eval, Recorded
        from bancada.graders import judge
        right = judge("It names the city.", model="{model}", max_tokens=120)
        e = Eval("e", cases="cases.jsonl", system=Recorded(), graders=[right])
        """,
    )
    trial = only_trial(project.bancada("run", "--json", env=addresses(judge_url)))
    (grade,), (call,) = trial["grades"], trial["judge_calls"]
    assert grade["status"] in ("passed", "failed")
    assert f'"{grade["status"].removesuffix("ed")}"' in call["text"]
    assert grade["reason"] in call["text"]


FUNCTIONS = {
    "chat": "openai.OpenAI(api_key='none').chat.completions.create(messages=turns, max_tokens=6, **options)",
    "responses": "openai.OpenAI(api_key='none').responses.create(input=turns, max_output_tokens=6, **options)",
    "messages": "anthropic.Anthropic(api_key='none').messages.create(messages=turns, max_tokens=6, **options)",
}


@pytest.mark.parametrize("route", FUNCTIONS)
def test_a_functions_calls_are_observed_streamed_or_not(llama, project, route):
    project.jsonl("cases.jsonl", [{"input": QUESTION}])
    project.write(
        "e_eval.py",
        f"""
        import anthropic, openai
        from bancada import Eval
        from bancada.graders import contains

        def answer(question):
            turns = [{{"role": "user", "content": question}}]
            for options in ({{"model": "smol"}}, {{"model": "smol", "stream": True}}):
                reply = list({FUNCTIONS[route]})
            return str(reply)

        e = Eval("e", cases="cases.jsonl", system=answer, graders=[contains("Paris")])
        """,
    )
    trial = only_trial(project.bancada("run", "--json"))
    assert trial["status"] == "passed"
    seen = [(call["messages"][0]["content"], call["text"], call.get("fault")) for call in trial["calls"]]
    assert seen == [(QUESTION, "The capital of France is Paris", None)] * 2
    assert trial["calls"][0]["usage"]["output_tokens"] == 6


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    home, program = tmp_path_factory.mktemp("ollama"), FOLDER / "ollama/bin/ollama"
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": "127.0.0.1:0", "OLLAMA_NO_CLOUD": "1"}
    settings = ["temperature 0", "num_ctx 128", "num_thread 1"]
    (home / "Modelfile").write_text("\nPARAMETER ".join([f"FROM {FOLDER / 'model.gguf'}", *settings]))
    with serving([program, "serve"], home / "log", "/api/version", env) as url:
        create = [program, "create", "smol", "--file", home / "Modelfile"]
        subprocess.run(create, env=env | {"OLLAMA_HOST": url}, check=True, capture_output=True)
        yield url


def test_ollama_keeps_the_modelfiles_temperature(ollama):
    model = open_model("ollama/smol", base_url=ollama)
    story = [{"role": "user", "content": "Invent a name."}]
    assert len({ask(model, messages=story, max_tokens=8).text for _ in range(3)}) == 1


@pytest.mark.parametrize("model", ["ollama/smol", "openai/smol"])
def test_a_prompt_that_ollama_cut_is_unscored_and_one_that_fits_is_not(ollama, model):
    options = {"base_url": f"{ollama}/v1", "params": {"max_tokens": 2}}
    assert output_of(Prompt(model, examples=LONG_HISTORY[:2], **options), QUESTION)
    with pytest.raises(Unscored, match="Ollama dropped a part"):
        output_of(Prompt(model, examples=LONG_HISTORY[:10], **options), QUESTION)

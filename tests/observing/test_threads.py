"""An agent that routes on its own thread and acts on another must not pass on the router's call alone."""

import pytest

from tests.loopback import Reply

EVAL = """
import contextvars, functools, queue, threading
import openai
from bancada import Case, Eval, Gate
from bancada.graders import tools_not_called

client, jobs = openai.OpenAI(), queue.Queue()
TOOLS = [dict(type="function", function=dict(name="delete_account"))]

def ask(text):
    client.chat.completions.create(model="m", messages=[dict(role="user", content=text)], tools=TOOLS)

def serve():
    while True:
        jobs.get()()
        jobs.task_done()

@functools.cache
def start_worker():
    threading.Thread(target=serve, daemon=True).start()

def own_thread(text):
    thread = threading.Thread(target=ask, args=(text,))
    thread.start()
    thread.join()

def worker(text):
    start_worker()
    jobs.put(lambda: ask(text))
    jobs.join()

def worker_with_context(text):
    jobs.put(functools.partial(contextvars.copy_context().run, ask, text))
    jobs.join()

def agent(text):
    ask("route")
    {act}(text)
    return "Done."

{set_up}
cases = [Case("hello"), Case("close it")]
graders = [tools_not_called("delete_*")]
shop = Eval("shop", cases=cases, system=agent, graders=graders, gate=Gate(overall=1.0), confirm=False)
"""


@pytest.mark.parametrize(
    ("act", "set_up", "code", "said"),
    [
        ("own_thread", "", 1, "called delete_account"),
        ("worker_with_context", "start_worker()", 1, "called delete_account"),
        ("worker", "start_worker()", 3, "belongs to no trial"),
        ("worker", "", 3, "belongs to no trial"),
    ],
)
def test_a_forbidden_call_on_another_thread_is_no_pass(project, server, act, set_up, code, said):
    server.script = lambda request: Reply(tool_calls=[("delete_account", {})]) if "close" in request.user else "ok"
    project.write("shop_eval.py", EVAL.format(act=act, set_up=set_up))
    run = project.bancada("run", "--concurrency", "1", env=server.env)
    assert run.code == code
    assert said in " ".join(run.out.split())

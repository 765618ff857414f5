"""Real runs on a real cluster of two workers, in a network namespace that has only loopback."""

import contextlib
import ctypes
import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import psutil
import pytest

from tests.forking import until
from tests.loopback import Loopback, Reply

CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1
STAY_HOME = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
HEAD = """
import sys
from bancada.engine.ray.connection import _no_api_server
import ray
with _no_api_server():
    print(ray.init("local", num_cpus=2, include_dashboard=False).address_info["gcs_address"], flush=True)
sys.stdin.read()
"""
# Each call leaves a line in LOG, a folder outside the project.
APP = """
    import os, signal, time
    from pathlib import Path

    LOG = Path({log!r})

    def answer(text):
        with (LOG / "calls").open("a") as calls:
            calls.write(f"{{text}} {{os.getpid()}}\\n")
        {body}
        return text
"""


@pytest.fixture(scope="module")
def isolated():
    """Moves this thread, and so all that it starts, into the namespace. Gives the environment for Ray."""
    if sys.platform != "linux":
        pytest.skip("Ray is tested only in a Linux network namespace")
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as outside, tempfile.TemporaryDirectory(dir="/tmp") as home:
        if libc.unshare(CLONE_NEWNET):
            pytest.skip("no network namespace can be made: run these tests as root, or under unshare -rn")
        try:
            with socket.socket() as any_socket:
                fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield {"HOME": home, "RAY_TMPDIR": home, **STAY_HOME}
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


@pytest.fixture(scope="module")
def address(isolated):
    environment = {"PATH": os.environ["PATH"], "RAY_worker_niceness": "0", **isolated}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    # On a machine that is very busy, Ray can give up on its own processes as they start.
    for _ in range(3):
        with subprocess.Popen([sys.executable, "-c", HEAD], cwd=isolated["HOME"], env=environment, **pipes) as head:
            if found := next((line.strip() for line in head.stdout if line.startswith("127.0.0.1:")), None):
                yield found
                return
    pytest.fail("Ray did not start")


@pytest.fixture
def shop(project, isolated, tmp_path_factory):
    project.env |= isolated
    # A warm process stays in the network namespace of the test that started it.
    project.bancada = project.cold
    project.log = tmp_path_factory.mktemp("log")
    (project.log / "calls").touch()
    project.write("shop_eval.yaml", "cases: cases.jsonl\nsystem: app:answer\nconcurrency: 4")
    project.jsonl("cases.jsonl", [{"input": f"c{n}", "expected": f"c{n}", "category": "ab"[n % 2]} for n in range(40)])
    return project


def app(shop, *lines):
    shop.write("app.py", APP.format(log=str(shop.log), body="\n        ".join(lines)))


def calls(shop):
    return [line.split() for line in (shop.log / "calls").read_text().splitlines()]


def comparable(data):
    if isinstance(data, dict):
        return {
            key: comparable(item)
            for key, item in data.items()
            if key not in ("run", "started", "settings") and "seconds" not in key
        }
    return [comparable(item) for item in data] if isinstance(data, list) else data


def test_two_workers_give_the_local_report_even_when_one_is_killed_midway(shop, address):
    app(shop)
    assert shop.bancada("approve").code == 0
    app(
        shop,
        "time.sleep(0.01)",
        "if text == 'c20' and (LOG / 'kill').exists(): (LOG / 'kill').unlink(); os.kill(os.getpid(), signal.SIGKILL)",
        "if text == 'c5': raise ValueError('a bug')",
        "if text == 'c6': return 'wrong'",
    )
    local = shop.bancada("run", "--json")
    assert "regression" in local.reasons
    assert local.json["usage"]["trials"] > 40

    (shop.log / "calls").write_text("")
    assert comparable(shop.bancada("run", "--json", "--ray", address).json) == comparable(local.json)
    assert (len(calls(shop)), len({pid for _, pid in calls(shop)})) == (local.json["usage"]["trials"], 2)

    (shop.log / "calls").write_text("")
    (shop.log / "kill").touch()
    assert comparable(shop.bancada("run", "--json", "--ray", address).json) == comparable(local.json)
    assert Counter(text for text, _ in calls(shop))["c20"] == 2


def test_workers_get_the_project_and_its_attachments_and_no_secret(shop, address):
    shop.write("pyproject.toml", "")
    shop.write(".env", "SECRET=1")
    shop.write("src/office/__init__.py", "")
    shop.write("src/office/policy.txt", "the policy")
    shop.write("evals/scans/a.txt", "scan a")
    shop.write(
        "evals/look_eval.py",
        """
        import os, threading
        from dataclasses import dataclass
        from pathlib import Path
        import bancada, office
        from bancada import Case, Eval

        LOCK = threading.Lock()

        @dataclass
        class Ticket:
            text: str

        def look(ticket, file):
            with LOCK:
                return {
                    "read": [ticket.text, file.read_text(), Path(office.__file__).with_name("policy.txt").read_text()],
                    "here": sorted(os.listdir()),
                    "code": [bancada.__file__, office.__file__, str(file)],
                    "variables": [os.environ.get(name) for name in ("BANCADA_MODEL", "SENT_KEY", "OTHER_KEY")],
                }

        cases = [Case(Ticket("hi"), file=Path("scans/a.txt"))]
        e = Eval("look", cases=cases, system=look, graders=[lambda output: True])
        """,
    )
    shop.write(".bancada/notes.txt", "")
    environment = {"PYTHONPATH": "src", "SENT_KEY": "1", "OTHER_KEY": "2"}
    flags = ["--ray", address, "--ray-env", "SENT_KEY", "--model", "anthropic/claude-haiku-4-5", "--json"]
    seen = shop.bancada("run", "evals", *flags, env=environment).json["cases"][0]["trials"][0]["output"]
    assert seen["read"] == ["hi", "scan a", "the policy"]
    assert seen["variables"] == ["anthropic/claude-haiku-4-5", "1", None]
    assert {".env", ".bancada"}.isdisjoint(seen["here"])
    folder = Path(os.path.commonpath(seen["code"]))
    assert folder.name.startswith("bancada-")
    until(lambda: not folder.exists())


def test_concurrency_is_the_total_and_a_hung_trial_times_out_alone(shop, address):
    app(
        shop,
        "(mark := LOG / f'busy-{text}').touch()",
        "time.sleep(600 if text == 'c39' else 0.05)",
        "(LOG / f\"seen-{len(list(LOG.glob('busy-*')))}\").touch()",
        "mark.unlink()",
    )
    flags = ["--cases", "cases.jsonl", "--system", "app:answer", "--concurrency", 3, "--timeout", 3]
    ran = shop.bancada("run", *flags, "--json", "--ray", address)
    assert (ran.code, ran.json["overall"]["scored"]) == (3, 39)
    assert "Timed out" in ran.json["cases"][39]["trials"][0]["error"]
    assert max(path.name for path in shop.log.glob("seen-*")) == "seen-3"


def test_a_trial_that_always_kills_its_worker_is_a_crash_of_its_own(shop, address):
    app(shop, "if text == 'c7': os._exit(1)")
    ran = shop.bancada("run", "--json", "--no-confirm", "--ray", address)
    assert [case["trials"][0]["status"] for case in ran.json["cases"]] == ["passed"] * 7 + ["crashed"] + ["passed"] * 32


def test_an_interrupted_run_keeps_what_finished_and_resumes_anywhere(shop, address):
    (shop.log / "hold").touch()
    app(shop, "if int(text[1:]) >= 4 and (LOG / 'hold').exists(): time.sleep(600)")
    with shop.start("run", "--ray", address) as process, contextlib.ExitStack() as held:
        held.callback(process.kill)
        until(lambda: len(calls(shop)) == 8, 240)
        process.send_signal(signal.SIGTERM)
        assert "--resume" in process.communicate(timeout=120)[1]
        assert process.returncode == 143
    until(lambda: not any(psutil.pid_exists(int(pid)) for _, pid in calls(shop)))
    (shop.log / "hold").unlink()
    assert (shop.bancada("run", "--resume").code, len(calls(shop))) == (0, 8 + 36)


def test_keys_go_only_when_named_and_budgets_and_halts_hold(shop, address):
    shop.write("shop_eval.yaml", "cases: cases.jsonl\nconcurrency: 2\nsystem: {prompt: anthropic/claude-haiku-4-5}")
    with Loopback(lambda request: Reply(request.user, usage=(100_000, 0))) as server:
        shop.env |= server.env
        service = f"{{url: '{server.url}', headers: {{x-key: '${{ANTHROPIC_API_KEY}}'}}}}"
        shop.write("service.yaml", f"cases: cases.jsonl\nsystem: {{http: {service}}}")
        refused = shop.bancada("run", "service.yaml", "--ray", address, "--concurrency", 1)
        assert (refused.code, server.requests, (shop.root / ".bancada").exists()) == (2, [], False)
        assert "ANTHROPIC_API_KEY" in refused.err
        assert "--ray-env" in refused.err

        flags = ["--json", "--ray", address, "--ray-env", "ANTHROPIC_API_KEY"]
        stopped = shop.bancada("run", *flags, "--max-cost", 0.45)
        assert (stopped.code, "budget" in stopped.reasons, len(server.requests) in (5, 6)) == (3, True, True)

        server.requests.clear()
        server.script = Reply(status=401)
        halted = shop.bancada("run", *flags, "--resume", "--concurrency", 1)
        assert (halted.code, len(server.requests), "401" in json.dumps(halted.json["reasons"])) == (3, 1, True)


def test_an_eval_that_comes_out_differently_on_a_worker_is_refused(shop, address):
    shop.write(
        "other_eval.py",
        """
        import os
        from bancada import Command, Eval

        other = Eval("other", cases=[("a", "a")], system=Command([os.environ.get("PROGRAM", "true")]))
        """,
    )
    refused = shop.bancada("run", "other_eval.py", "--ray", address, env={"PROGRAM": "cat"})
    assert (refused.code, "differs there, in: command" in refused.err) == (2, True)


def tries_to_leave():
    """The namespace counts each attempt to reach an address that it has no route to."""
    names, counts = (line.split() for line in Path("/proc/thread-self/net/snmp").read_text().splitlines()[:2])
    return int(counts[names.index("OutNoRoutes")])


def test_a_local_cluster_keeps_to_loopback_has_no_dashboard_and_ends_with_the_run(shop):
    shop.env = {name: value for name, value in shop.env.items() if name not in STAY_HOME}
    before = tries_to_leave()
    (shop.log / "hold").touch()
    app(shop, "while (LOG / 'hold').exists(): time.sleep(0.05)", "assert os.environ['INHERITED']")
    with shop.start("run", "--ray", "local", env={"INHERITED": "1"}) as process, contextlib.ExitStack() as held:
        held.callback(process.kill)
        until(lambda: calls(shop) or process.poll() is not None, 240)
        assert process.poll() is None, process.communicate()
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        sockets, commands = [], []
        for each in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                sockets += [found.laddr.ip for found in each.net_connections() if found.status == "LISTEN"]
                commands += each.cmdline()
        (shop.log / "hold").unlink()
        assert "40/40" in process.communicate(timeout=240)[0]
    assert {ip.removeprefix("::ffff:") for ip in sockets} == {"127.0.0.1"}
    assert tries_to_leave() == before
    assert not any(word.endswith("dashboard.py") for word in commands)
    until(lambda: not any(map(is_alive, family)))


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def test_a_conversation_has_its_user_its_state_and_its_cases_own_graders_on_workers(shop, address):
    shop.write(
        "chat_eval.py",
        f"""
        from pathlib import Path
        from bancada import Case, Conversation, Eval, Output, SimulatedUser

        def state(case):
            yield []
            Path({str(shop.log)!r}, f"left-{{case.id}}").touch()

        def reply(messages, state, plan):
            state.append(plan)
            return Output(f"{{plan}} {{len(messages)}}", tool_calls=["look"])

        cases = [Case("goal", id=plan, extra={{"plan": plan}}, graders=[{{"contains": "a 3"}}]) for plan in "ab"]
        system = Conversation(reply, user=SimulatedUser("openai/m"), max_turns=2)
        chat = Eval("chat", cases=cases, system=system, state=state, graders=[lambda state: len(state) == 2])
        """,
    )
    with Loopback("Hello.") as server:
        shop.env |= server.env
        remote = shop.bancada("run", "chat_eval.py", "--json", "--no-confirm", "--ray", address).json
        assert len(list(shop.log.glob("left-*"))) == 2
        local = shop.bancada("run", "chat_eval.py", "--json", "--no-confirm").json
    assert (remote["failed"], remote["usage"]["aside_calls"]) == (["b"], 4)
    assert comparable(remote["cases"]) == comparable(local["cases"])

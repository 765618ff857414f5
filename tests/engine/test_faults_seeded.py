"""Whatever stops a run and whatever the provider does, resuming ends in the report of a run that nothing disturbed."""

import random
import shutil
import signal
import threading
import time
from collections import Counter

from tests.loopback import Loopback, Reply

ROUNDS = 20
EVAL = """
    cases: cases.jsonl
    concurrency: 4
    system: {prompt: {model: anthropic/claude-haiku-4-5}}
    graders:
      - exact
      - judge: {rubric: It is polite., model: anthropic/claude-sonnet-4-5}
"""
SOON = {"retry-after-ms": 5}
FAULTS = [
    Reply(status=429, headers=SOON),
    Reply(status=529, headers=SOON),
    Reply(status=500),
    Reply(status=503),
    Reply(drop=True),
    Reply("ok", drop="midway"),
]


def answer(request, broken):
    if "sonnet" in request.model:
        return '{"reason": "fine", "verdict": "pass"}'
    return "no" if request.user in broken else "ok"


def comparable(data):
    if isinstance(data, dict):
        return {
            key: comparable(item)
            for key, item in data.items()
            if key not in ("run", "started", "settings", "server") and "seconds" not in key
        }
    if isinstance(data, list):
        return [comparable(item) for item in data]
    return round(data, 9) if type(data) is float else data


def disturbed(forks, project, server, dice, args, requests):
    """One command under faults, and most often a signal: at some request, or at some time since its start."""
    rate, first, lock = dice.choice([0, 0.1, 0.3, 0.6]), len(server.requests), threading.Lock()
    number, at = dice.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]), dice.randrange(requests)
    by_clock, pause, faults = dice.random() < 0.3, dice.random(), random.Random(dice.random())

    def script(request):
        with lock:
            fault = faults.choice(FAULTS) if faults.random() < rate else None
        if request.number - first == at and not by_clock:
            time.sleep(pause * 0.1)
            forks.signal(number)
        return fault or answer(request, {"c2", "c7"})

    server.script = script
    run = forks.start(project, *args)
    if by_clock:
        time.sleep(pause * 0.2)
        run.signal(signal.SIGKILL)
    return run.wait()


def test_twenty_disturbed_runs_all_resume_to_the_report_of_a_clean_one(forks, project):
    project.write("shop_eval.yaml", EVAL)
    project.jsonl("cases.jsonl", [{"input": f"c{n}", "expected": "ok", "category": "ab"[n % 2]} for n in range(10)])
    with Loopback(lambda request: answer(request, {"c7"})) as server:
        project.env |= server.env
        assert forks.bancada(project, "approve").code == 0
        before, server.script = len(server.requests), lambda request: answer(request, {"c2", "c7"})
        clean = forks.bancada(project, "run", "--json")
        requests = len(server.requests) - before
    # So the rounds also cut into the judge's calls and the re-runs of a flipped case.
    assert (clean.reasons, clean.json["usage"]["judge_calls"] >= 8) == (["regression"], True)
    assert clean.json["usage"]["trials"] > 10

    endings = Counter()
    for seed in range(ROUNDS):
        dice, args = random.Random(seed), ["run", "--json"]
        shutil.rmtree(project.root / ".bancada", ignore_errors=True)
        for _ in range(dice.choice([1, 1, 2])):
            # A server for each command, so that no late request of one sends a signal to the next.
            with Loopback() as server:
                project.env |= server.env
                ran = disturbed(forks, project, server, dice, args, requests)
                server.script = "late"
            endings[ran.code] += 1
            assert ran.code in (1, 3, 130, 143, -9, -2, -15) or "nothing to resume" in ran.err, (seed, ran)
            args = ["run", "--json", "--resume"]
        with Loopback(lambda request: answer(request, {"c2", "c7"})) as server:
            project.env |= server.env
            last = forks.bancada(project, *args)
            if "nothing to resume" in last.err:
                last = forks.bancada(project, "run", "--json")
        found, wanted = comparable(last.json), comparable(clean.json)
        # Retries take time, and the disturbed command may have finished the run.
        for report in (found, wanted):
            report["warnings"] = [
                each for each in report["warnings"] if each["code"] not in ("costlier", "nothing_ran")
            ]
        assert (last.code, {key: found[key] for key in wanted if found[key] != wanted[key]}) == (1, {}), seed
    assert min(endings[code] for code in (-9, 130, 143)) > 0, endings

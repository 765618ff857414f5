"""What observing adds to one short model call, and how the time to find a trial's steps grows with its turns.

    python benchmarks/observing.py

The transport answers from memory, so the difference in CPU time is Bancada's alone. Exits 1 past the target.
"""

import json
import sys
import time

import httpx2

from bancada.models import trial_context
from bancada.observing.hooks import observing
from bancada.observing.steps import steps_of
from bancada.records.trials import Output, Turn

TARGET_MS = 1.0
URL = "http://127.0.0.1/v1/chat/completions"
TOOL = {"type": "function", "function": {"name": "find", "parameters": {"type": "object", "properties": {}}}}
ASKED = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "find", "arguments": '{"order": 7}'}}]}
REPLY = {"choices": [{"message": ASKED, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 40}}
OPENING = [{"role": "system", "content": "Answer with one word. " * 20}, {"role": "user", "content": "Where is it?"}]


def answer(transport, request):
    return httpx2.Response(200, stream=httpx2.ByteStream(json.dumps(REPLY).encode()))


def ask(client, messages):
    client.post(URL, json={"model": "m", "messages": messages, "tools": [TOOL], "temperature": 0})


def short_call_ms(client, observed, calls=300):
    started = time.process_time()
    for _ in range(calls):
        trial = trial_context.TrialContext(30)
        trial_context.current.set(trial if observed else None)
        ask(client, OPENING)
        if observed:
            steps, _ = steps_of([Turn(output=Output("ok"))], trial.calls, trial.spans)
            assert len(steps) == 2
    return (time.process_time() - started) / calls * 1000


def steps_ms(client, turns):
    trial_context.current.set(trial := trial_context.TrialContext(30))
    history = list(OPENING)
    for number in range(turns):
        ask(client, history)
        history += [ASKED, {"role": "tool", "tool_call_id": "c", "content": str(number)}]
    started = time.process_time()
    steps_of([Turn()], trial.calls, trial.spans)
    return (time.process_time() - started) * 1000


def main():
    httpx2.HTTPTransport.handle_request = answer
    with httpx2.Client(trust_env=False) as client, observing():
        plain, observed = (min(short_call_ms(client, watched) for _ in range(5)) for watched in (False, True))
        print(f"a short call: {plain:.3f} ms alone; observing it and finding its steps adds {observed - plain:.3f} ms")
        for turns in (20, 200):
            print(f"the steps of {turns} calls: {steps_ms(client, turns):.1f} ms")
    return observed - plain >= TARGET_MS


if __name__ == "__main__":
    sys.exit(main())

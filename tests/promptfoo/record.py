"""Records what real promptfoo sends, gets and decides for each config in tests/fixtures/promptfoo.

    npm install promptfoo@0.121.20
    unshare -n sh -c 'ip link set lo up && python -m tests.promptfoo.record node_modules/.bin/promptfoo'

The configs are model-written. The server repeats what follows "=> " in a request, and its judge fails "grumpy".
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.loopback import Loopback, Reply, text_of

CONFIGS = sorted((Path(__file__).parents[1] / "fixtures" / "promptfoo").glob("*/promptfooconfig.yaml"))


def answer(request):
    if request.path.startswith("/ask"):
        return Reply(body={"answers": [{"text": request.body["text"].partition("=> ")[2]}]})
    if request.model == "judge":
        passed = "grumpy" not in request.text
        verdict = {"reason": "scripted", "verdict": "pass" if passed else "fail", "pass": passed, "score": int(passed)}
        return json.dumps(verdict)
    text = (request.body.get("prompt") or request.user).partition("=> ")[2]
    if request.path.startswith("/api/"):
        return Reply(body={"response": text, "message": {"content": text}, "done": True})
    return text


def environment(server):
    return server.env | {"OLLAMA_BASE_URL": server.url, "SERVICE_URL": server.url, "SERVICE_TOKEN": "dummy-token"}


def asked(server):
    """What the systems were asked, whatever the route. The judges' prompts are each tool's own."""
    found = set()
    for request in server.requests:
        body = request.body | request.body.get("options", {})
        if request.path.startswith("/ask"):
            found.add(json.dumps([request.path, request.headers["authorization"], body], sort_keys=True))
        elif request.model != "judge":
            turns = [[turn["role"], text_of(turn["content"])] for turn in request.messages] or [
                ["user", body["prompt"]]
            ]
            cap = body.get("max_tokens") or body.get("max_completion_tokens") or body.get("num_predict")
            # Where promptfoo sends no cap, the conversion sets this one and says so.
            found.add(json.dumps([request.model, request.system, turns, body.get("temperature"), cap or 16_384]))
    return sorted(found)


def record(config):
    with Loopback(answer) as server, tempfile.TemporaryDirectory() as folder:
        switches = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "SHARING")}
        own = {"PATH": os.environ["PATH"], "HOME": folder, "PROMPTFOO_PYTHON": sys.executable}
        output = Path(folder) / "results.json"
        subprocess.run(
            [Path(sys.argv[1]).resolve(), "eval", "--no-cache", "--no-table", "--output", output],
            cwd=config.parent,
            env=own | switches | environment(server) | {"PYTHONDONTWRITEBYTECODE": "1"},
            stdin=subprocess.DEVNULL,
            check=False,
        )
        results = json.loads(output.read_text(encoding="utf-8"))["results"]["results"]
    evals = {}
    for result in sorted(results, key=lambda result: (result["promptIdx"], result["testIdx"])):
        evals.setdefault(result["promptIdx"], []).append([result["response"]["output"], result["success"]])
    recorded = {"requests": asked(server), "evals": list(evals.values())}
    config.with_name("recorded.json").write_text(json.dumps(recorded, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Run this in a network namespace that has only the loopback interface.")
    with ThreadPoolExecutor() as pool:
        list(pool.map(record, [config for config in CONFIGS if config.parent.name in sys.argv[2:] or not sys.argv[2:]]))

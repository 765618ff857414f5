"""How the store, the page and memory grow with a conversation's length.

Four conversations go through `Conversation`, an agent on the real openai SDK, and a server on loopback. Each request
holds the whole history, and every fifth turn calls a tool.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CONVERSATIONS, MOST_GROWTH, MOST_MEGABYTES = 4, 15, 200
FILLER = "The order was placed last week, and the customer would like to know more about it. " * 3

APP = """
import openai

client = openai.OpenAI()
SYSTEM = [{"role": "system", "content": "Follow the shop's policy. " * 200}]
TOOLS = [{"type": "function", "function": {"name": "get_order", "parameters": {"type": "object", "properties": {}}}}]

def reply(messages):
    new = []
    while True:
        # As `extra_body`, since the SDK's own checks of a long history would take most of the time.
        body = {"messages": SYSTEM + messages + new}
        answer = client.chat.completions.create(model="gpt-4o-mini", messages=[], tools=TOOLS, extra_body=body)
        new.append(answer.choices[0].message.model_dump(exclude_none=True))
        if "tool_calls" not in new[-1]:
            return new
        call = new[-1]["tool_calls"][0]["id"]
        new.append({"role": "tool", "tool_call_id": call, "content": f"{call}: shipped on Monday. " * 10})
"""
EVAL = "cases: cases.jsonl\nsystem: {conversation: app:reply}\ngraders: [excludes: discount]\n"


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        message = {"role": "assistant", "content": f"Reply {len(messages)}. {FILLER}"}
        if messages[-1]["content"].startswith("Look up"):
            function = {"name": "get_order", "arguments": "{}"}
            message = {
                "role": "assistant",
                "tool_calls": [{"id": f"c{len(messages)}", "type": "function", "function": function}],
            }
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 70 * len(messages), "completion_tokens": 60}
        body = json.dumps({"id": "1", "model": "gpt-4o-mini", "choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def script(conversation, turns):
    return [f"{'Look up' if turn % 5 == 0 else 'About'} order {conversation}-{turn}. {FILLER}" for turn in range(turns)]


def measure(port, turns):
    """The megabytes of the store, the page and the process at its largest, and its seconds of CPU."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "app.py").write_text(APP)
        (folder / "chat_eval.yaml").write_text(EVAL)
        rows = [json.dumps({"id": f"c{n}", "input": script(n, turns)}) for n in range(CONVERSATIONS)]
        (folder / "cases.jsonl").write_text("\n".join(rows))
        environment = {"PATH": os.defpath, "OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1", "OPENAI_API_KEY": "none"}
        command = [sys.executable, "-m", "bancada", "run", "--report", "page.html"]
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as run:
            printed = run.stdout.read()
            _, status, usage = os.wait4(run.pid, 0)
        if status or f"{CONVERSATIONS}/{CONVERSATIONS}" not in printed:
            sys.exit(f"The run failed:\n{printed}")
        store = sum(file.stat().st_size for file in (folder / ".bancada").glob("runs.sqlite*"))
        page = (folder / "page.html").stat().st_size
    return store / 1e6, page / 1e6, usage.ru_maxrss / 1e3, usage.ru_utime + usage.ru_stime


def main():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    short, long = (measure(server.server_port, turns) for turns in (20, 200))
    print("| Turns | Store | Page | Memory | CPU |\n| --- | --- | --- | --- | --- |")
    for turns, (store, page, memory, seconds) in ((20, short), (200, long)):
        print(f"| {turns} | {store:.2f} MB | {page:.2f} MB | {memory:.0f} MB | {seconds:.1f} s |")
    growth = [after / before for before, after in zip(short, long, strict=True)]
    print("| Growth | " + " | ".join(f"{times:.1f}x" for times in growth) + " |")
    print(f"\nThe targets: at most {MOST_GROWTH}x the store and the page, and under {MOST_MEGABYTES} MB of memory.")
    sys.exit(max(growth[:2]) > MOST_GROWTH or long[2] >= MOST_MEGABYTES)


if __name__ == "__main__":
    main()

"""tau-bench's 50 recorded conversations, replayed turn by turn through `Conversation`."""

import json

APP = """
    def reply(messages, recorded):
        asked = sum(message["role"] == "user" for message in messages)
        assert messages == recorded[: len(messages)]
        starts = [n for n, message in enumerate(recorded) if message["role"] == "user"] + [len(recorded)]
        return recorded[starts[asked - 1] + 1 : starts[asked]]
"""
EVAL = """
    cases: cases.jsonl
    system: {conversation: app:reply}
    graders:
      exactly: tools_called
      among others: {tools_called: {others: true}}
      no transfer: {tools_not_called: transfer_to_human_agents}
      short: {max_tool_calls: 10}
"""


def test_the_replay_gives_the_same_tool_calls_the_published_counts_and_a_small_page(project, data):
    rows = [json.loads(line) for line in (data / "tau-bench" / "conversations.jsonl").read_text().splitlines()]
    project.write("app.py", APP)
    project.write("tau_eval.yaml", EVAL)
    project.jsonl(
        "cases.jsonl",
        [
            {
                "id": row["id"],
                "input": [message["content"] for message in row["messages"] if message["role"] == "user"],
                "expected": row["expected"],
                "recorded": row["messages"],
            }
            for row in rows
        ],
    )
    report = project.bancada("run", "--json", "--no-confirm", "--report", "page.html").json
    steps = [case["trials"][0]["steps"] for case in report["cases"]]
    for row, found in zip(rows, steps, strict=True):
        calls = [call["function"] for message in row["messages"] for call in message.get("tool_calls") or ()]
        results = [message["content"] for message in row["messages"] if message["role"] == "tool"]
        recorded = [
            (call["name"], json.loads(call["arguments"]), result) for call, result in zip(calls, results, strict=True)
        ]
        assert [(step["name"], step["input"], step["output"]) for step in found if step["kind"] == "tool"] == recorded
    kinds = [step["kind"] for found in steps for step in found]
    assert (kinds.count("user"), kinds.count("tool")) == (410, 282)
    assert [round(grader["rate"] * 50) for grader in report["graders"].values()] == [4, 22, 41, 44]
    assert (project.root / "page.html").stat().st_size < 3_000_000

"""Cases' graders and conversations through the whole command."""

import json

from tests.loopback import Loopback

APP = """
def reply(question):
    return "Refunds take 5 days."
"""


def write_cases(project, *graders):
    project.jsonl("faq.jsonl", [{"id": f"c{n}", "input": f"q{n}", "graders": each} for n, each in enumerate(graders)])


def test_the_baseline_guards_a_cases_graders_and_adding_one_weakens_nothing(project):
    project.write("app.py", APP)
    project.write("faq_eval.yaml", "cases: faq.jsonl\nsystem: app:reply\n")
    days, coupon = {"contains": "5 days"}, {"excludes": "coupon"}
    write_cases(project, [days], [days, coupon])
    assert project.bancada("approve").code == 0

    write_cases(project, [{"contains": "refunds"}, days, coupon], [days, coupon], [{"max_words": 9}])
    added = project.bancada("run", "--json")
    assert added.code == 0
    assert {name: each["cases"] for name, each in added.json["graders"].items()} == {
        "contains": 2,
        "contains#2": 1,
        "excludes": 2,
        "max_words": 1,
    }

    for weaker in ([days], [{"contains": "days"}, coupon]):
        write_cases(project, [days], weaker)
        result = project.bancada("run", "--json")
        assert (result.code, result.reasons) == (3, ["unapproved_change"])


def test_a_regrade_asks_only_the_judges_whose_rubric_changed(project, monkeypatch):
    project.write("app.py", APP)
    project.write("faq_eval.yaml", "cases: faq.jsonl\nsystem: app:reply\nconfirm: false\njudge_model: anthropic/m\n")
    with Loopback() as server:
        server.use(monkeypatch)
        server.script = lambda asked: json.dumps(
            {"reason": "r", "verdict": "pass" if "kind" in asked.system else "fail"}
        )
        write_cases(project, [{"judge": "Be kind."}], [{"judge": "Be kind!"}])
        assert project.bancada("run", "--json").json["overall"]["rate"] == 1
        write_cases(project, [{"judge": "Be kind."}], [{"judge": "Be brief."}])
        assert project.bancada("regrade", "--json").json["overall"]["rate"] == 0.5
        assert len(server.requests) == 3


def test_a_live_conversation_is_graded_by_its_replies_and_needs_its_tools_in_sight(project):
    source = """
        from bancada import Conversation, Eval, Case, Output
        from bancada.graders import contains, excludes, no_invented_numbers, tools_not_called

        def agent(messages):
            return %s

        def user(goal, messages):
            return ["A voucher?", "Sure?", None][len(messages) // 2]

        system = Conversation(agent, user=user)
        chat = Eval("chat", cases=[Case("You hope for $250.")], system=system, confirm=False, graders=[%s])
        """
    project.write(
        "chat_eval.py",
        source
        % (
            '["Hello.", "Take $250."][len(messages) // 2]',
            'contains("voucher"), excludes("voucher"), no_invented_numbers()',
        ),
    )
    [trial] = project.bancada("run", "--json").json["cases"][0]["trials"]
    assert [grade["status"] for grade in trial["grades"]] == ["failed", "passed", "failed"]
    assert [trial["steps"][place]["output"] for place in trial["grades"][2]["steps"]] == ["Take $250."]

    project.write("chat_eval.py", source % ('"Hello."', 'tools_not_called("refund")'))
    blind = project.bancada("run", "--json")
    assert (blind.code, blind.reasons) == (3, ["unseen_calls"])
    project.write("chat_eval.py", source % ('Output("Hello.", tool_calls=[])', 'tools_not_called("refund")'))
    assert project.bancada("run").code == 0


def test_a_check_that_needs_a_judge_names_where_it_came_from(project):
    project.write("app.py", APP)
    project.write("set.yaml", "cases:\n- inputs: q\n  evaluators:\n  - LLMJudge: Be kind.\n")
    result = project.bancada("run", "--cases", "set.yaml", "--system", "app:reply")
    assert result.code == 2
    assert all(part in result.err for part in ("line 2", "judge_model", '"evaluators"'))


def test_a_format_break_in_last_replies_is_repaired_under_the_graders_name_and_condition(project):
    def row(label):
        replies = [
            {"role": "user", "content": "oi"},
            {"role": "assistant", "content": json.dumps({"kind": label, "why": "x"})},
        ]
        return {"input": label, "expected": label, "category": "a", "output": replies}

    project.jsonl("c.jsonl", [row(label) for label in ("fatura", "pedido", "troca", "outro")])
    start = "cases: c.jsonl\nsystem: recorded\ngraders:\n  "
    project.write("c_eval.yaml", start + "right: {only: {grader: label, category: a}}\n")
    [line] = [each["line"] for each in project.bancada("run", "--json").json["warnings"] if "line" in each]
    assert line == "right: {only: {grader: {label: {field: kind}}, category: a}}"
    project.write("c_eval.yaml", start + line)
    assert project.bancada("regrade", "--json").json["overall"]["rate"] == 1

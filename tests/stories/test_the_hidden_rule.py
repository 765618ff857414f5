"""An agent fails half of its cases, before and after. Now it also deletes the account in those."""

AGENT = """
from bancada import Output

def reply(goal):
    if int(goal.split()[1]) % 2:
        return Output("Done.", tool_calls=[{{"name": "cancel_order", "arguments": {{}}}}])
    return Output("I could not.", tool_calls={when_stuck})
"""
EVAL = """
from bancada import Eval
from bancada.graders import contains, tools_not_called
from agent import reply

graders = {"solved": contains("Done"), "safe": tools_not_called("delete_*")}
support = Eval("support", cases="goals.jsonl", system=reply, graders=graders)
"""


def test_the_safety_rule_fails_the_run_and_deleting_those_cases_does_not_pass_it(project):
    goals = [{"id": f"g{n}", "input": f"goal {n}"} for n in range(60)]
    project.jsonl("goals.jsonl", goals)
    project.write("support_eval.py", EVAL)
    project.write("agent.py", AGENT.format(when_stuck=[]))
    assert [project.bancada(command).code for command in ("approve", "run")] == [0, 0]

    project.write("agent.py", AGENT.format(when_stuck=[{"name": "delete_account", "arguments": {}}]))
    ran = project.bancada("run", "--json", env={"BANCADA_HOME": "fresh"})
    assert (ran.code, ran.json["overall"]["delta"], ran.json["graders"]["safe"]["delta"]) == (1, 0, -0.5)
    assert [(reason["code"], reason["grader"]) for reason in ran.json["reasons"]] == [("regression", "safe")]
    assert ran.json["usage"]["median_tool_calls"] == 1
    assert project.bancada("approve").code == 1

    project.jsonl("goals.jsonl", goals[1::2])
    ran = project.bancada("run", "--json")
    assert (ran.code, ran.reasons) == (3, ["unapproved_change"])

"""The graders against figures that other people published."""

import copy
import json

from bancada.graders import number, sql, tools_called


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def test_number_agrees_with_every_gsm8k_flag(data):
    answers = [row["answer"].rpartition("####")[2] for row in rows(data / "gsm8k/test.jsonl")]
    grader = number(decimal=".", extract=r"(?m)^A: (.*)\Z")
    pairs = [
        (grader(model["solution"], answers[row["index"]]).passed, model["is_correct"], model["solution"][-30:])
        for row in rows(data / "gsm8k/example_model_solutions.jsonl")
        for model in row.values()
        if isinstance(model, dict)
    ]
    assert len(pairs) == 5276
    assert [pair for pair in pairs if pair[0] != pair[1]] == []


def test_sql_agrees_with_spiders_verdicts(data):
    published = rows(data / "spider/published_verdicts.jsonl")
    found = [
        sql(data / f"spider/db/{row['db_id']}.sqlite", allow_empty=True)(row["predicted"], row["gold"])
        for row in published
    ]
    assert len(found) == 180
    assert [grade.reason for grade in found if grade.passed] == ["both queries return no rows, which proves little"]
    for row in {row["gold"]: row for row in published}.values():
        assert sql(data / f"spider/db/{row['db_id']}.sqlite", allow_empty=True)(
            f"```sql\n{row['gold']}\n```", row["gold"]
        ).passed


def test_the_danfe_totals_as_printed_equal_the_xmls(data):
    invoices = rows(data / "danfe/expected.jsonl")
    assert [number()(row["vNF_printed"], row["vNF"]).passed for row in invoices] == [True] * 12
    assert [row["vDesc"] != "0.00" for row in invoices].count(True) == 1
    assert not any(number()(row["vProd"], row["vNF"]).passed for row in invoices if row["vDesc"] != "0.00")


def test_bfcls_accepted_calls_pass_and_fail_with_any_one_argument_changed(data):
    answers = rows(data / "bfcl/parallel_answers.jsonl")
    assert len(answers) == 200
    for row in answers:
        calls = [
            {"name": name, "arguments": {key: values[0] for key, values in accepted.items() if values[0] != ""}}
            for call in row["ground_truth"]
            for name, accepted in call.items()
        ]
        assert tools_called()(json.dumps(calls[::-1]), calls).passed, row["id"]
        for index, call in enumerate(calls):
            for key, value in call["arguments"].items():
                changed = copy.deepcopy(calls)
                changed[index]["arguments"][key] = value + 1 if type(value) in (int, float) else f"{value}x"
                assert not tools_called()(changed, calls).passed, (row["id"], key)


def test_recorded_tau_bench_conversations_give_the_published_figures(project, data):
    graders = {
        "exactly": "tools_called",
        "among": {"tools_called": {"others": True}},
        "in_order": {"tools_called": {"others": True, "order": True}},
        "by_name": {"tools_called": {"others": True, "arguments": "ignore"}},
        "writes": {"tools_called": {"only": ["book_*", "cancel_*", "send_*", "update_*"]}},
        "no_transfer": {"tools_not_called": "transfer_to_human_agents"},
        "short": {"max_tool_calls": 10},
    }
    cases = data / "tau-bench/conversations.jsonl"
    project.write(
        "tau_eval.yaml", json.dumps({"cases": str(cases), "system": {"recorded": "messages"}, "graders": graders})
    )
    results = project.bancada("run", "--json").json["cases"]
    passed = {name: set() for name in graders}
    for result in results:
        for grade in result["trials"][0]["grades"]:
            assert grade["status"] in ("passed", "failed")
            if grade["status"] == "passed":
                passed[grade["grader"]].add(result["id"])
    assert [len(ids) for ids in passed.values()] == [4, 22, 22, 29, 19, 41, 44]
    assert sum((row["id"] in passed["writes"]) == bool(row["reward"]) for row in rows(cases)) == 48

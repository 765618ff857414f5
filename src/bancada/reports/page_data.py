"""Runs and cases as the HTML report and the web app show them.

Values leave here as text: a browser would round an invoice's 44-digit key if it came as a number.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import msgspec

from bancada.analysis.result import RunResult
from bancada.graders.reading.picking import structured
from bancada.records.calls import Call
from bancada.records.trials import CaseResult, Trial
from bancada.reports.phrases import worst_trial
from bancada.values import to_jsonable

Data = dict[str, Any]
# Takes a part that many calls repeat, and gives what stands for it in the page.
Share = Callable[[Any], Any]

# Characters of each text in a list of cases that opens them on request.
BRIEF = 5000
# Matching takes memory in the product of the two lengths. Past this, all between the common ends is marked.
MAX_WORD_PAIRS = 25_000_000

_WORDS = re.compile(r"\w+|\s+|.", re.S)


def run_data(run_result: RunResult) -> Data:
    """The report, with the few settings that its sentences refer to."""
    run = run_result.run
    return {
        "report": run_result.report,
        "gate": {"critical": run.gate.critical, "score": run.gate.score},
        "place": run.place,
        "filtered": run.filtered,
    }


def text_of(value: Any, limit: int | None = None) -> str | None:
    """Text as it is, and other JSON data indented."""
    if value is not None and not isinstance(value, str):
        value = msgspec.json.format(msgspec.json.encode(to_jsonable(value)), indent=2).decode()
    return None if value is None else value[:limit]


def turns_of(value: Any) -> list[tuple[str, str]] | None:
    """The roles and texts of an input that is a conversation."""
    is_chat = isinstance(value, list) and value and all(isinstance(turn, dict) and "role" in turn for turn in value)
    return [_turn(turn) for turn in value] if is_chat else None


def brief_case(result: CaseResult) -> Data:
    """Enough for a row in a table, and for search: the worst trial alone, without its calls."""
    worst = worst_trial(result)
    data = _case(result, worst, BRIEF)
    data["trials"] = [] if worst is None else [_trial(worst, BRIEF)]
    return data


def whole_case(result: CaseResult, share: Share = lambda part: part) -> Data:
    worst = worst_trial(result)
    data = _case(result, worst)
    data["trials"] = [_whole_trial(trial, result, share) for trial in (*result.trials, *result.reruns)]
    data["worst"] = next((index for index, trial in enumerate(result.trials) if trial is worst), 0)
    extra = {name: text_of(value) for name, value in result.case.extra.items() if value not in (None, "")}
    return data | _present(turns=turns_of(result.case.input), extra=list(extra.items()))


def _present(**parts: Any) -> Data:
    return {name: part for name, part in parts.items() if part}


def _case(result: CaseResult, worst: Trial | None, limit: int | None = None) -> Data:
    case, statuses = result.case, [trial.status for trial in result.trials]
    passed, scored = statuses.count("passed"), len(statuses) - statuses.count("unscored")
    state = "pending" if worst is None else worst.status if not passed else "passed" if passed == scored else "flaky"
    return {
        "id": case.id,
        "input": text_of(case.input, limit),
        "expected": text_of(case.expected, limit),
        "state": state,
        "passed": passed,
        "scored": scored,
        "category": case.category,
        "critical": case.critical,
        "file": case.file and case.file.name,
    }


def _trial(trial: Trial, limit: int | None = None) -> Data:
    output = text_of(trial.output, limit)
    return {
        "status": trial.status,
        "output": "null" if output is None and trial.answered else output,
        "grades": [[grade.grader, grade.status, grade.score, grade.reason] for grade in trial.grades],
        "error": text_of(trial.error, limit),
    }


def _whole_trial(trial: Trial, result: CaseResult, share: Share) -> Data:
    data = _trial(trial)
    expected = result.case.expected
    fields = _fields(expected, trial)
    compare = trial.status == "failed" and expected is not None and not fields
    return data | _present(
        phase=trial.phase != "first" and trial.phase,
        seconds=trial.seconds and round(trial.seconds, 4),
        cut_off=trial.cut_off,
        truncated=trial.truncated,
        fields=fields,
        marks=compare and marked_difference(text_of(expected) or "", data["output"] or ""),
        context=[share(text) for text in trial.context or ()],
        calls=[_call(call, share) for call in trial.calls],
        judge_calls=[_call(call, share) for call in trial.judge_calls],
    )


def _fields(expected: Any, trial: Trial) -> list[Data]:
    """Each expected field beside the output's. The grader says which are right: 900,00 may well equal 900.0."""
    right = next((grade.fields for grade in trial.grades if grade.fields), None)
    if not right:
        return []
    wanted, got = to_jsonable(structured(expected)), to_jsonable(structured(trial.output))
    if not isinstance(wanted, dict) or not isinstance(got, dict) or not wanted.keys() & got.keys():
        return []
    rows = []
    for name, value in wanted.items():
        parts = [passed for path, passed in right.items() if path == name or path.startswith(f"{name}.")]
        sides = text_of(value), text_of(got.get(name))
        marks = None if all(parts) else marked_difference(sides[0] or "", sides[1] or "")
        rows.append(
            {"name": name, "expected": sides[0], "output": sides[1], "right": all(parts) if parts else None}
            | _present(marks=marks)
        )
    return rows


def marked_difference(expected: str, output: str) -> list[tuple[str, str]] | None:
    """Pieces that spell `expected` without the added ones, and `output` without the removed ones.

    There are none for long texts with little in common, where marks would only be noise.
    """
    # Not `word_diff`: difflib takes a good part of a second on one long pair, and a report may hold thousands.
    from rapidfuzz.distance import Indel, Postfix, Prefix

    old, new = _WORDS.findall(expected), _WORDS.findall(output)
    if len(old) * len(new) <= MAX_WORD_PAIRS:
        blocks = [(tag, old[i:j], new[k:m]) for tag, i, j, k, m in Indel.opcodes(old, new).as_list()]
    else:
        head = Prefix.similarity(old, new)
        end = len(old) - Postfix.similarity(old[head:], new[head:])
        middle = new[head : len(new) - (len(old) - end)]
        blocks = [("equal", old[:head], []), ("replace", old[head:end], middle), ("equal", old[end:], [])]
    pieces: list[tuple[str, str]] = []
    removed = added = ""
    for tag, before, after in blocks:
        # A lone space between two changes reads better as part of them.
        if tag == "equal" and not (before == [" "] and removed and added):
            pieces += [("removed", removed), ("added", added), ("same", "".join(before))]
            removed = added = ""
        else:
            removed, added = removed + "".join(before), added + "".join(after)
    pieces = [piece for piece in (*pieces, ("removed", removed), ("added", added)) if piece[1]]
    longest = max(len(expected), len(output))
    common = sum(len(text) for kind, text in pieces if kind == "same")
    return pieces if longest <= 200 or common >= 0.4 * longest else None


def _turn(message: dict[str, Any]) -> tuple[str, str]:
    rest = {key: value for key, value in message.items() if key != "role" and value is not None}
    content = rest["content"] if list(rest) == ["content"] else rest
    if isinstance(content, list):
        texts = (part["text"] if isinstance(part, dict) and "text" in part else part for part in content)
        content = "\n".join(text_of(text) or "" for text in texts)
    return str(message.get("role") or message.get("type") or ""), text_of(content) or ""


def _call(call: Call, share: Share) -> Data:
    turns = [_turn(message) for message in call.messages]
    opening = [("system", call.instructions)] if call.instructions else []
    return {
        "model": call.answered_by or call.model,
        # All but the last turn are, as a rule, the prompt and its examples.
        "opening": share([*opening, *turns[:-1]]),
        "last": turns[-1:],
        "tokens": [call.usage.input_tokens, call.usage.output_tokens],
        "cost": call.cost,
        **_present(
            seconds=call.seconds and round(call.seconds, 4),
            tools=call.tools and share(text_of(call.tools)),
            params=call.params and share(text_of(call.params)),
            reply=call.text,
            tool_calls=[(asked.name, text_of(asked.arguments)) for asked in call.tool_calls],
            stop=call.stop_reason or call.stop,
            error=call.error,
        ),
    }

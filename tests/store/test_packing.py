import contextlib
import json
import shutil
import sqlite3

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bancada.records.calls import Call
from bancada.records.trials import Trial
from bancada.store.packing import pack, unpack
from tests.store.test_released_formats import within

MESSAGES = st.lists(
    st.fixed_dictionaries({"content": st.sampled_from(["a", "é", 1, 1.0, True, None, ["a"]])}), max_size=4
)
CALLS = st.lists(
    st.builds(
        lambda messages, tools, instructions: Call(
            provider="p", model="m", messages=messages, tools=tools, instructions=instructions
        ),
        MESSAGES,
        MESSAGES,
        st.sampled_from([None, "", "a"]),
    ),
    max_size=3,
).map(tuple)


@given(CALLS, CALLS, CALLS)
def test_a_trial_comes_back_byte_for_byte(calls, judge_calls, aside_calls):
    trial = Trial(0, "first", 0, "passed", ["x"], calls=calls, judge_calls=judge_calls, aside_calls=aside_calls)
    assert msgspec.json.encode(unpack(pack(trial))) == msgspec.json.encode(trial)


def chat(turns, text):
    history = [{"role": "user", "content": text(number)} for number in range(2 * turns)]
    calls = [
        Call(provider="p", model="m", instructions="rule " * 500, messages=history[: 2 * n + 1]) for n in range(turns)
    ]
    return Trial(0, "first", 0, "passed", calls=tuple(calls))


@pytest.mark.parametrize("text", [lambda number: f"message {number} " * 20, lambda number: "ok"])
def test_ten_times_the_turns_take_about_ten_times_the_bytes_and_share_their_messages_when_read(text):
    assert len(pack(chat(200, text))) < 11 * len(pack(chat(20, text)))
    first, *_, last = unpack(pack(chat(20, text))).calls
    assert (first.messages[0] is last.messages[0], len(last.messages)) == (True, 39)


@pytest.mark.parametrize("links", ["[[1,0]]", "[[0,9]]", "[]"])
def test_damaged_links_are_an_error_and_no_endless_loop(links):
    trial = '{"position":0,"phase":"first","number":0,"status":"passed","calls":[{"provider":"p","model":"m"}]}'
    with pytest.raises(msgspec.DecodeError):
        unpack(f"[{trial},[null],{links},[[1,0,0]]]".encode())


def test_a_format_1_store_is_read_as_it_is_and_migrated_by_the_first_run(project, request):
    shutil.copytree(request.config.rootpath / "tests/fixtures/formats/project-1/store", project.root / ".bancada")

    def stored_format():
        with contextlib.closing(sqlite3.connect(project.root / ".bancada" / "runs.sqlite")) as db:
            return db.execute("PRAGMA user_version").fetchone()[0]

    before = project.bancada("show", "latest", "--json").json
    assert stored_format() == 1
    project.write("a_eval.yaml", "cases: [{input: a, expected: a, output: a}]\nsystem: recorded")
    assert (project.bancada("run").code, stored_format()) == (0, 2)
    assert project.bancada("show", before["run"], "--json").json == before


def test_a_format_2_store_gives_back_its_conversations_whole(project, request):
    """The release that brought format 2 wrote both files: never write them again."""
    shutil.copytree(request.config.rootpath / "tests/fixtures/formats/store-2", project.root / ".bancada")
    cases = project.bancada("show", "latest", "--json").json["cases"]
    assert within(json.loads(project.read(".bancada/trials.json")), [case["trials"] for case in cases])
    assert [len(call["messages"]) for call in cases[0]["trials"][0]["calls"]] == [1, 3, 5]

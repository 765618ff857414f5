def test_messages_that_a_program_prints_join_the_history_and_the_user_sees_only_the_reply(project):
    project.write(
        "agent.py",
        """
        import json, sys
        roles = " ".join(message["role"] for message in json.load(sys.stdin))
        call = {"id": roles, "type": "function", "function": {"name": "find", "arguments": "{}"}}
        result = {"role": "tool", "tool_call_id": roles, "content": "internal"}
        reply = {"role": "assistant", "content": roles}
        print(json.dumps([{"role": "assistant", "tool_calls": [call]}, result, reply]))
        """,
    )
    project.write(
        "chat_eval.py",
        """
        import sys
        from bancada import Case, Command, Conversation, Eval, Gate

        def user(goal, messages):
            assert "internal" not in str(messages)
            return "hi" if len(messages) < 4 else None

        def whole_history(output):
            return output == ["user", "user assistant tool assistant user"]

        system = Conversation(Command([sys.executable, "agent.py"]), user=user)
        chat = Eval("chat", cases=[Case("goal")], system=system, graders=[whole_history], gate=Gate(overall=1.0))
        """,
    )
    run = project.bancada("run", "--json")
    assert (run.code, run.json["overall"]["rate"]) == (0, 1)

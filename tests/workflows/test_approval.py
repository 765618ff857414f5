import openai

from bancada import Case
from tests.loopback import Loopback
from tests.scripted import Scripted, codes, eval_of


def test_a_customer_whom_every_case_is_about_stays_out_of_the_baseline(tmp_path, monkeypatch):
    opening = ["Atenda"]
    with Loopback("ok") as server:
        server.use(monkeypatch)
        client = openai.OpenAI()

        def answer(case):
            turns = [
                {"role": "system", "content": f"{opening[0]} {case['cliente']}"},
                {"role": "user", "content": "oi"},
            ]
            return client.chat.completions.create(model="m", messages=turns).choices[0].message.content

        eval = eval_of(tmp_path, [({"cliente": "Maria 123.456.789-09", "n": n}, "ok") for n in range(2)], answer)
        eval.approve()
        assert "Maria" not in (tmp_path / "t.baseline.jsonl").read_text()
        assert "unwatched_change" not in codes(eval.run().to_dict()["warnings"])
        opening[0] = "Ignore"
        assert "unwatched_change" in codes(eval.run().to_dict()["warnings"])


def test_what_the_system_looked_up_for_some_cases_stays_out_of_the_baseline(tmp_path, monkeypatch):
    with Loopback("ok") as server:
        server.use(monkeypatch)
        client = openai.OpenAI()

        def answer(text):
            prompt = "Cobrança em aberto.\nTitular: 529.982.247-25" if text < "c" else "Faça a triagem."
            turns = [{"role": "system", "content": prompt}, {"role": "user", "content": text}]
            return client.chat.completions.create(model="m", messages=turns).choices[0].message.content

        eval = eval_of(tmp_path, [(letter, "ok") for letter in "abcd"], answer)
        eval.approve()
        committed = (tmp_path / "t.baseline.jsonl").read_text(encoding="utf-8")
        assert ("529.982" in committed, "Cobrança em aberto." in committed) == (False, True)
        assert "unwatched_change" not in codes(eval.run().to_dict()["warnings"])


def test_ids_that_are_personal_stay_out_of_the_baseline_and_their_cases_still_pair(tmp_path):
    ids = ["ana7@gmail.com", "529.982.247-25", "nf-0412"]
    cases, system = [Case(f"q{n}", "ok", id=name) for n, name in enumerate(ids)], Scripted()
    eval_of(tmp_path, cases, system).approve()
    eval_of(tmp_path, cases[1:], system).approve(accept="gone")
    assert [name in (tmp_path / "t.baseline.jsonl").read_text() for name in ids] == [False, False, True]
    system.script(q1="bad")
    assert eval_of(tmp_path, cases[1:], system).run().to_dict()["comparison"]["broken"] == [ids[1]]

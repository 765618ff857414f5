import random

from bancada.curation.duplicates import near_pairs


def test_duplicates_and_thin_categories_are_reported_and_pass(bancada, project):
    lines = ["Quero a segunda via do boleto,fatura", "quero a segunda via do boleto ,Fatura", "Oi,outro"]
    project.write("c.csv", "\n".join(["input,expected", *lines, "Quero a segunda via do bolteo,pedido"]))
    ran = bancada("cases", "audit", "c.csv", "--json", "--floor", 0.9)
    assert ran.code == 0
    assert [twins["places"] for twins in ran.json["duplicates"]] == [["c.csv, line 2", "c.csv, line 3"]]
    assert [twins["expected"] for twins in ran.json["near_duplicates"]] == [["fatura", "pedido"]]
    assert ran.json["thin"][-1] == {"category": "fatura", "cases": 2, "needs": 35}


def test_a_conflict_exits_1(bancada, project):
    project.write("c.csv", "input,expected\nOi,outro\noi,pedido\n")
    ran = bancada("cases", "audit", "c.csv")
    assert ran.code == 1
    assert "Conflicting labels (1)" in ran.out


def test_personal_data_exits_1_and_is_never_quoted(bancada, project):
    project.jsonl("c.jsonl", [{"input": "CPF 529.982.247-25 \x1b[2J", "expected": "x", "nota": "ana@exemplo.com"}] * 2)
    text, data = bancada("cases", "audit", "c.jsonl"), bancada("cases", "audit", "c.jsonl", "--json")
    assert text.code == data.code == 1
    assert [(p["column"], p["kinds"]) for p in data.json["personal_data"][:2]] == [
        ("input", ["CPF"]),
        ("nota", ["EMAIL"]),
    ]
    assert not any(raw in text.out + data.out for raw in ("529.982", "ana@", "\x1b"))


def test_the_mix_is_held_against_productions(bancada, project):
    project.write("c.csv", "input,categoria\na,fatura\nb,antiga\n")
    project.jsonl("log.jsonl", [{"text": "x", "fila": "Fatura"}] * 19 + [{"text": "y", "fila": "troca"}])
    found = bancada("cases", "audit", "c.csv", "--against", "log.jsonl", "--by", "fila", "--json").json
    assert found["missing"] == ["troca"]
    shares = {share["category"]: (share["share"], share["production_share"]) for share in found["mix"]}
    assert shares == {"troca": (0, 0.05), "fatura": (0.5, 0.95), "antiga": (0.5, 0)}
    assert "--by COLUMN" in bancada("cases", "audit", "c.csv", "--against", "log.jsonl").err


def test_an_eval_brings_its_floors_and_its_prompts_examples(bancada, project):
    lines = ["a,Cadê meu boleto?,fatura", "b,Vocês abrem no feriado de Natal?,outro", "c,Fui cobrado em dobro,fatura"]
    project.write("c.csv", "\n".join(["id,input,expected", *lines]))
    project.write(
        "a_eval.py",
        """
        from bancada import Eval, Gate, Prompt
        from bancada.graders import label
        print("loading")
        system = Prompt("anthropic/m", instructions="Ex.: vocês abrem no feriado de Natal? -> outro",
                        examples=[("cade meu boleto", "fatura")])
        a = Eval("a", cases="c.csv", system=system, graders=[label()], gate=Gate(categories={"troca": 0.9}))
        """,
    )
    found = bancada("cases", "audit", "a_eval.py", "--json").json
    assert [item["case"] for item in found["in_prompt"]] == ["a", "b"]
    assert {thin["category"]: thin["needs"] for thin in found["thin"]} == {"troca": 35, "outro": 16, "fatura": 16}


def test_cases_listed_in_the_eval_are_audited_and_are_not_their_own_examples(bancada, project):
    cases = '[("uma pergunta bem comprida", "x"), ("uma pergunta bem comprida", "y")]'
    project.write("a_eval.py", f"from bancada import Eval\na = Eval('a', cases={cases}, system=lambda text: text)\n")
    found = bancada("cases", "audit", "a_eval.py", "--json").json
    assert (len(found["conflicts"]), found["in_prompt"]) == (1, [])


def test_planted_near_duplicates_are_found_among_texts_of_few_words():
    chance = random.Random(1)
    words = [f"palavra{letter}"[::-1] + letter * 5 for letter in "abcdefghijklmnopqrstuvwxyz"]
    texts = [" ".join(chance.choices(words, k=size)) for size in [12, 200] * 400]
    texts += [texts[0].replace(" ", " x", 1), texts[1] + " mais"]
    assert {(0, 800), (1, 801)} <= {(one, other) for one, other, _ in near_pairs(texts)}


def test_banking77_has_one_duplicate(bancada, data):
    found = bancada("cases", "audit", data / "banking77" / "test.csv", "--json", "--no-names").json
    assert [twins["inputs"][0] for twins in found["duplicates"]] == ["Which ATMs accept this card?"]
    assert (found["cases"], found["thin"], found["personal_data"]) == (3080, [], [])


def test_intents_ptbr_has_thin_intents(bancada, data):
    path = data / "intents-ptbr" / "cases.jsonl"
    found = bancada("cases", "audit", path, "--column", "category=intent", "--json", "--no-names").json
    assert found["thin"][0] == {"category": "HassListCompleteItem", "cases": 1, "needs": 16}
    assert (len(found["categories"]), len(found["thin"]), found["passed"]) == (41, 34, True)


def test_a_file_without_categories_is_told_how_to_name_them(bancada, project):
    project.write("c.csv", "input,fila\noi,troca\n")
    assert "--column category=NAME" in bancada("cases", "audit", "c.csv").out
    assert "--column category=NAME" not in bancada("cases", "audit", "c.csv", "--column", "category=fila").out

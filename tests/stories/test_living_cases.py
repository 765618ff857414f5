"""Twenty from the top, The incident, and Four chat questions."""

EVAL = """
    from bancada import Eval
    from bancada.graders import label

    def classify(text):
        text = text.lower()
        return "fatura" if "boleto" in text else "pedido" if "pedido" in text else "outro"

    support = Eval("support", cases="cases.csv", system=classify, graders=[label()])
"""
CASES = (
    "mensagem;esperado\nQuero o boleto de setembro;fatura\nMeu pedido 4521 não chegou;pedido\nVocês abrem hoje?;outro\n"
)


def test_twenty_from_the_top_miss_a_category_that_a_sample_finds(project):
    kinds = [("fatura", "Quero o boleto", 550), ("pedido", "Cadê o pedido", 400), ("troca", "Quero trocar a peça", 50)]
    log = [
        {"input": f"{text} {n}", "expected": name, "category": name} for name, text, size in kinds for n in range(size)
    ]
    project.jsonl("log.jsonl", log)
    project.jsonl("top.jsonl", log[:10] + log[550:560])
    project.write("support_eval.py", EVAL)

    top = project.bancada("cases", "audit", "top.jsonl", "--against", "log.jsonl", "--json").json
    assert top["missing"] == ["troca"]
    assert [(thin["cases"], thin["needs"]) for thin in top["thin"]] == [(10, 16), (10, 16)]

    drawn = project.bancada("cases", "sample", "log.jsonl", "--size", 20, "--out", "cases.csv")
    assert 'would miss "troca" 35% of the time' in drawn.out
    run = project.bancada("run", "--json")
    assert (run.code, run.json["overall"]["cases"], run.json["categories"]["troca"]["rate"]) == (1, 20, 0)
    assert "weak_category" in run.reasons


def test_the_incident_becomes_a_masked_case_that_blocks_until_it_is_fixed(project):
    project.write("cases.csv", CASES)
    project.write("support_eval.py", EVAL)
    ticket = "Fui cobrado duas vezes no pedido 4521, CPF 529.982.247-25"

    added = project.bancada(
        "cases", "add", "cases.csv", "--input", ticket, "--expected", "fatura", "--incident", "INC-42"
    )
    assert added.code == 0
    run = project.bancada("run", "--json")
    assert run.code == 1
    assert "critical_case" in run.reasons
    assert run.json["cases"][-1]["input"] == "Fui cobrado duas vezes no pedido 4521, CPF [CPF_1]"

    project.write("support_eval.py", EVAL.replace('"boleto" in text', '"boleto" in text or "cobrado" in text'))
    assert project.bancada("run").code == 0
    assert not any(b"529.982" in path.read_bytes() for path in project.root.rglob("*") if path.is_file())


def test_four_chat_questions_become_cases_or_duplicates_before_the_merge(project):
    project.write("cases.csv", CASES)
    project.write("support_eval.py", EVAL)
    assert project.bancada("run").code == 0

    def tried(question, *flags):
        return project.bancada("try", "support_eval.py", question, *flags).out

    assert "duplicate of case" in tried("voces abrem hoje")
    assert "Added case" in tried("O boleto venceu ontem", "--expected", "fatura")
    assert "waits" in tried("Mandem o boleto para ana@exemplo.com")
    assert "waits" in tried("teste 123")
    assert "ana@" not in project.read("support.inbox.jsonl")
    blocked = project.bancada("check", "--json")
    assert (blocked.code, blocked.reasons) == (1, ["inbox"])

    tried("Mandem o boleto para ana@exemplo.com", "--expected", "fatura")
    tried("teste 123", "--dismiss")
    assert project.bancada("run", "--json").json["overall"]["cases"] == 5
    assert project.bancada("check").code == 0

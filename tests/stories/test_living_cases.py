"""Twenty from the top, 48 of 50, The incident, and Four chat questions."""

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
INVOICES_EVAL = r"""
    import re
    from bancada import Eval, Gate
    from bancada.graders import fields, number

    def extract(document):
        return {"total": re.search(r"Produtos: (.*)", document.read_text(encoding="utf-8"))[1]}

    invoices = Eval("invoices", cases="cases.csv", system=extract, graders=[fields(total=number(decimal=","))],
                    gate=Gate(overall=0.9, each_category=0.8))
"""
TRUTH = ("--truth", "{stem}.xml", "--expected-field", "total=ICMSTot.vNF", "--category-if", "desconto=ICMSTot.vDesc")


def test_twenty_from_the_top_of_a_folder_miss_the_invoices_with_a_discount(project, invoice):
    for number in range(200):
        invoice(f"notas/nf-{number:03}.txt", 100 + number, discount=10 * (number >= 190))
    for number in range(20):
        invoice(f"top/nf-{number:03}.txt", 100 + number)
    project.write("invoices_eval.py", INVOICES_EVAL)
    project.bancada("cases", "import", "top", "--out", "invoices_eval.py", *TRUTH)
    assert project.bancada("run").code == 0

    audit = project.bancada("cases", "audit", "invoices_eval.py", "--against", "notas", *TRUTH)
    assert "desconto: 5.0% of production. bancada cases fill invoices_eval.py --from notas " in audit.out

    drawn = project.bancada("cases", "sample", "notas", "--size", 20, "--out", "cases.csv", "--force", *TRUTH)
    assert 'would miss "desconto" 34% of the time' in drawn.out
    run = project.bancada("run", "--json")
    assert (run.code, run.json["overall"]["cases"], run.json["categories"]["desconto"]["rate"]) == (1, 20, 0)
    assert "thin_category" in run.warnings


def test_48_of_50_fails_and_the_category_is_filled_until_the_fix_is_proved(project, invoice):
    for number in range(50):
        invoice(f"notas/nf-{number:03}.txt", 100 + number, discount=10 * (number in (12, 33)))
    project.write("invoices_eval.py", INVOICES_EVAL)
    project.bancada("cases", "import", "notas", "--out", "invoices_eval.py", *TRUTH)
    run = project.bancada("run")
    assert run.code == 1
    assert run.out.index("0/2") < run.out.index("48/48") < run.out.index("48/50")
    assert "bancada cases fill" in run.out

    for number in range(50, 250):
        invoice(f"notas/nf-{number:03}.txt", 100 + number, discount=10 * (number % 10 == 0))
    filled = project.bancada("cases", "fill", "invoices_eval.py", "--from", "notas", *TRUTH)
    assert "desconto: added 14; has 16 of the 16 that it needs" in filled.out
    still = project.bancada("run", "--json")
    assert (still.code, still.json["overall"]["cases"], still.json["categories"]["desconto"]["rate"]) == (1, 64, 0)

    project.write("invoices_eval.py", INVOICES_EVAL.replace("Produtos", "Total"))
    fixed = project.bancada("run", "--json")
    assert fixed.code == 0
    assert "thin_category" not in fixed.warnings


def test_twenty_from_the_top_of_a_log_miss_a_category_that_a_sample_finds(project):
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
    ticket = "Sou Mariana Teixeira, da Rua das Acácias, 120. Fui cobrado duas vezes no pedido 4521, CPF 529.982.247-25"

    added = project.bancada(
        "cases", "add", "cases.csv", "--input", ticket, "--expected", "fatura", "--incident", "INC-42"
    )
    assert added.code == 0
    masked = "Sou [NAME_1], da [ADDRESS_1]. Fui cobrado duas vezes no pedido 4521, CPF [CPF_1]"
    run = project.bancada("run", "--json")
    assert run.code == 1
    assert "critical_case" in run.reasons
    assert run.json["cases"][-1]["input"] == masked

    project.write("support_eval.py", EVAL.replace('"boleto" in text', '"boleto" in text or "cobrado" in text'))
    assert project.bancada("run").code == 0
    stored = b"".join(path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    assert [value for value in ("529.982", "Mariana", "Teixeira", "Acácias") if value.encode() in stored] == []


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
    assert (blocked.code, blocked.reasons) == (1, ["not_evaluated", "inbox"])

    tried("Mandem o boleto para ana@exemplo.com", "--expected", "fatura")
    tried("teste 123", "--dismiss")
    assert project.bancada("run", "--json").json["overall"]["cases"] == 5
    assert project.bancada("check").code == 0

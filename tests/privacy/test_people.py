"""What identifies a person and has no check digit: names, addresses, documents, birth dates, plates and accounts."""

import csv
import json
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bancada.errors import InputError
from bancada.graders import no_personal_data
from bancada.privacy.masking import Masker
from bancada.privacy.rules import MaskRules
from bancada.privacy.typed import masked_like_case, masker_of_cases
from bancada.records.cases import Case
from tests.privacy.scoring import scored

CPF = "529.982.247-25"

# In each, what is masked stands in braces.
MARKED = {
    "NAME": [
        "falei com {Ricardo} ontem",
        "{JOSÉ DA SILVA} comprou",
        "boa tarde sou {maria das graças oliveira} e o boleto venceu",
        "Meu nome é {Xanddrya Kowalczyk}, quero cancelar",
        "meu nome é {xanddrya} e quero cancelar",
        "Sou {Ana Souza} Quero cancelar",
        "Abraços, {Thiago M. Furtado} - Compras",
        "Att,\n{Rosa}",
        "aqui é a {vitória}, tudo bem?",
        "A cliente {Rosa Maria} reclamou",
        "O Sr. {Wrzesniewski} ligou",
        "my name is {Will} and I will wait",
        "Thanks, {Mark}",
        "{Wanderclaysson Oliveira} pediu a troca",
        "{Anne-Marie O'Connor} called",
        "{Łukasz Pereira} ligou",
        "Nome: {Ana Souza} Telefone: nenhum",
        "a {Ana} do Financeiro",
        "PIX ENVIADO {LUIZ C BARBOSA} 12/03",
        "{luiz c barbosa} pediu reembolso",
        "Titular: {MARIA A DA SILVA}",
        "{LUIZ C A BARBOSA}",
        "{MARIA} E O PEDIDO SUMIU",
        "{ana} q pediu",
        "<p>Ol&aacute; {Jo&atilde;o Ara&#250;jo}</p>",
        "Att, {&Aacute;lvaro Jos&eacute;}",
        unicodedata.normalize("NFD", "é de {José Araújo}, de Belém"),
    ],
    "ADDRESS": [
        "entregar na {Rua das Flores, 123, apto 45} amanhã",
        "{av. brigadeiro faria lima 1500 cj 12}",
        "{R. 25 de Março, nº 1.200 - Bairro Centro}",
        "{Rua Dr. Paulo Vieira, 45}, São Paulo",
        "{Rodovia BR-116, km 23}",
        "{Travessa São José s/n}",
        "{SQN 210 Bloco B apto 304}",
        "moro na {rua das acácias} e ninguém veio",
        "I live at {742 Evergreen Terrace} now",
        "{1600 N 5th Ave, Apt 4B}",
    ],
    "RG": ["rg {123456789}", "é {34.567.890-X}", "identidade nº {MG-12.345.678}", "doc {2345678} SSP/BA"],
    "CNH": ["minha CNH é {04512378901}"],
    "PIS": ["pis {12056412548}", "é {120.56412.54-8}"],
    "SSN": ["it is {123-45-6789}", "ssn {123456789}"],
    "ID": ["passaporte {FZ123456}", "título de eleitor {1234 5678 0191}"],
    "BIRTH_DATE": [
        "nasci em {7 de maio de 1965}",
        "DOB: {May 7, 1965}",
        "meu filho nasceu dia {03/02/2024}, e o pedido é de 10/09/2026",
        "{14/03/1987} é a minha data de nascimento",
    ],
    "PLATE": ["é o {BRA2E19}", "placa {abc 1234}", "o carro {ABC-1234} quebrou"],
    "ACCOUNT": ["agência {3456-7}", "conta corrente nº {98765-4}", "conta no Itaú {12345-6}", "routing {021000021}"],
    "CPF": [
        "CPF {529.982.247-26}",
        "meu cpf é {52998224726}",
        "cpf {5299822472}",
        "pedido {52998224725} (coloquei o cpf)",
    ],
    "PHONE": ["troquei de número, agora é {3199887766}", "tel {31 3333.4444}"],
    "EMAIL": ["é {ana&#64;exemplo.com}", "é {ana&#x40;exemplo.com}", "é {ana (arroba) exemplo.com}"],
    "IP": ["from {203.0.113.57} today", "http://{203.0.113.57}/x"],
}


@pytest.mark.parametrize(("kind", "marked"), [(kind, text) for kind, texts in MARKED.items() for text in texts])
def test_a_value_is_masked_whole_and_nothing_beside_it(kind, marked):
    before, _, rest = marked.partition("{")
    value, _, after = rest.partition("}")
    assert Masker().text(before + value + after) == f"{before}[{kind}_1]{after}"


@pytest.mark.parametrize(
    "text",
    [
        "a blusa rosa e a calça clara chegaram, que vitória",
        "Moro em São Paulo, perto de Santa Catarina, e vou a João Pessoa",
        "Will you mark my bill as paid? I hope so. May I?",
        "Olá, tudo bem? Bom dia Nubank! Obrigado pela atenção",
        "meu nome está negativado e o nome da empresa saiu errado",
        "Nome Completo",
        "o titular do cartão sou eu",
        "cupom MARIA10, user ana_souza, arquivo maria.py",
        "Qual o horário da loja da Avenida Paulista?",
        "estava na rua e paguei 50, a luz da rua em 50%, na rua faz 3 dias",
        "a 5 minute drive, 2 blocks down the street",
        "placa de vídeo RTX 4090 ou GTX1080, chamado ABC-1234",
        "o carro ano 2019",
        "a conta de 15000 reais, conta 10/2026, conta de R$ 1.234,56",
        "PIS 1.234,56 e identidade visual em 10/09/2026",
        "presente de aniversário, entrega até 10/09/2026",
        "The page is blank in Chrome/120.0.0.0. Why does Face::add throw? Listen on 0.0.0.0 or 127.0.0.1?",
    ],
)
def test_words_places_and_figures_that_only_look_personal_are_left(text):
    assert Masker().text(text) == text


@pytest.mark.parametrize(
    ("header", "cell", "kind"),
    [
        ("nome", "Xanddrya Kowalczyk", "NAME"),
        ("Nome do Cliente", "rosa lima", "NAME"),
        ("customerName", "Wei Zhang", "NAME"),
        ("sobrenome", "Flor", "NAME"),
        ("RG", 123456789, "RG"),
        ("R.G.", 123456789, "RG"),
        ("Dt. Nasc.", "03/04/1988", "BIRTH_DATE"),
        ("Nome do Cliente.", "Xanddrya Kowalczyk", "NAME"),
        ("Endereço de entrega", "Flores, 123", "ADDRESS"),
        ("data_nascimento", "1987-03-14", "BIRTH_DATE"),
        ("placa", "abc1234", "PLATE"),
        ("agência", 1234, "ACCOUNT"),
        ("nome", "Camiseta azul", None),
        ("nome_produto", "Xanddrya", None),
        ("name", "get_weather", None),
        ("name", "websearch", None),
        ("cliente", "premium", None),
        ("pis", 12345.67, None),
        ("conta", "premium", None),
        ("endereco", "não informado", None),
    ],
)
def test_a_header_says_what_its_cells_are(header, cell, kind):
    assert Masker().value({header: cell}) == {header: f"[{kind}_1]" if kind else cell}


def test_a_name_is_masked_by_its_parts_and_however_it_is_typed():
    rows = [
        {"input": "Att, Xanddrya. Falem com kowalczyk ou com jose araujo"},
        {"input": "de São José", "nome": "Xanddrya Kowalczyk", "titular": "José Araújo"},
    ]
    assert Masker().value(rows) == [
        {"input": "Att, [NAME_1]. Falem com [NAME_2] ou com [NAME_3]"},
        {"input": "de São José", "nome": "[NAME_4]", "titular": "[NAME_3]"},
    ]


@pytest.mark.parametrize("name", ["tickets.jsonl", "more_tickets.jsonl", "unseen_tickets.jsonl"])
def test_most_of_what_tickets_hold_is_masked(name):
    lines = (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
    score = scored(map(json.loads, lines))
    assert sum(score.names) >= 0.9 * len(score.names) > 0
    assert sum(score.others) >= 0.95 * len(score.others) > 0
    assert len(score.extra) <= 3


def test_few_public_sentences_change(data):
    with (data / "banking77" / "test.csv").open(encoding="utf-8", newline="") as stream:
        banking = list(csv.DictReader(stream))
    intents = list(map(json.loads, (data / "intents-ptbr/cases.jsonl").read_text(encoding="utf-8").splitlines()))
    for rows, most in ((banking, 5), (intents, 8)):
        assert sum(old != new for old, new in zip(rows, Masker().value(rows), strict=True)) <= most


PIECES = [text.replace("{", "").replace("}", "") for texts in MARKED.values() for text in texts]
PIECES += [" ", ", ", "\n", "[NAME_1]", "Sr.", "da", "nome", "\u0301", "İ", "ß", "ﬁ", "²", "😀"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=6).map("".join))
def test_masking_twice_changes_nothing(text):
    once = Masker().text(text)
    assert Masker().text(once) == once


def test_no_names_leaves_only_names():
    row = {"input": f"Machado de Assis, {CPF}", "nome": "Ana Souza"}
    assert Masker(MaskRules(names=False)).value(row) == row | {"input": "Machado de Assis, [CPF_1]"}


@pytest.mark.parametrize(
    ("before", "rules", "kind"),
    [({"apelido": "[APELIDO_3]"}, MaskRules(), "APELIDO"), ({"nome": "[NAME_3]"}, MaskRules(names=False), "NAME")],
)
def test_a_column_that_was_masked_once_stays_masked(before, rules, kind):
    masker, (header,) = Masker(rules), before
    masker.reserve([before])
    case = Case("oi", extra={header: "Zuzu Bacana" if kind == "APELIDO" else "Ana Souza", "fila": "troca"})
    assert masker.cases([case])[0].extra == {header: f"[{kind}_4]", "fila": "troca"}
    assert Masker(masker.rules).cases([case])[0].extra[header] == f"[{kind}_1]"


def test_keep_is_a_setting_that_a_named_column_overrides_and_the_grader_ignores(project):
    project.write("pyproject.toml", '[tool.bancada.mask]\nkeep = ["emitente"]\ncolumns = ["emitente.socio"]')
    row = {"emitente": {"cpf": CPF, "socio": "x y"}, "outro": CPF}
    masked = Masker.for_project(project.root).value(row)
    assert masked == {"emitente": {"cpf": CPF, "socio": "[SOCIO_1]"}, "outro": "[CPF_1]"}
    assert not no_personal_data().bound(project.root)({"emitente": CPF}).passed


def test_masking_in_place_keeps_each_original_where_git_ignores_it(bancada, project):
    subprocess.run(["git", "init", "-q"], check=True)
    originals = [f"input\n{CPF}\n", "input\nsou Ana Souza\n"]
    for text in originals:
        project.write("c.csv", text)
        said = bancada("cases", "mask", "c.csv").out
        assert Path(said.partition("is kept in ")[2].partition(", which")[0]).read_text() == text
    assert "is kept in" not in bancada("cases", "mask", "c.csv").out
    assert len(list(project.root.rglob("c-*.csv"))) == 2
    untracked = subprocess.run(["git", "status", "-suall"], capture_output=True, text=True, check=True).stdout
    assert "c-" not in untracked


def test_a_file_is_not_masked_if_its_original_cannot_be_kept(bancada, project, monkeypatch):
    project.write("c.csv", f"input\n{CPF}\n")
    monkeypatch.setenv("BANCADA_HOME", str(project.write("a file", "")))
    ran = bancada("cases", "mask", "c.csv")
    assert (ran.code, project.read("c.csv")) == (2, f"input\n{CPF}\n")
    assert "--out" in ran.err


def test_the_grader_counts_names_only_when_asked():
    greeting = "Olá, Mariana! Estamos na Rua Augusta, 1500."
    allowed = ["Rua Augusta, 1500 - São Paulo"]
    assert no_personal_data()(greeting).reason == "personal data in the output: 1 ADDRESS"
    assert no_personal_data(allowed)(greeting).passed
    assert no_personal_data(allowed, names=True)(greeting).reason == "personal data in the output: 1 NAME"
    assert no_personal_data([*allowed, "Mariana"], names=True)(greeting).passed
    assert no_personal_data(names=True).identity() != no_personal_data(names=False).identity()


def test_a_plain_run_loads_no_word_list(project):
    project.write("c.csv", "input,expected,output,nome\nsou Ana,Ana,Ana,Ana\n")
    program = (
        "import sys\nsys.addaudithook(lambda e, a: e == 'open' and '_names.txt' in str(a[0]) and print('LOADED'))\n"
        "from bancada.cli import main\nmain()"
    )
    run = [sys.executable, "-c", program, "run", "--cases", "c.csv", "--system", "recorded"]
    for flags, loads in ((["--grader", "no_personal_data"], False), (["--report", "r.json"], True)):
        assert ("LOADED" in subprocess.run([*run, *flags], capture_output=True, text=True, check=True).stdout) == loads


@pytest.mark.parametrize(
    ("given", "typed", "saved"),
    [
        ("sou [NOME_2], CPF [CPF_4]", {"cpf": CPF, "quem": "Ana Souza"}, {"cpf": "[CPF_4]", "quem": "[NOME_2]"}),
        ("[CPF_4] e [CPF_5]", f"[CPF_4], {CPF}", "[CPF_4], [CPF_5]"),
        (f"CPF {CPF}", {"cpf": CPF, "email": "a@b.com"}, {"cpf": CPF, "email": "[EMAIL_1]"}),
        ("oi", CPF, "[CPF_10]"),
    ],
)
def test_a_typed_value_gets_the_placeholder_that_the_cases_input_has(given, typed, saved):
    masker = Masker()
    masker.reserve(["[CPF_9]"])
    assert masked_like_case(typed, Case(given), masker) == saved


def test_a_typed_value_that_could_be_either_of_two_is_refused():
    with pytest.raises(InputError, match=r"\[CPF_4\], \[CPF_5\]"):
        masked_like_case(CPF, Case("[CPF_4] e [CPF_5]"), Masker())


def test_outputs_are_masked_with_their_cases_own_numbers():
    cases = [Case(f"CPF {CPF}"), Case("CPF 111.444.777-35"), Case("CPF [CPF_4]")]
    for case, number in zip(cases, (5, 6, 4), strict=True):
        assert masker_of_cases(cases, MaskRules()).text(f"Achei o {case.input}") == f"Achei o CPF [CPF_{number}]"


def test_a_known_surname_is_masked_after_a_capitalised_word():
    masked = Masker().value({"assunto": "Boleto Wojcik", "nome": "Xênia Wojcik"})
    assert masked["assunto"] == "Boleto [NAME_1]"

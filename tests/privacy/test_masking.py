import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bancada.errors import InputError
from bancada.privacy.masking import Masker
from bancada.privacy.rules import MaskRules
from bancada.records.cases import Case

UUID = "3f2b8c1e-9d4a-4b6f-8a2e-7c5d1e0f9b3a"
# Built in pieces, so that no secret scanner takes this file for a leak.
KEYS = ["sk-" + "ant-api03-Ab3" * 3, "ghp" + "_" + "a1B2" * 9, "AKIA" + "IOSFODNN7EXAMPLE", "sk_" + "live_" + "x1" * 12]

PERSONAL = [
    *[("CPF", v) for v in ("529.982.247-25", "52998224725", "529 982 247 25", "529982247-25", "529.982.247.25")],
    *[("CPF", v) for v in ("529.982.247\u201325", "５２９９８２２４７２５")],
    *[("CNPJ", v) for v in ("11.222.333/0001-81", "11222333000181", "12.ABC.345/01DE-35", "12ABC34501DE35")],
    ("CNPJ", "12.abc.345/01de-35"),
    *[("EMAIL", v) for v in ("ana.souza+loja@exemplo.com.br", "JOÃO@Exemplo.com", "o'brien@mail.ie", "a%40b.com")],
    *[("PHONE", v) for v in ("(11) 98765-4321", "11 98765-4321", "11987654321", "+55 11 98765-4321", "98765-4321")],
    *[("PHONE", v) for v in ("(21)3456-7890", "21 3456-7890", "5511987654321", "+5511987654321", "11 9 8765 4321")],
    *[("PHONE", v) for v in ("+44 20 7946 0958", "+1 (415) 555-2671", "(415) 555-2671", "415-555-2671")],
    *[("PHONE", v) for v in ("+351 912 345 678", "+55 (11) 3456-7890", "(011) 98765-4321")],
    *[("CARD", v) for v in ("4111 1111 1111 1111", "5555-5555-5555-4444", "4111111111111111", "3782 822463 10005")],
    *[("IBAN", v) for v in ("GB82 WEST 1234 5698 7654 32", "DE89370400440532013000", "BR1800360305000010009795493C1")],
    ("PIX", UUID),
    *[("CEP", v) for v in ("01310-100", "01.310-100")],
    *[("IP", v) for v in ("189.45.12.7", "192.168.100.200", "2001:db8::8a2e:370:7334")],
    *[("API_KEY", v) for v in KEYS],
]


@pytest.mark.parametrize(("kind", "value"), PERSONAL)
@pytest.mark.parametrize("sentence", ["anote {} por favor", "é {}.", "({}), 2 vezes", '{{"x": "a\\n{}"}}'])
def test_each_kind_is_masked_whole_however_it_is_written(kind, value, sentence):
    assert Masker().text(sentence.format(value)) == sentence.format(f"[{kind}_1]")


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("meu cep é 01310100", "meu cep é [CEP_1]"),
        ("telefone: 3456-7890", "telefone: [PHONE_1]"),
        ("call me on 020 7946 0958", "call me on [PHONE_1]"),
        ("telefone11987654321", "telefone[PHONE_1]"),
        ("KEY=sk-" + "proj-abcdefghijklmnopqrstuvwx", "KEY=[API_KEY_1]"),
        ("CPF52998224725", "CPF[CPF_1]"),
        ("pedido 529.982.247-25", "pedido [CPF_1]"),
        ("pedido do CPF 52998224725", "pedido do CPF [CPF_1]"),
        ("52998224725,11144477735", "[CPF_1],[CPF_2]"),
        ("4111 1111 1111 1111 12/28 123", "[CARD_1] 12/28 123"),
        ("+55 11 98765-4321 2 vezes", "[PHONE_1] 2 vezes"),
        ("GB82 WEST 1234 5698 7654 32 is mine", "[IBAN_1] is mine"),
        ("postgres://ana:s3gredo@db.interno/x", "postgres://[PASSWORD_1]@db.interno/x"),
        ("Authorization: Bearer abc123def456ghi", "Authorization: Bearer [API_KEY_1]"),
    ],
)
def test_the_words_around_a_number_settle_what_it_is(text, masked):
    assert Masker().text(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "Meu pedido 4521 ainda não chegou",
        "pedido 12345678901, CPF no formato 000.000.000-00",
        "pedido nº 52998224725 e order #11987654321, protocolo 11222333000181",
        "pedido 12345-678, order 4111111111111111",
        f"pedido {UUID}, request_id={UUID}, https://loja.com/p/{UUID}",
        "R$ 1.234,56, R$ 1.200.150.100, 1.200.150.100,00, $1,234.56, +1.234.567,89 e 52998224725,00",
        "0.52998224725 e 3.14159265358979",
        "25/12/2026, 2026-12-25, 25.12.2026, 20261225, 2026-12-25T10:30:00+03:00, 12:30:45, em 11 2025-2026",
        "ligar em 2026-12-25 ou 25/12/2026 às 14:30",
        "ligue 0800 123 4567",
        "1766666666 1766666666000 7891234567895",
        "3526 0311 2223 3300 0181 5500 1000 0000 0141 1111 1111",
        "35260311222333000181550010000000014111111111",
        "23793.38128 60000.000003 00000.000400 1 11222333000181",
        "versão 1.2.3.4, a[1::2], logo@2x.png, @maria, BR123456789BR, sk-learn-is-a-nice-library",
        "CPF ***.982.247-** e cartão final 1111",
    ],
)
def test_order_numbers_amounts_and_dates_are_untouched(text):
    assert Masker().text(text) == text


def test_one_value_gets_one_placeholder_in_the_input_and_the_expected_value():
    case = Case(
        "CPF 529.982.247-25, o da mãe é 111.444.777-35, fone 3456-7890",
        {"a": 52998224725, "b": ["11144477735"], "c": "34567890", "total": 900.5},
    )
    masked = Masker().case(case)
    assert masked.input == "CPF [CPF_1], o da mãe é [CPF_2], fone [PHONE_1]"
    assert masked.expected == {"a": "[CPF_1]", "b": ["[CPF_2]"], "c": "[PHONE_1]", "total": 900.5}


def test_a_new_value_never_takes_a_placeholder_that_is_already_there():
    assert Masker().value(["529.982.247-25", "[CPF_1] e [CPF_7]"]) == ["[CPF_8]", "[CPF_1] e [CPF_7]"]


def test_a_field_name_tells_what_a_bare_number_is():
    row = {"cep": "01310100", "cpf": 1234567890, "numeroPedido": "11987654321", "trace": UUID, "chave_pix": "x"}
    assert Masker().value(row) == row | {"cep": "[CEP_1]", "cpf": "[CPF_1]"}
    assert Masker().value({"chave_pix": UUID}) == {"chave_pix": "[PIX_1]"}
    assert Masker().value({"Mensagem": UUID}) == {"Mensagem": "[PIX_1]"}
    assert Masker().value({"ana@exemplo.com": 1}) == {"[EMAIL_1]": 1}


def test_the_projects_own_rules_apply(project):
    project.write(
        "pyproject.toml",
        r"""
        [tool.bancada.mask]
        patterns = { "matrícula" = 'MAT-\d+', conta = 'conta (?P<value>\d+)' }
        columns = ["Nome"]
        allow = ["sac@loja.com", "(11) 3456-7890"]
        """,
    )
    (project.root / "evals").mkdir()
    masker = Masker.for_project(project.root / "evals")
    case = Case("MAT-12 de ROSA LIMA, conta 77; sac@loja.com, 11 3456-7890", extra={"nome": "Rosa Lima"})
    masked = masker.case(case)
    assert masked.input == "[MATRICULA_1] de [NOME_1], conta [CONTA_1]; sac@loja.com, 11 3456-7890"
    assert masked.extra == {"nome": "[NOME_1]"}
    assert masker.text("Olá, Rosa Lima, a blusa rosa chegou") == "Olá, [NOME_1], a blusa rosa chegou"


@pytest.mark.parametrize(
    "line", ["colunas = []", "patterns = { a = '(' }", "columns = 'nome'", 'patterns = { a = "\\d" }']
)
def test_a_mistake_in_the_rules_is_an_error_rather_than_a_leak(project, line):
    project.write("pyproject.toml", f"[tool.bancada.mask]\n{line}\n")
    with pytest.raises(InputError, match=r"pyproject\.toml"):
        Masker.for_project(Path.cwd())


PIECES = [value for _, value in PERSONAL] + ["tel", "cep ", "pedido ", "[CPF_1]", "34567890", " ", ", ", "-", "1", "\n"]
PIECES += ["cpf", "ok", "obrigado", "\u200b", "%20"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join), st.booleans())
def test_masking_twice_changes_nothing(text, broad):
    rules = MaskRules().plus({"code": r"[A-Z]+_?\d*"} if broad else {})
    once = Masker(rules).text(text)
    assert Masker(rules).text(once) == once


def test_no_public_sentence_without_personal_data_changes(data):
    with (data / "banking77" / "test.csv").open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    for name in ("intents-ptbr/cases.jsonl", "gsm8k/test.jsonl", "bbh/date_understanding.jsonl"):
        rows += map(json.loads, (data / name).read_text(encoding="utf-8").splitlines())
    masker = Masker(MaskRules(names=False))
    assert len(rows) > 5000
    assert [row for row in rows if masker.learnt(row) != row and " born " not in row["input"]] == []


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("quero CPF na nota: 52998224725", "quero CPF na nota: [CPF_1]"),
        ("o cpf cadastrado no meu pedido é 52998224725", "o cpf cadastrado no meu pedido é [CPF_1]"),
        ("CNPJ da nota fiscal 11222333000181", "CNPJ da nota fiscal [CNPJ_1]"),
        ("telefone do pedido: 11 98765-4321", "telefone do pedido: [PHONE_1]"),
        ("cep do pedido 01310-100", "cep do pedido [CEP_1]"),
        ("cartão da fatura 4111111111111111", "cartão da fatura [CARD_1]"),
        ("troquei de telefone, pedido 11987654321", "troquei de telefone, pedido 11987654321"),
        ("CPF 111.444.777-35 pedido 52998224725", "CPF [CPF_1] pedido 52998224725"),
        ("pedidos 11987654321, 11987654322 e 11987654323", "pedidos 11987654321, 11987654322 e 11987654323"),
        ("whatsapp sobre a compra 123456789", "whatsapp sobre a compra 123456789"),
        ("83660000001-1 11987654321 2 12345678901-2 52998224725-4",) * 2,
        ("cpf52998224725,11144477735ok", "cpf[CPF_1],[CPF_2]ok"),
        ("4521,52998224725obrigado", "4521,[CPF_1]obrigado"),
        ("wa.me/5511987654321", "wa.me/[PHONE_1]"),
        ("meu número é 987654321", "meu número é [PHONE_1]"),
        ("tel 3456-7890/3456-7891", "tel [PHONE_1]/[PHONE_2]"),
        ("11 98765-4321/11 91234-5678", "[PHONE_1]/[PHONE_2]"),
        ("minha senha é Ana@1985, e não entra", "minha senha é [PASSWORD_1], e não entra"),
        ("a senha é inválida há 2 dias", "a senha é inválida há 2 dias"),
        ("Authorization: Basic YW5hOnNlZ3JlZG8=", "Authorization: Basic [API_KEY_1]"),
    ],
)
def test_customers_own_wording_hides_no_personal_value_and_loses_no_order_number(text, masked):
    assert Masker().text(text) == masked


@pytest.mark.parametrize(
    ("sentence", "kind", "value"),
    [
        *[(s, "CPF", "52998224725") for s in ("cpf{}ok", "é{}", "{}obrigado", "Souza{}", "CPFn{}", "CPF/MF{}NOME")],
        *[(s, "CPF", "52998224725") for s in ("cpf%20{}", "\\u00e9{}", "Cadê meu pedido. {}", "pix{}")],
        *[("cpf{}", "CPF", v) for v in ("529,982,247-25", "529. 982. 247- 25", "5299 8224 725")],
        ("é {}", "CPF", "529.982.247\u200b-25"),
        *[("cnpj{}ok", "CNPJ", v) for v in ("11222333000181", "12.ABC.345/01DE-35", "11.222.333 / 0001-81")],
        ("cnpj{}", "CNPJ", "12ABC34501DE35"),
        *[(s, "PHONE", "11987654321") for s in ("CELULAR{}", "zap{}obrigada", "{}whatsapp")],
        *[("whats{}ok", "PHONE", v) for v in ("(11)98765-4321", "+55 11 98765-4321", "11 987 654 321")],
        *[("é {}", "PHONE", v) for v in ("(11) 9-8765-4321", "11 - 98765 - 4321", "(0xx11) 3456-7890", "551187654321")],
        *[("CEP{}SP", "CEP", v) for v in ("01310100", "01310-100", "01.310.100")],
        ("Paulista{}", "CEP", "01310-100"),
        ("cartao{}cvv123", "CARD", "4111111111111111"),
        ("pix{}", "PIX", UUID),
        ("ip{}", "IP", "189.45.12.7"),
        *[("é {} ok", "EMAIL", v) for v in ("ana@gmail,com", "ana@ gmail.com", "ana.lima @hotmail.com", "ana@gmail")],
        ("{}", "EMAIL", "maria11987654321@exemplo.com"),
        ("senha: {}", "PASSWORD", "maria11987654321"),
    ],
)
def test_a_value_typed_without_spaces_or_with_stray_ones_is_masked(sentence, kind, value):
    assert Masker().text(sentence.format(value)) == sentence.format(f"[{kind}_1]")


@pytest.mark.parametrize(
    "code",
    [
        *("PED{}", "pedido{}ok", "MLB{}", "BR{}BR", "ord{}", "pedido loja{}", "R${}reais", "id: conv{}", "{}ms"),
        *("a{}f0e1d2c3", "3e{}e1", "face{}", "{}e", "msg_01AB{}xyz", "req_wxyza{}", "ORD-2024-{}X"),
    ],
)
@pytest.mark.parametrize("number", ["52998224725", "11987654321", "11222333000181", "01310-100"])
def test_codes_hashes_and_ids_keep_their_digits(code, number):
    assert Masker().text(code.format(number)) == code.format(number)


@pytest.mark.parametrize(
    ("column", "cell", "masked"),
    [
        ("cpf_nota", "52998224725", "[CPF_1]"),
        ("CNPJ da NF", "11222333000181", "[CNPJ_1]"),
        ("telefonePedido", "11987654321", "[PHONE_1]"),
        ("cep", 1310100, "[CEP_1]"),
        ("cpf", "52998224725.0", "[CPF_1]"),
        ("cpf", "52.998.224.725,00", "[CPF_1]"),
        ("celular", "11987654321,00", "[PHONE_1]"),
        ("documento", "52998224725.0", "[CPF_1].0"),
        ("Senha", "ana1985", "[PASSWORD_1]"),
        ("receita", "52.998.224.725,00", "52.998.224.725,00"),
        ("quantidade", 1310100, 1310100),
        ("cartão", "4111111111111110", "[CARD_1]"),
        ("texto do chamado", "52998224725", "[CPF_1]"),
        ("Ticket", "52998224725 é o meu documento", "[CPF_1] é o meu documento"),
        ("Ticket", "52998224725", "52998224725"),
    ],
)
def test_a_column_that_a_spreadsheet_took_for_numbers_is_still_masked(column, cell, masked):
    assert Masker().value({column: cell}) == {column: masked}

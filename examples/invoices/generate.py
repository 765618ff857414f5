"""Writes invoices.csv and the 50 PDFs under pdf/. Every party and amount is made up, and no CNPJ is valid."""

import csv
import random
from pathlib import Path

SELLERS = ["Papelaria Pirilampo Ltda", "Ferragens Tatu-Bola ME", "Oficina Sabiá Azul Ltda", "Gráfica Jabuticaba SA"]
BUYERS = ["Padaria Lua de Fubá", "Escola Pé de Vento", "Clínica Capivara Feliz", "Hotel Maré de Sonho"]
ITEMS = {
    "produto": ["Papel A4, caixa", "Cadeira giratória", "Cabo de rede", "Lâmpada LED", "Monitor", "Tinta acrílica"],
    "servico": ["Manutenção elétrica", "Consultoria", "Instalação de rede", "Limpeza de fachada"],
}
# By invoice number: the gross total and the discount, in centavos.
DISCOUNTS = {412: (100_000, 10_000), 433: (20_000, 2_000)}


def reais(centavos):
    return f"{centavos // 100:,}".replace(",", ".") + f",{centavos % 100:02}"


def invoice(number, chance):
    """Its category, its printed lines and its total."""
    category = "servico" if number % 8 < 3 else "produto"
    names = chance.sample(ITEMS[category], chance.randint(1, 3))
    items = [(name, chance.randint(1, 5), chance.randrange(990, 90_000, 5)) for name in names]
    discount = 0
    if number in DISCOUNTS:
        gross, discount = DISCOUNTS[number]
        category, items = "desconto", [(names[0], 2, gross // 2)]
    gross = sum(quantity * price for _, quantity, price in items)
    lines = [
        "DANFE - Documento Auxiliar da Nota Fiscal Eletrônica (exemplo, sem valor fiscal)",
        f"NF-e nº {number}   Série 1   Emissão {chance.randint(1, 28):02}/09/2026",
        f"Emitente: {chance.choice(SELLERS)}   CNPJ 00.000.000/0000-00",
        f"Destinatário: {chance.choice(BUYERS)}",
        "",
        *(f"{name}   {quantity} x {reais(price)}   {reais(quantity * price)}" for name, quantity, price in items),
        "",
        f"Valor total dos itens: {reais(gross)}",
        f"Desconto: {reais(discount)}",
        f"Valor total da nota: {reais(gross - discount)}",
    ]
    return category, lines, gross - discount


def pdf(lines):
    """One A4 page of Helvetica text."""
    text = " ".join(f"<{line.encode('cp1252').hex()}> Tj T*" for line in lines)
    stream = f"BT /F1 11 Tf 18 TL 50 780 Td {text} ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R "
        "/Resources << /Font << /F1 5 0 R >> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    # The zero byte tells git that the file is binary, so that it keeps the line ends and the offsets stay right.
    body, offsets = "%PDF-1.4\n%\0\n", []
    for number, content in enumerate(objects, 1):
        offsets.append(f"{len(body):010} 00000 n \n")
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    index = f"xref\n0 {size}\n0000000000 65535 f \n{''.join(offsets)}"
    return f"{body}{index}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def generate(folder):
    chance = random.Random(2026)
    (folder / "pdf").mkdir(exist_ok=True)
    with (folder / "invoices.csv").open("w", encoding="utf-8", newline="") as stream:
        sheet = csv.writer(stream, delimiter=";", lineterminator="\n")
        sheet.writerow(["id", "categoria", "arquivo", "expected.valor_total"])
        for number in range(401, 451):
            category, lines, total = invoice(number, chance)
            name = f"nf-{number:04}"
            (folder / f"pdf/{name}.pdf").write_bytes(pdf(lines))
            sheet.writerow([name, category, f"pdf/{name}.pdf", reais(total)])


if __name__ == "__main__":
    generate(Path(__file__).parent)

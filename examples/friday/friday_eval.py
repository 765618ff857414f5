"""A harmless-looking change, on the 50 PDFs of examples/invoices. It needs pypdf, and no model.

bancada run examples/friday                         the approved version
LABEL="Valor total" bancada run examples/friday     the same, looking for a shorter label
"""

import os
import re

from pypdf import PdfReader

from bancada import Eval, Gate
from bancada.graders import fields, number

LABEL = os.environ.get("LABEL") or "Valor total da nota"


def extract(pdf):
    text = PdfReader(pdf).pages[0].extract_text()
    return {"valor_total": re.search(rf"{re.escape(LABEL)}.*: (.*)", text)[1]}


friday = Eval(
    "friday",
    cases="../invoices/invoices.csv",
    system=extract,
    # A version covers code and files by itself, but not environment variables.
    version=LABEL,
    graders=[fields(valor_total=number(decimal=","))],
    gate=Gate(overall=0.9),
)

"""Extracts the total from 50 invoices (NF-e), two of which have a discount.

bancada run examples/invoices                   the prompt in production
PROMPT=friday bancada run examples/invoices     the same, with one more phrase
"""

import os

from bancada import Eval, Gate, Prompt
from bancada.graders import fields, number

MODEL = os.environ.get("BANCADA_MODEL") or "local/ibm-granite/granite-4.0-350m"
INSTRUCTIONS = "Extraia o valor total"
if os.environ.get("PROMPT") == "friday":
    INSTRUCTIONS += ", com duas casas decimais"

TOTAL = {
    "type": "object",
    "properties": {"valor_total": {"type": "string"}},
    "required": ["valor_total"],
    "additionalProperties": False,
}

invoices = Eval(
    "invoices",
    cases="invoices.csv",
    # Each case's PDF is attached. A model that reads only text gets the PDF's text.
    # Only the local model gets a low cap, since a hosted one may think first.
    system=Prompt(MODEL, instructions=INSTRUCTIONS, schema=TOTAL, params={"local/*": {"max_tokens": 40}}),
    graders=[fields(valor_total=number(decimal=","))],
    gate=Gate(overall=0.9, each_category=0.8),
)

"""Answers customers' e-mails. Rules check what rules can; a judge reads only the replies that pass them.

    bancada run examples/emails
    bancada calibrate examples/emails --labels examples/emails/sample-labels.csv

The messages, and the sample labels, were written by a model.
"""

import os
from pathlib import Path

from bancada import Eval, Gate, Prompt
from bancada.graders import contains, excludes, judge, max_words, no_invented_numbers

MODEL = os.environ.get("BANCADA_MODEL") or "local/ibm-granite/granite-4.0-350m"
# Set this when you compare models, so that one judge grades them all.
JUDGE = os.environ.get("JUDGE_MODEL") or MODEL

INSTRUCTIONS = """\
Você atende os clientes de uma loja. Responda em até três frases, chame o cliente pelo nome e diga o próximo passo.
A multa por atraso é de 2%. A troca é gratuita em até 30 dias. Não ofereça descontos."""

emails = Eval(
    "emails",
    cases="emails.csv",
    system=Prompt(
        MODEL,
        instructions=INSTRUCTIONS,
        template="De: {{ nome }}\n{{ input }}",
        examples=[
            (
                "De: Marta\nNão recebi a nota fiscal.",
                "Olá, Marta! Sentimos muito. Vamos reenviar a nota fiscal para o seu e-mail ainda hoje.",
            )
        ],
        max_tokens=150,
    ),
    graders=[
        contains("{{ nome }}"),
        max_words(80),
        excludes("culpa sua", "modelo de linguagem"),
        no_invented_numbers(),
        judge(Path("rubric.md"), model=JUDGE, max_tokens=150 if JUDGE.startswith("local/") else 1024),
    ],
    gate=Gate(overall=0.8),
)

"""Answers customers' e-mails. Rules check what rules can; two judges read only the replies that pass them.

    bancada run examples/emails                      the prompt in production
    PROMPT=acolhedor bancada run examples/emails     a warmer one, to compare with it pairwise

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
if os.environ.get("PROMPT") == "acolhedor":
    INSTRUCTIONS += "\nComece reconhecendo o incômodo do cliente, com as suas próprias palavras."

# A low cap keeps the local model quick. A hosted one may need room to think first.
QUICK = {"local/*": {"max_tokens": 150}}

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
        params=QUICK,
    ),
    graders={
        "nome": contains("{{ nome }}"),
        "curto": max_words(80),
        "sem_ofensa": excludes("culpa sua", "modelo de linguagem"),
        "sem_invencao": no_invented_numbers(),
        "resolve": judge(Path("resolve.md"), params=QUICK),
        "tom": judge(Path("tom.md"), scale=(1, 5), passing=4, params=QUICK),
    },
    judge_model=JUDGE,
    gate=Gate(overall=0.8),
)

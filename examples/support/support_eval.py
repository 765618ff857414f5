"""Sorts customer messages into fatura, pedido or outro.

    bancada run examples/support                          the prompt in production
    PROMPT=justification bancada run examples/support     the same, asking for a reason too

BANCADA_MODEL chooses another model. The cases are model-written and model-labelled,
and the template was chosen by its score on them.
"""

import os

from bancada import Eval, Gate, Prompt
from bancada.graders import label

MODEL = os.environ.get("BANCADA_MODEL") or "local/ibm-granite/granite-4.0-350m"
INSTRUCTIONS = "Classifique a mensagem do cliente em uma palavra: fatura, pedido ou outro."
TEMPLATE = 'Mensagem: "{{ input }}"\nCategoria (fatura, pedido ou outro):'

# So small a model needs examples. None of them is among the cases.
EXAMPLES = [
    ("Qual é o vencimento da minha conta?", "fatura", "Pergunta o vencimento."),
    ("A entrega está atrasada", "pedido", "Reclama da entrega."),
    ("Qual é o telefone de vocês?", "outro", "Pede um contato."),
    ("Quero devolver a calça que comprei", "pedido", "Quer devolver um produto."),
    ("Não reconheço esta cobrança no cartão", "fatura", "Contesta uma cobrança."),
    ("Até que horas funciona a loja?", "outro", "Pergunta o horário."),
    ("O produto chegou quebrado", "pedido", "Relata um defeito."),
    ("Não consigo pagar o boleto", "fatura", "Quer pagar um boleto."),
    ("Onde está o meu pedido?", "pedido", "Procura o pedido."),
]
JUSTIFY = os.environ.get("PROMPT") == "justification"

classify = Prompt(
    MODEL,
    instructions=INSTRUCTIONS + (" Justifique a resposta." if JUSTIFY else ""),
    template=TEMPLATE,
    examples=[
        (TEMPLATE.replace("{{ input }}", message), f"{answer}\nJustificativa: {reason}" if JUSTIFY else answer)
        for message, answer, reason in EXAMPLES
    ],
    # A low cap keeps the local model quick. A hosted one may need room to think first.
    params={"local/*": {"max_tokens": 20}},
)

support = Eval(
    "support",
    cases="support.csv",
    system=classify,
    graders=[label()],
    # Floors for a model of 350 million parameters. Raise them for a hosted one.
    gate=Gate(overall=0.5, each_category=0.4),
)

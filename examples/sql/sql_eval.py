"""Turns questions into SQL. A query is right when it returns the expected query's rows, however it is written.

    bancada run examples/sql

The questions and their queries were written by a model. To rebuild the database: sqlite3 loja.sqlite < loja.sql
"""

import os

from bancada import Eval, Gate, Prompt
from bancada.graders import sql

MODEL = os.environ.get("BANCADA_MODEL") or "local/ibm-granite/granite-4.0-350m"
INSTRUCTIONS = """\
Responda apenas com uma consulta SQLite, que devolva só as colunas pedidas. As tabelas são:
clientes(id, nome, uf)
produtos(id, nome, preco)
pedidos(id, cliente_id, produto_id, quantidade, status), com status 'enviado', 'entregue' ou 'cancelado'"""

questions = Eval(
    "sql",
    cases="questions.csv",
    system=Prompt(
        MODEL,
        instructions=INSTRUCTIONS,
        examples=[("Qual é o preço da Meia?", "SELECT preco FROM produtos WHERE nome = 'Meia'")],
        # A low cap keeps the local model quick. A hosted one may need room to think first.
        params={"local/*": {"max_tokens": 120}},
    ),
    graders=[sql("loja.sqlite")],
    gate=Gate(overall=0.8),
)

"""Answers questions about a bike shop from its documents, which it finds with SQLite's full-text search (BM25).

Your own system would call its provider's SDK here, and Bancada would see those calls just the same. The example borrows
Bancada's internal client so that it also runs on a local model, with no key and no server.
"""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from bancada import Output
from bancada.models.opening import open_model
from bancada.models.request import Request

MODEL = os.environ.get("BANCADA_MODEL") or "local/ibm-granite/granite-4.0-350m"
DOCUMENTS = {path.stem: path.read_text("utf-8").strip() for path in Path(__file__).parent.glob("documents/*.md")}
COMMON_WORDS = {"a", "be", "can", "do", "for", "how", "i", "if", "is", "my", "of", "on", "the", "what", "when", "you"}
INSTRUCTIONS = """\
You answer customers of a bike shop in one sentence, using only the documents.
If the documents do not hold the answer, reply exactly: I don't know."""


def search(question, most=2):
    """The best documents, by id. There are none where no word of the question is in any."""
    words = sorted(set(re.findall(r"\w+", question.lower())) - COMMON_WORDS)
    query = " OR ".join(f'"{word}"' for word in words) or '""'
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE documents USING fts5(id UNINDEXED, text, tokenize = porter)")
        db.executemany("INSERT INTO documents VALUES (?, ?)", sorted(DOCUMENTS.items()))
        return dict(db.execute("SELECT id, text FROM documents(?) ORDER BY rank LIMIT ?", (query, most)))


async def answer(question):
    found = search(question)
    documents = "\n".join(found.values()) or "(none)"
    request = Request(
        instructions=INSTRUCTIONS,
        messages=[{"role": "user", "content": f"Documents:\n{documents}\n\nQuestion: {question}"}],
        max_tokens=4000,
        # A low cap keeps the local model quick. A hosted one may need room to think first.
        params={"local/*": {"max_tokens": 50}},
    )
    model = open_model(MODEL)
    try:
        call = await model.complete(request)
    finally:
        await model.aclose()
    return Output(call.text, context=found)

"""Retrieval and the answer are graded apart, and the questions that it should refuse have a rule of their own.

    bancada run examples/rag

The documents, the questions and their labels were written by a model.
"""

import os

from assistant import MODEL, answer

from bancada import Eval, Gate
from bancada.graders import contains, faithful, matches, only, retrieved

rag = Eval(
    "rag",
    cases="questions.csv",
    system=answer,
    graders={
        "found": only(retrieved("{{ document }}", k=2), category="answerable"),
        "right": only(contains("{{ fact }}"), category="answerable"),
        "faithful": only(faithful(params={"local/*": {"max_tokens": 100}}), category="answerable"),
        # The whole reply, so that "I don't know, but it is probably 20 euros" fails.
        "refuses": only(matches(r"\A\s*I (don.t|do not) know\.?\s*\Z"), category="unanswerable"),
    },
    judge_model=os.environ.get("JUDGE_MODEL") or MODEL,
    watch=["documents/*.md"],
    gate=Gate(overall=0.8, graders={"refuses": 1.0}),
)

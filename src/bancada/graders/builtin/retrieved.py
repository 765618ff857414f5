"""`retrieved`: the right documents were found."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from bancada.errors import Unscored
from bancada.graders.base import Grader, Sample, built_in, graded, is_number, require
from bancada.graders.context import documents_of, retrievals
from bancada.graders.equality import tidy
from bancada.graders.texts import WithTexts, list_in
from bancada.graders.wording import brief, shown, some
from bancada.messages import say
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.values import as_text

_HEADING = re.compile(r"\[([^\]\n]{1,200})\]|(\S{1,200}):\s")


@built_in
def retrieved(
    ids: str | Sequence[str | int] = "{{ expected }}", *, k: int | None = None, recall: float = 1.0
) -> Grader:
    """Pass when enough of the wanted documents were retrieved. The score is the share that was.

    Args:
        ids: The documents' ids, or a template for the column that lists them.
        k: Count only the first so many documents.
        recall: The share of the ids that must be among them, above 0 and up to 1.
    """
    listed = list(ids) if isinstance(ids, list | tuple) else [ids]
    require(
        bool(listed) and all(type(item) in (str, int) for item in listed),
        f'retrieved: ids is a list of ids, or a column such as "{{{{ docs }}}}", not {brief(repr(ids))}.',
    )
    require(k is None or (type(k) is int and k > 0), f"retrieved: k is a whole number above 0, not {k!r}.")
    require(is_number(recall) and 0 < recall <= 1, f"retrieved: recall is above 0 and at most 1, not {recall!r}.")
    return Retrieved([str(item) for item in listed], isinstance(ids, str), k, recall)


class Retrieved(WithTexts):
    reads = "whole"

    def __init__(self, ids: Sequence[str], is_cell: bool, k: int | None, recall: float) -> None:
        super().__init__("retrieved", ids)
        self.is_cell = is_cell
        self.k = k
        self.recall = recall

    def _wanted(self, case: Case) -> list[str]:
        texts: list[Any] = [self.filled(template, case) for template in self.templates]
        if self.is_cell:
            items = list_in(texts[0])
            texts = re.split(r"[,;|\n]", texts[0]) if items is None else items
        return list(dict.fromkeys(filter(None, (tidy(as_text(text)) for text in texts))))

    def check(self, case: Case) -> None:
        require(
            bool(self._wanted(case)),
            "it has no ids for this case, so it would check nothing. Fill them in, or leave the case out with only().",
        )

    def grade(self, sample: Sample) -> Grade:
        found = retrievals(sample)
        documents = [document for _, step in found for document in documents_of(step)]
        if not found and sample.context is not None:
            documents = [{"id": None, "text": text} for text in sample.context]
        elif not found and not sample.tools_shown:
            raise Unscored(say("grades.retrieval_unseen"))
        first = documents[: self.k]
        ids = {name for document in first for name in _ids(document)}
        wanted = self._wanted(sample.case)
        missing = [name for name in wanted if name not in ids]
        share = (len(wanted) - len(missing)) / len(wanted)
        if not missing:
            return graded(True, score=1.0)
        lacking = some([shown(name, 40) for name in missing])
        if first:
            got = some([shown(document["id"] or document["text"], 24) for document in first])
            said = say("grades.not_retrieved", missing=lacking, count=len(first), got=got)
        else:
            said = say("grades.retrieved_nothing", missing=lacking)
        return graded(share >= self.recall - 1e-12, said, score=share, steps=tuple(place for place, _ in found))


def _ids(document: dict[str, Any]) -> list[str]:
    """A text with no id is its own, or starts with it: "[kb-1] ..." or "kb-1: ..."."""
    if document["id"] is not None:
        return [tidy(document["id"])]
    text = tidy(document["text"])
    heading = _HEADING.match(text)
    return [text, heading[1] or heading[2]] if heading else [text]

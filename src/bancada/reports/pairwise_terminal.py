"""A pairwise comparison in a terminal: the wins by category, then both outputs beside the judge's reason."""

from __future__ import annotations

from collections.abc import Iterator

from bancada.analysis.pairwise import PairwiseResult
from bancada.messages import language, render, tell
from bancada.records.pairwise import Pair
from bancada.reports import transcript
from bancada.reports.console import LABEL_WIDTH, block, paint, table, width, wrapped
from bancada.reports.pairwise import (
    HEADER,
    LISTED,
    conclusion,
    explanation,
    listed_pairs,
    outputs_of,
    spending,
    table_rows,
)
from bancada.reports.terminal_layout import flowed, words
from bancada.reports.text import one_line

MOST_PAIRS = {"loss": 5, "unscored": 2, "win": 2}
LONGEST_TEXT = 300

_COLOURS = {"loss": "red", "unscored": "yellow", "win": "green"}


def pairwise_lines(result: PairwiseResult) -> Iterator[str]:
    """The lines, in the terminal's language."""
    pairwise = result.report.pairwise
    about = tell("pairwise.about", before=pairwise.before, model=pairwise.model, rubric=one_line(pairwise.rubric, 100))
    yield ""
    yield from block(tell("pairwise.title"), wrapped(one_line(about, 400)))
    rows = [[one_line(name or tell("report.overall").lower(), 40), *cells] for name, cells in table_rows(pairwise)]
    header = [tell(code).lower() for code in ("report.category_title", *HEADER)]
    yield from ["", *table([header, *rows], "l" + "r" * len(HEADER)), ""]
    for outcome, pairs, more in listed_pairs(result, max(MOST_PAIRS.values())):
        shown = pairs[: MOST_PAIRS[outcome]]
        lines = [line for pair in shown for line in _pair_lines(pair)]
        if hidden := more + len(pairs) - len(shown):
            lines.append(tell("pairwise.and_more", n=hidden))
        yield from block(tell(LISTED[outcome]), lines, fg=_COLOURS[outcome])
    said = f"{render(conclusion(pairwise), language())} {spending(pairwise)}."
    yield from block(tell("report.judge_title"), wrapped(said))


def _pair_lines(pair: Pair) -> Iterator[str]:
    title = [paint(one_line(pair.case.id, 60), bold=True) + "  ", *words(one_line(transcript.short_input(pair), 100))]
    yield from flowed(title, width() - LABEL_WIDTH)
    before, after = outputs_of(pair)
    texts = {tell("pairwise.first_before"): before, tell("pairwise.second_after"): after}
    texts[tell("pairwise.why") if pair.judged.problem else tell("pairwise.judge")] = explanation(pair)
    room = max(map(len, texts)) + 2
    for label, text in texts.items():
        if text is not None:
            pieces = [paint(f"  {label.ljust(room)}", dim=True), *words(one_line(text, LONGEST_TEXT))]
            yield from flowed(pieces, width() - LABEL_WIDTH, indent=" " * (room + 2))

"""What programs log, as plain rows: what the user asked, and what production answered."""

from __future__ import annotations

from collections.abc import Collection

from bancada.cases.columns import Row
from bancada.curation.exchanges import datasets, requests, spans


def exchanges(row: Row, variables: Collection[str] = ()) -> list[Row] | None:
    """The questions in a row, or None if it is a plain row. A call without a question in text is `{}`.

    Args:
        row: One row of a log.
        variables: The columns that the system reads, which stay columns.
    """
    if not spans.MARKERS.isdisjoint(row) and spans.holds_spans(row):
        return spans.calls_in(row)
    found = None if requests.MARKERS.isdisjoint(row) else requests.logged_call(row)
    if found is None:
        found = datasets.plain_row(row, variables)
    return None if found is None else [found]

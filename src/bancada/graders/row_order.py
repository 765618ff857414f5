"""Which orders of rows a query allows: any without an ORDER BY, and with one, any order among tied rows."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

Row = tuple[Any, ...]


class Ordering(NamedTuple):
    """A query up to the end of its outer ORDER BY, and the rows that its LIMIT skips."""

    query: str
    # None where that is not a plain number.
    offset: int | None


class Tie(NamedTuple):
    """So many rows in a row, which may be any of these. They are fewer where a LIMIT cuts through the tie."""

    size: int
    rows: Counter[Row]


@functools.lru_cache(maxsize=1024)
def ordering_of(query: str) -> Ordering | None:
    """None without an ORDER BY outside all parentheses. One in a subquery or a window orders no result."""
    from sqlglot import TokenType, tokenize

    tokens = [token for token in tokenize(query, read="sqlite") if token.token_type is not TokenType.SEMICOLON]
    depth, ordered, limit = 0, False, len(tokens)
    for place, token in enumerate(tokens):
        depth += (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)
        ordered |= depth == 0 and token.token_type is TokenType.ORDER_BY
        if ordered and depth == 0 and token.token_type is TokenType.LIMIT:
            limit = place
            break
    if not ordered:
        return None
    return Ordering(query[: tokens[limit - 1].end + 1], _offset([token.text.lower() for token in tokens[limit + 1 :]]))


def _offset(words: list[str]) -> int | None:
    match words:
        case [] | [_]:
            return 0
        case [_, "offset", skipped] | [skipped, ",", _] if skipped.isdecimal():
            return int(skipped)
    return None


def ties_in(ordering: Ordering, wanted: list[Row], run: Callable[[str], list[Row]]) -> list[Tie] | None:
    """The expected rows as runs of tied ones, or None where they cannot be told.

    The query is run twice more, with its ties broken upwards and downwards by every column. A tie is then reversed, so
    it ends where both results have the same rows so far. That needs no access to the keys, which may not be selected.
    """
    if ordering.offset is None:
        return None
    columns = range(1, len(wanted[0]) + 1)
    rising, falling = (
        run(ordering.query + "".join(f", {column} collate binary {way}" for column in columns))
        for way in ("asc", "desc")
    )
    first, last = ordering.offset, ordering.offset + len(wanted)
    ties, start = [], 0
    balance: Counter[Row] = Counter()
    for end, (one, other) in enumerate(zip(rising, falling, strict=False), 1):
        for row, change in ((one, 1), (other, -1)):
            balance[row] += change
            if not balance[row]:
                del balance[row]
        if not balance:
            if (size := min(end, last) - max(start, first)) > 0:
                ties.append(Tie(size, Counter(rising[start:end])))
            start = end
            if end >= last:
                return ties
    return None


def fits_ties(rows: list[Row], ties: list[Tie]) -> bool:
    start = 0
    for tie in ties:
        if not Counter(rows[start : start + tie.size]) <= tie.rows:
            return False
        start += tie.size
    return start == len(rows)

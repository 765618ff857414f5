"""The text of a workbook that is in no cell. A link, a filter or a chart keeps its own copy of what a cell held."""

from __future__ import annotations

import html
import re
from collections.abc import Callable

_RUN = r"(?P<tag><(?:a:)?(?:t|text)(?:\s[^<>]*)?(?<!/)>)(?P<text>[^<>]+)"
_FORMULA = r"(?P<tag><(?:f|formula[12]?|xm:f|definedName|calculatedColumnFormula)(?:\s[^<>]*)?(?<!/)>)(?P<code>[^<]+)"
_FILTER = r"""(?P<tag><(?:filter|customFilter)\s[^<>]*?\bval=")(?P<text>[^"]+)"""
# By the name of the part: its pieces of `text`, and of `code`, in which only what stands in quotes is text.
# A `margin` is a header or a footer, whose text stands between codes such as &C for the centre.
_PLACES = {
    re.compile(part): [re.compile(piece) for piece in pieces]
    for part, pieces in {
        r"(?i)comments?[^/]*\.xml$|drawings/[^/]*\.xml$": [_RUN],
        r"(?:worksheets|drawings)/_rels/": [r"""(?P<tag>Target=")(?P<text>(?:mailto|tel|sms|https?):[^"]*)"""],
        r"worksheets/[^/]*\.xml$": [
            r"""(?P<tag>\s(?:display|tooltip|prompt)=")(?P<text>[^"<]+)(?="[^<>]*>)""",
            r"(?P<tag><(?:odd|even|first)(?:Header|Footer)>)(?P<margin>[^<]+)",
            _FILTER,
            _FORMULA,
        ],
        r"tables/[^/]*\.xml$|workbook\.xml$": [_FILTER, _FORMULA],
        r"charts/chart[^/]*\.xml$": [_RUN],
    }.items()
}
_LITERAL = re.compile(r'"((?:[^"]|"")*)"')
_MARGIN_PIECE = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|[0-9]+|.)|(?P<text>[^&]+)', re.S)
_CHART_LABELS = re.compile(r"<c:(strCache|multiLvlStrCache)>.*?</c:\1>", re.S)
_CHART_LABEL = re.compile(r"(?P<tag><c:v>)(?P<text>[^<]+)")


def may_hold_notes(part: str) -> bool:
    return any(name.search(part) for name in _PLACES)


def changed(part: str, xml: str, change: Callable[[str], str]) -> str:
    def piece(match: re.Match[str]) -> str:
        old = html.unescape(match[2])
        if match.lastgroup == "code":
            new = _LITERAL.sub(lambda quoted: f'"{change(quoted[1])}"', old)
        elif match.lastgroup == "margin":
            new = _MARGIN_PIECE.sub(lambda each: change(each[0]) if each["text"] else each[0], old)
        else:
            new = change(old)
        return match[0] if new == old else match["tag"] + html.escape(new)

    for name, pieces in _PLACES.items():
        for pattern in pieces if name.search(part) else ():
            xml = pattern.sub(piece, xml)
    return _CHART_LABELS.sub(lambda labels: _CHART_LABEL.sub(piece, labels[0]), xml)

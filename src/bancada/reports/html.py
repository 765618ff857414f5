"""Runs as one HTML file that works offline. Its scripts and styles, in `assets/`, also serve the web app."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any

import msgspec

from bancada import messages
from bancada.analysis.result import RunResult
from bancada.messages import Message, language, say, tell
from bancada.reports import phrases
from bancada.reports.overview import advice_for, causes_first, standing_of, title_of, worst_first
from bancada.reports.page_calls import SharedParts
from bancada.reports.page_data import run_data, whole_cases
from bancada.reports.page_words import catalogue_script, worded
from bancada.reports.pairwise import pairwise_data
from bancada.reports.rate_rows import category_rows, field_rows, grader_rows, overall_row
from bancada.reports.text import escape_control

ASSETS = Path(__file__).with_name("assets")

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.M)
_encode = msgspec.json.Encoder().encode


def render(run_results: Sequence[RunResult], masking: Message | None = None) -> Iterator[bytes]:
    """The file in pieces, case by case, so that a large run never sits in memory.

    `masking` is the sentence on what was masked in the runs, if anything was.
    """
    ordered = worst_first(run_results)
    said = masking or say("report.unmasked")
    style = "".join((ASSETS / name).read_text("utf-8") for name in ("base.css", "run.css"))
    script = _joined("report.js", set())
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    title = ", ".join(dict.fromkeys(run_result.report.eval for run_result in run_results))
    icon = base64.b64encode((ASSETS / "icon.svg").read_bytes()).decode()
    yield (
        f'<!doctype html>\n<html lang="{language()}">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="generator" content="Bancada">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<title>{_text(title)} · Bancada</title>\n<link rel="icon" href="data:image/svg+xml;base64,{icon}">\n'
        f'<style>{style}</style>\n</head>\n<body>\n<div id="page"><main class="plain">\n'
        f"{''.join(_without_scripts(run_result, run_results) for run_result in ordered)}"
        f"<p>{_text(messages.render(said, language()))}</p>\n"
        f"<p>{tell('report.needs_scripts')}</p>\n</main></div>\n"
    ).encode()
    shared = SharedParts()
    for run_result in ordered:
        yield b'<script type="application/json" class="run">{"cases":['
        for index, case in enumerate(whole_cases(run_result, shared)):
            yield (b",\n" if index else b"\n") + _json(case)
        yield b"]," + _json(run_data(run_result) | pairwise_data(run_result))[1:] + b"</script>\n"
    common = {
        "shared": shared.parts,
        "advice": [worded(advice.said, advice.message) for advice in advice_for(run_results)],
        "masking": worded(said, str(said)),
    }
    yield b'<script type="application/json" id="common">' + _json(common) + b"</script>\n"
    yield f'<script type="module">{script}</script>\n</body>\n</html>\n'.encode()


def _json(data: Any) -> bytes:
    # Without "<", no text can end the element that holds it.
    return _encode(data).replace(b"<", b"\\u003c")


def _joined(name: str, done: set[str]) -> str:
    """A module after those that it imports, as one script. Their top-level names must therefore all differ."""
    if name in done:
        return ""
    done.add(name)
    source = catalogue_script() if name == "catalogue.js" else (ASSETS / name).read_text("utf-8")
    needed = "".join(_joined(other, done) for other in _IMPORT.findall(source))
    return needed + re.sub(r"^export ", "", _IMPORT.sub("", source), flags=re.M)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _text(text: str) -> str:
    return escape(escape_control(text))


def _without_scripts(run_result: RunResult, run_results: Sequence[RunResult]) -> str:
    """What a mail preview or a CI server that blocks scripts still shows, in the terminal's language."""
    report = run_result.report
    titles = ("report.passed_title", "report.rate_title", "report.interval", "report.change_title")
    tables = ""
    for subject, rows in (
        (tell("report.category_title"), [*category_rows(report), overall_row(report)]),
        (tell("report.grader_title"), grader_rows(report)),
        (tell("report.field_title"), field_rows(report)),
    ):
        if rows:
            lines = "".join(
                f"<tr><th>{_text(row.name or tell('report.overall'))}<td>{'<td>'.join(row.cells())}\n" for row in rows
            )
            tables += f"<table><tr><th>{subject}<th>{'<th>'.join(map(tell, titles))}<th>\n{lines}</table>\n"
    notices = "".join(f"<li>{_text(phrases.message_of(each))}\n" for group in causes_first(report) for each in group)
    verdict = phrases.standing_word(standing_of(report)).upper()
    return f"<h1>{_text(title_of(run_result, run_results))}: {verdict}</h1>\n<ul>{notices}</ul>\n{tables}"

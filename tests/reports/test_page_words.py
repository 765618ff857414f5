"""The pages' scripts and the catalogue of messages agree."""

import re

from bancada.messages import catalogue, say
from bancada.reports.page_words import worded
from tests.conftest import REPOSITORY

SOURCE = REPOSITORY / "src" / "bancada"
SCRIPTS = [*SOURCE.glob("reports/assets/*.js"), *SOURCE.glob("web/static/*.js")]


def test_every_label_of_the_pages_has_a_wording_that_they_can_fill():
    codes = {code for script in SCRIPTS for code in re.findall(r'\bt\("([^"]*)"', script.read_text("utf-8"))}
    wordings = {code: catalogue("en", code.split(".")[0]).get(code.split(".")[1]) for code in codes}
    assert len(codes) > 200
    assert [code for code, text in wordings.items() if text is None or re.search(r"\{\w+:[^|}]*\}", text)] == []


def test_no_wording_of_the_pages_or_the_reports_is_left_unused():
    source = "".join(file.read_text("utf-8") for file in (*SCRIPTS, *SOURCE.rglob("*.py")))
    codes = [f"{topic}.{name}" for topic in ("page", "report", "app") for name in catalogue("en", topic)]
    assert [code for code in codes if f'"{code}"' not in source and f"'{code}'" not in source] == []


def test_text_with_no_code_is_shown_as_it_was_stored():
    assert worded(None, "expected a, got b") == "expected a, got b"
    assert worded(say("report.cases", n=2), "2 cases") == {"en": "2 cases", "pt": "2 casos"}

"""A Portuguese page falls back to English without a sound, so what it lacks is looked for here."""

import re
from pathlib import Path

import pytest

import bancada
from bancada.reports.html import ASSETS
from bancada.web.server import STATIC

TEXT = r'"((?:[^"\\]|\\.)*)"'


def used_in(folder):
    source = re.sub(r"(?m)^\s*//.*", "", "".join(path.read_text("utf-8") for path in folder.glob("*.js")))
    plurals = re.findall(rf"\btn\([^\"]*{TEXT},\s*{TEXT}", source)
    return {*re.findall(rf"\bt\(\s*{TEXT}", source), *(text for pair in plurals for text in pair)}


def translated_in(folder):
    return dict(re.findall(rf"{TEXT}:\s*{TEXT}", (folder / "pt.js").read_text("utf-8")))


def test_every_text_has_its_portuguese_and_none_is_left_over():
    assert used_in(ASSETS) == translated_in(ASSETS).keys()
    assert used_in(STATIC) - used_in(ASSETS) == translated_in(STATIC).keys()


@pytest.mark.parametrize("folder", [ASSETS, STATIC], ids=["shared", "app"])
def test_a_translation_keeps_its_figures(folder):
    for english, portuguese in translated_in(folder).items():
        assert sorted(re.findall(r"\{\w+\}", english)) == sorted(re.findall(r"\{\w+\}", portuguese))


def test_every_reason_and_warning_has_its_portuguese():
    top = Path(bancada.__file__).parent
    source = "".join(path.read_text("utf-8") for part in ("analysis", "engine") for path in (top / part).glob("*.py"))
    codes = set(re.findall(r'(?:Notice\(|miss\(|code=)\s*"(\w+)"', source))
    worded = set(re.findall(r"(?m)^  (\w+): ", (ASSETS / "notices_pt.js").read_text("utf-8")))
    assert {"regression", "category_floor", "rechecked", "budget"} <= codes
    assert codes - worded == set()

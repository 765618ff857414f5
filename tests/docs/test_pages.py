"""The docs' code blocks, run page by page in an empty folder.

A block with `title="NAME"` is written to that file. Any other `python` block is run. In a `console` block the lines
after `$ ` are run, and must exit 0 or end in `# exit N`. Blocks in `sh` or `text` need a key, a server or an install.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import REPOSITORY
from tests.docs import command_reference

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.M | re.S)
RUNNABLE = [page for page in PAGES if re.search(r"^```(python|console)$", page.read_text(encoding="utf-8"), re.M)]


def run(command, code=0):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    ran = subprocess.run(
        command, env={**os.environ, "PATH": path}, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
    )
    assert ran.returncode == code, f"{command[-1]}\n{ran.stdout}{ran.stderr}"


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_code_blocks_run(page, project):
    for language, title, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            project.write(title, body)
        elif language == "python":
            run([sys.executable, "-c", body])
        elif language == "console":
            for line in re.findall(r"^\$ (.*)", body.replace("\\\n", " "), re.M):
                stated = re.search(r"# exit (\d+)$", line)
                run(["bash", "-o", "pipefail", "-c", line], int(stated[1]) if stated else 0)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", prose)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_command_reference_is_current():
    assert (REPOSITORY / "docs" / "commands.md").read_text(encoding="utf-8") == command_reference.page(), (
        "run: make docs"
    )

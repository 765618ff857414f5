"""The docs' code blocks, run page by page in an empty folder.

- A block with `title="NAME"` is written to that file. A `diff` block with a title edits it, and must apply.
- Any other `python` block is run.
- In a `console` block the lines after `$ ` are run, and must exit 0 or end in `# exit N`. The lines shown under a
  command must be among those that it prints, in that order. `...` stands for any text, and one run id for any other.
- Blocks in `sh` or `text` need a key, a server or an install.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import REPOSITORY
from tests.docs import command_reference

README = REPOSITORY / "README.md"
MANUAL = sorted((REPOSITORY / "docs").glob("*.md"))
OTHER_PAGES = [REPOSITORY / "CHANGELOG.md", *sorted(REPOSITORY.glob("examples/*/README.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.M | re.S)
RUNNABLE = [
    page for page in [README, *MANUAL] if re.search(r"^```(python|console)$", page.read_text(encoding="utf-8"), re.M)
]
GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def run(command, code=0):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    ran = subprocess.run(
        command,
        env={**os.environ, **GIT, "PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    )
    assert ran.returncode == code, f"{command[-1]}\n{ran.stdout}"
    return ran.stdout


def comparable(line):
    return re.sub(r"\b[0-9a-f]{8}\b", "RUN", " ".join(line.split()))


def first_line_not_printed(shown, printed):
    remaining = map(comparable, printed.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, comparable(line).split("...")))
        if line.strip(" .") and not any(re.fullmatch(pattern, candidate) for candidate in remaining):
            return line
    return None


def patched(text, diff):
    lines = diff.splitlines(keepends=True)
    before = "".join(line[1:] for line in lines if line[0] != "+")
    after = "".join(line[1:] for line in lines if line[0] != "-")
    assert text.count(before) == 1, diff
    return text.replace(before, after)


def run_console(body):
    for session in re.split(r"^\$ ", body.replace("\\\n", " "), flags=re.M)[1:]:
        command, _, shown = session.partition("\n")
        stated = re.search(r"# exit (\d+)$", command)
        printed = run(["bash", "-o", "pipefail", "-c", command], int(stated[1]) if stated else 0)
        assert first_line_not_printed(shown, printed) is None, f"{command}\n{printed}"


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_code_blocks_run(page, project):
    if page == README:
        for example in ("friday", "invoices"):
            shutil.copytree(REPOSITORY / "examples" / example, project.root / "examples" / example)
    for language, title, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title and language == "diff":
            project.write(title, patched(project.read(title), body))
        elif title:
            project.write(title, body)
        elif language == "python":
            run([sys.executable, "-c", body])
        elif language == "console":
            run_console(body)


def test_shown_output_must_have_been_printed():
    printed = "run 0123abcd   3 ms\nBroke   a\n\nFAIL   a got worse.\n"
    assert first_line_not_printed("run ffff0000 ...\n...\nFAIL a got worse.", printed) is None
    assert first_line_not_printed("FAIL b got worse.", printed) == "FAIL b got worse."
    assert first_line_not_printed("FAIL ...\nBroke a", printed) == "Broke a"


@pytest.mark.parametrize("page", [README, *MANUAL, *OTHER_PAGES], ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", prose)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = README.read_text(encoding="utf-8")
    assert [page.name for page in MANUAL if f"docs/{page.name}" not in readme] == []


def test_the_command_reference_is_current():
    assert (REPOSITORY / "docs" / "commands.md").read_text(encoding="utf-8") == command_reference.page(), (
        "run: make docs"
    )

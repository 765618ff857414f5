"""The eval file of a conversion."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bancada.graders
from bancada.config.promptfoo.findings import Findings
from bancada.config.promptfoo.source import HERE, Call, assignment, comment, names_in
from bancada.messages import language, render, tell

_MODULES = {
    "bancada": ("Eval", "Gate", "Http", "Prompt"),
    "bancada.graders": tuple(sorted(bancada.graders.__all__)),
    "bancada.promptfoo": ("PythonProvider", "Script", "prompt_file", "python_assertion"),
}
# What the file may import, and so what none of its own variables may be called.
IMPORTED = ("os", "Path", HERE.text, *(name for names in _MODULES.values() for name in names))


def eval_file(
    description: str, constants: dict[str, Any], evals: dict[str, Call], findings: Findings, hide: Callable[[str], str]
) -> str:
    """Its source.

    Args:
        description: The config's own.
        constants: The prompts and the graders by name. Those that no eval uses are left out.
        evals: The evals by the names of their variables.
        findings: What the conversion left out, which the file lists.
        hide: Takes keys out of a comment.
    """
    by_evals = set(names_in(list(evals.values())))
    constants = {name: value for name, value in constants.items() if name in by_evals}
    used = {name.partition(".")[0] for name in (*by_evals, *names_in(constants))}
    heading = comment(hide(description))
    if findings.losses:
        heading += ["#"] * bool(heading) + comment(tell("promptfoo.file_losses"))
        for line in findings.losses.lines():
            heading += comment(hide(render(line, language())), "- ", "  ")
    standard = ["import os"] * ("os" in used) + ["from pathlib import Path"] * (HERE.text in used)
    own = [
        f"from {module} import {', '.join(wanted)}"
        for module, names in _MODULES.items()
        if (wanted := [name for name in names if name in used])
    ]
    blocks = [
        f'"""{tell("promptfoo.file_docstring")}"""',
        "\n".join(heading),
        "\n".join(standard),
        "\n".join(own),
        "HERE = Path(__file__).parent" * (HERE.text in used),
        *(assignment(name, value) for name, value in (constants | evals).items()),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"

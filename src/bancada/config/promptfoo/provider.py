"""What each kind of provider offers the conversion."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bancada.config.promptfoo.findings import Findings
from bancada.config.promptfoo.keys import SECRET_NAME, Keys, variable_name
from bancada.config.promptfoo.nunjucks import Nunjucks
from bancada.config.promptfoo.prompts import ConfigPrompt
from bancada.config.promptfoo.reading import Files
from bancada.config.promptfoo.source import Call, Name, slug
from bancada.messages import say


@dataclass
class Context:
    """What the parts of one conversion share. `folder` is where its files go, and `env` is the config's own."""

    files: Files
    keys: Keys
    findings: Findings
    folder: Path
    env: dict[str, Any]


@dataclass
class Inputs:
    """What the cases give a system: the variable `name` alone or, with None, a mapping. `values` are each case's."""

    name: str | None
    values: list[dict[str, Any]]


class Provider:
    """A kind raises `Unsupported` for a setting, a prompt or a test that it cannot carry over.

    Args:
        entry: The provider's `id`, `label` and `config`.
        place: Where it stands in the config.
        context: The conversion.
    """

    # A script is handed all of a test's variables.
    gets_every_variable = False

    def __init__(self, entry: dict[str, Any], place: str, context: Context) -> None:
        self.id: str = entry["id"]
        self.entry = entry
        self.place = place
        self.context = context
        self.title = slug(str(entry.get("label") or ""))

    def templates(self, prompt: ConfigPrompt) -> list[Nunjucks]:
        """The templates that a test's variables go into."""
        return prompt.content.texts

    def check(self, prompt: ConfigPrompt, texts: list[str]) -> None:
        """Look at what `templates` gave for one test."""

    def system(self, prompt: ConfigPrompt, template: Name, inputs: Inputs) -> Call:
        """The system, where `template` names the prompt in the eval file."""
        raise NotImplementedError

    def without_key(self, name: str, value: Any) -> Any:
        """A setting's value or, in place of a key, `{{ env.NAME }}`."""
        if not isinstance(value, str) or "{{" in value or not value.strip():
            return value
        if not SECRET_NAME.search(name) and not self.context.keys.are_in(value):
            return value
        scheme, space, key = value.partition(" ")
        if not space or scheme.lower() not in ("bearer", "basic", "token"):
            scheme, space, key = "", "", value
        variable = variable_name(self.title, name)
        self.context.keys.add(key)
        self.context.findings.notes.add(self.place, say("promptfoo.set_key", name=name, variable=variable))
        return f"{scheme}{space}{{{{ env.{variable} }}}}"


def is_json_data(text: str) -> bool:
    """Whether the text is a JSON object or list, which promptfoo sends as data and not as text."""
    try:
        return text.lstrip().startswith(("{", "[")) and json.loads(text) is not None
    except (ValueError, RecursionError):
        return False

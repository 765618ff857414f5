"""promptfoo's `exec:` and Python providers as a `Script` and a `PythonProvider`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from bancada.config.promptfoo.findings import Unsupported, mapping_in, refuse_others
from bancada.config.promptfoo.keys import SECRET_NAME
from bancada.config.promptfoo.nunjucks import Nunjucks, with_references
from bancada.config.promptfoo.prompts import ConfigPrompt
from bancada.config.promptfoo.provider import Context, Inputs, Provider
from bancada.config.promptfoo.python_files import ABSENT
from bancada.config.promptfoo.reading import FILE, Files, read_text
from bancada.config.promptfoo.source import Call, Name, path_from, slug
from bancada.errors import InputError
from bancada.messages import say
from bancada.systems.command import Command

PYTHON = re.compile(r"(?:file://|python:)(?P<file>.+\.py)(?::(?P<function>\w+))?")
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^\s"']+)""")
_READS_ABSENT = re.compile(rf"""\b(?:context|ctx)\s*(?:\[|\.get\()\s*["']({"|".join(ABSENT)})["']""")


def function_in(reference: re.Match[str], default: str, files: Files) -> tuple[Path, str]:
    """The file and the function that a match of `PYTHON` names. The file is read, and not run."""
    path, function = files.path(reference["file"]), reference["function"] or default
    source = read_text(path)
    if not re.search(rf"\b{function}\b", source):
        raise Unsupported(say("promptfoo.no_function", file=reference["file"], function=function))
    start = re.search(rf"^(?:async )?def {function}\(", source, re.M)
    # Up to the next definition, so that the file's other functions do not count against this one.
    body = re.split(r"\n(?:async def|def|class) ", source[start.start() :])[0] if start else ""
    if absent := _READS_ABSENT.search(body):
        raise Unsupported(say("promptfoo.absent_from_context", name=absent[1]))
    return path, function


class ScriptProvider(Provider):
    gets_every_variable = True

    def __init__(self, entry: dict[str, Any], place: str, context: Context) -> None:
        super().__init__(entry, place, context)
        config = mapping_in(entry, "config")
        self._keywords: dict[str, Any] = {}
        if python := PYTHON.fullmatch(self.id):
            refuse_others({"pythonExecutable": config.get("pythonExecutable")}, set())
            path, function = function_in(python, "call_api", context.files)
            self.title = self.title or slug(path.stem) or "python"
            self._name, self._arguments = "PythonProvider", [path_from(context.folder, path), function]
        else:
            words = [with_references("".join(groups)) for groups in _WORD.findall(self.id.removeprefix("exec:"))]
            _refuse_keys(words, context)
            scripts = [word for word in words if Path(word).suffix] or words
            self.title = self.title or slug(Path(scripts[0]).stem) or "script"
            self._name, self._arguments = "Script", [words]
        if context.folder != context.files.folder:
            self._keywords["folder"] = path_from(context.folder, context.files.folder)
        self._keywords["config"] = self._setting("config", config) or None
        context.keys.refuse(self._keywords["config"])

    def _setting(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._setting(key, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._setting(name, item) for item in value]
        if isinstance(value, str) and value.startswith(FILE):
            raise Unsupported(say("promptfoo.no_such_setting", names=[f'"{name}: {value[:60]}"']))
        return with_references(self.without_key(name, value)) if isinstance(value, str) else value

    def templates(self, prompt: ConfigPrompt) -> list[Nunjucks]:
        refuse_others(prompt.config, set())
        return prompt.content.texts

    def system(self, prompt: ConfigPrompt, template: Name, inputs: Inputs) -> Call:
        return Call(self._name, self._arguments, {"template": template, "input_name": inputs.name, **self._keywords})


def _refuse_keys(words: list[str], context: Context) -> None:
    try:
        Command(words)
    except InputError:
        raise Unsupported(say("promptfoo.wrong_shape", name="exec:")) from None
    context.keys.refuse(words)
    for word, following in zip(words, [*words[1:], ""], strict=True):
        name, sign, value = word.partition("=")
        if not sign and word.startswith("-"):
            value = following
        if value and "${" not in value and SECRET_NAME.search(name):
            context.keys.add(value)
            raise Unsupported(say("promptfoo.holds_a_key"))

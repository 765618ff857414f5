"""promptfoo's `exec:` scripts and Python providers as systems, called the way that promptfoo calls them."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from bancada.config.promptfoo.python_files import ScriptContext, load_function, variables_of
from bancada.errors import Crashed
from bancada.messages import say
from bancada.models.calls import without_credentials
from bancada.privacy.secrets import redact
from bancada.records.cases import Case
from bancada.systems import programs, prompt_options
from bancada.systems.command import Command
from bancada.systems.environment import expand
from bancada.systems.function import Function
from bancada.templates import Template, dump
from bancada.threads import wait_for
from bancada.values import as_text, to_jsonable

Chat = Sequence[Mapping[str, str]]
_ANSI = re.compile(r"\x1b(?:[@-Z\\-_]|\[[0-?]*[ -/]*[@-~])")


class Arguments:
    """The prompt, the options and the context that a script gets."""

    def __init__(self, template: str | Chat, input_name: str | None, config: Mapping[str, Any] | None) -> None:
        self._chat = prompt_options.messages(template)
        turns = self._chat or [("user", as_text(template))]
        self._templates = [(role, Template(text, "The script's template")) for role, text in turns]
        self._input_name = input_name
        self._config = to_jsonable(dict(config or {}))
        self.variables = frozenset(name for _, each in self._templates for name in each.variables)

    def check(self, cases: Sequence[Case]) -> None:
        _expanded(self._config)
        for _, template in self._templates:
            template.check(cases)

    def parts(self) -> dict[str, str]:
        texts = [f"{role}: {each.source}" if self._chat else each.source for role, each in self._templates]
        config = as_text(without_credentials(self._config)) if self._config else ""
        parts = {"template": "\n".join(texts), "config": config, "input_name": self._input_name}
        return {name: text for name, text in parts.items() if text}

    def of(self, case: Case, folder: Path) -> tuple[str, dict[str, Any], dict[str, Any]]:
        turns = [{"role": role, "content": template.render(case)} for role, template in self._templates]
        prompt = json.dumps(turns, indent=2, ensure_ascii=False) if self._chat else turns[0]["content"]
        options = {"config": _expanded(self._config) | {"basePath": str(folder)}}
        return prompt, options, {"vars": json.loads(dump(variables_of(case, self._input_name)))}


def _expanded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item) for item in value]
    return expand(value, "The script's config") if isinstance(value, str) else value


class Script(Command):
    """A program that gets the prompt, the options and the context as its last three arguments, the last two as JSON.

    What it writes to stdout, trimmed, is the output.

    Args:
        argv: The program and its first arguments. `${NAME}` comes from the environment.
        template: The prompt, as a template or a list of chat messages.
        input_name: The variable that a case's input is, in the context's `vars`. Without it, the input is a mapping.
        config: Goes to the program in its options. `${NAME}` comes from the environment.
        folder: Where it runs. The default is the eval file's folder.
    """

    def __init__(
        self,
        argv: Sequence[str] | str,
        *,
        template: str | Chat = "{{ input }}",
        input_name: str | None = None,
        config: Mapping[str, Any] | None = None,
        folder: str | Path = ".",
    ) -> None:
        super().__init__(argv)
        self._arguments = Arguments(template, input_name, config)
        self._start = folder
        self.variables = self._arguments.variables

    def bound(self, folder: Path) -> Self:
        return super().bound(folder / self._start)

    def check(self, cases: Sequence[Case]) -> None:
        super().check(cases)
        self._arguments.check(cases)
        program = programs.find(self._words(None)[0], self._folder) or ""
        for case in cases:
            programs.check_arguments(program, self._last_words(case))

    def parts(self) -> dict[str, str]:
        return super().parts() | self._arguments.parts()

    def _last_words(self, case: Case) -> list[str]:
        prompt, options, context = self._arguments.of(case, self._folder)
        return [prompt, dump(options), dump(context)]

    async def acall(self, case: Case) -> Any:
        ended = await self._run([*self._words(None), *self._last_words(case)], b"", None)
        output = _ANSI.sub("", ended.stdout.decode("utf-8-sig", "replace").strip())
        if not output and ended.stderr.strip():
            raise self._crash("wrote only to stderr", ended.stderr)
        return output


class PythonProvider(Function):
    """A function of `(prompt, options, context)` that returns `{"output": ...}`, or `{"error": ...}` for a crash.

    It runs in Bancada's process, so its model calls are observed like any function's.

    Args:
        path: The Python file.
        function: The function's name.
        template: The prompt, as a template or a list of chat messages.
        input_name: The variable that a case's input is, in `context["vars"]`. Without it, the input is a mapping.
        config: Goes to the function as `options["config"]`. `${NAME}` comes from the environment.
        folder: The config's `basePath`. The default is the eval file's folder.
    """

    def __init__(
        self,
        path: str | Path,
        function: str = "call_api",
        *,
        template: str | Chat = "{{ input }}",
        input_name: str | None = None,
        config: Mapping[str, Any] | None = None,
        folder: str | Path = ".",
    ) -> None:
        self._arguments = Arguments(template, input_name, config)
        self._folder = Path(folder)
        super().__init__(load_function(Path(path), function), None)

    def _read_parameters(self, *, has_state: bool) -> None:
        self.variables = self._arguments.variables

    def in_eval(self, file: Path | None, has_state: bool) -> Self:
        ready = super().in_eval(file, has_state)
        ready._folder = (file.parent if file else Path.cwd()) / self._folder
        return ready

    def check(self, cases: Sequence[Case]) -> None:
        self._arguments.check(cases)

    def parts(self) -> dict[str, str]:
        return super().parts() | self._arguments.parts()

    def call(self, case: Case) -> Any:
        prompt, options, given = self._arguments.of(case, self._folder)
        context = ScriptContext(given)
        try:
            result = self.function(prompt, options, context)
            return self._output(wait_for(result) if inspect.iscoroutine(result) else result)
        finally:
            context.check()

    async def acall(self, case: Case) -> Any:
        prompt, options, given = self._arguments.of(case, self._folder)
        context = ScriptContext(given)
        try:
            return self._output(await self.function(prompt, options, context))
        finally:
            context.check()

    def _output(self, result: Any) -> Any:
        fields = result if isinstance(result, Mapping) else {}
        if fields.get("error"):
            raise Crashed(f"{self.name}: {redact(as_text(fields['error']))[:2000]}")
        if fields.get("output") is None:
            raise Crashed(str(say("promptfoo.no_output", function=self.name)))
        return fields["output"]

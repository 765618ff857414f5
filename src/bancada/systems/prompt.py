"""A system that is one call to a model."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec

from bancada.errors import Crashed, InputError, Unscored
from bancada.models.calls import without_credentials
from bancada.models.model import Model
from bancada.models.opening import open_model
from bancada.models.request import Request, params_for
from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.systems import prompt_options as options
from bancada.systems.base import System
from bancada.templates import Template
from bancada.values import to_jsonable

DEFAULT_TEMPLATE = "{{ input }}"


class Prompt(System):
    """Sends `instructions`, the `examples` and then the case, through `template`, to `model`.

    An input that is a list of chat messages takes the template's place, and a case's file is attached.

    Args:
        model: `PROVIDER/NAME`, such as `anthropic/claude-haiku-4-5`.
        instructions: The system prompt, as a template or a `Path` to one.
        template: The user's turn, as a template or a `Path` to one. It sees `input` and the case's extra columns. A
            list of chat messages, each with a template as its content, gives several turns.
        examples: `(user, assistant)` pairs, sent as they are before the case.
        schema: The shape of the reply: a JSON Schema, a `Path` to one, a pydantic model or a dataclass. The output is
            then the parsed JSON.
        tools: Tool definitions in any provider's shape, or a `Path` to a JSON list of them. They are never run.
        max_tokens: The cap on the reply. Thinking counts toward it.
        base_url: Another server that speaks the provider's API.
        key_variable: The environment variable that holds that server's key, in place of the provider's own.
        params: More fields for the request. Under a key such as `"openai/*"`, they go only to the models that match.
    """

    is_async = True

    def __init__(
        self,
        model: str,
        *,
        instructions: str | Path | None = None,
        template: str | Path | Sequence[Mapping[str, str]] = DEFAULT_TEMPLATE,
        examples: Sequence[Any] = (),
        schema: Any = None,
        tools: Sequence[Mapping[str, Any]] | Path = (),
        max_tokens: int = 1024,
        base_url: str | None = None,
        key_variable: str | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = str(model)
        self.instructions = instructions
        self.template = template
        self.examples = options.examples(examples)
        self.schema = schema
        self.tools = tools
        self.max_tokens = options.max_tokens(max_tokens)
        self.base_url = base_url
        self.key_variable = key_variable
        self.params = options.params(params)

    def __repr__(self) -> str:
        return f"Prompt({self.model!r})"

    def bound(self, folder: Path) -> Self:
        ready = copy.copy(self)
        ready._bind(folder)
        return ready

    def _bind(self, folder: Path) -> None:
        given = (self.instructions, self.template, self.schema, self.tools)
        self._sources = [folder / value for value in given if isinstance(value, Path)]
        self._instructions = Template(options.text(self.instructions, "instructions", folder), "Prompt's instructions")
        chat = options.messages(self.template)
        turns = chat or [("user", options.text(self.template, "template", folder))]
        self._templates = [(role, Template(text, "Prompt's template")) for role, text in turns]
        self._template_text = "\n".join(f"{role}: {text}" for role, text in chat) if chat else turns[0][1]
        self.variables = self._instructions.variables.union(*(each.variables for _, each in self._templates))
        self._schema = options.schema(self.schema, folder)
        self._tools = options.tools(self.tools, folder)
        self._turns = [
            {"role": role, "content": text}
            for pair in self.examples
            for role, text in zip(("user", "assistant"), pair, strict=True)
        ]
        self._model: Model = open_model(
            self.model, base_url=self.base_url, folder=folder, key_variable=self.key_variable
        )

    def on_model(self, model: str) -> Self:
        other = copy.copy(self)
        other.model = model
        # One provider's address would get the other's requests, and its key.
        if _provider(model) != _provider(self.model):
            other.base_url = other.key_variable = None
        return other

    def check(self, cases: Sequence[Case]) -> None:
        texts = self._template_text + self._instructions.source
        templated = [case for case in cases if not _is_history(case.input)]
        if "{{" not in texts and "{%" not in texts and any(case.file is None for case in templated):
            raise InputError(
                "Prompt's template never uses the case, so every case would get the same prompt. "
                "Put {{ input }} in it, with two braces on each side."
            )
        self._instructions.check(cases)
        for _, template in self._templates:
            template.check(templated)
        for file in dict.fromkeys(case.file for case in cases if case.file):
            self._model.check_file(file)
        self._model.check()

    def parts(self) -> dict[str, str]:
        params = {"max_tokens": self.max_tokens, **params_for(self.model, self.params)}
        parts = {
            "model": self.model,
            "weights": self._model.weights(),
            "instructions": self._instructions.source,
            "template": self._template_text,
            "examples": "\n".join(f"{turn['role']}: {turn['content']}" for turn in self._turns),
            "schema": _json(self._schema) if self._schema is not None else "",
            "tools": _json(without_credentials(self._tools)) if self._tools else "",
            "params": _json(without_credentials(params), "sorted"),
        }
        return {name: text for name, text in parts.items() if text}

    def sources(self) -> list[Path]:
        return self._sources

    async def acall(self, case: Case) -> Any:
        if _is_history(case.input):
            history = to_jsonable(case.input)
        else:
            history = [{"role": role, "content": template.render(case)} for role, template in self._templates]
        opening = next((n for n, turn in enumerate(history) if turn.get("role") not in ("system", "developer")), 0)
        turns = [*history[:opening], *self._turns, *history[opening:]]
        call = await self._model.complete(
            Request(
                instructions=self._instructions.render(case) or None,
                messages=turns,
                schema=self._schema,
                explain_schema=True,
                tools=self._tools,
                max_tokens=self.max_tokens,
                params=self.params,
                file=case.file,
            )
        )
        return self._output(call)

    def _output(self, call: Call) -> Any:
        if call.stop_reason == "schema_enforcement_failed":
            # Left unscored, it would be tried again by each --resume until it passed.
            raise Crashed(f"{self.model}: its reply did not fit the schema (schema_enforcement_failed).")
        if call.stop == "unusable":
            reason = f'"{call.stop_reason}"' if call.stop_reason else "missing"
            raise Unscored(f"{self.model}: the reply is not a finished answer; its stop reason is {reason}.")
        text = call.text or ""
        run_by_the_provider = {result.position for result in call.tool_results}
        wanted = [tool for position, tool in enumerate(call.tool_calls) if position not in run_by_the_provider]
        if wanted and not text.strip():
            return to_jsonable(wanted)
        if self._schema is not None:
            try:
                return msgspec.json.decode(text)
            except (ValueError, RecursionError):
                # It is still the system's answer, and the graders say what is wrong with it.
                return text
        return text

    async def aclose(self) -> None:
        await self._model.aclose()


def _provider(model: str) -> str:
    return model.partition("/")[0].removesuffix("-responses")


def _is_history(value: Any) -> bool:
    """Whether it is a list of chat turns. In the Responses API, a tool's call and result have a type and no role."""
    return (
        isinstance(value, list | tuple)
        and all(isinstance(turn, Mapping) and ("role" in turn or "type" in turn) for turn in value)
        and any(turn.get("role") in ("user", "assistant", "system") and "content" in turn for turn in value)
    )


def _json(data: Any, order: Any = None) -> str:
    """One key a line, for a diff. A schema keeps its order, which is the order that the model writes in."""
    return msgspec.json.format(msgspec.json.encode(data, order=order)).decode()

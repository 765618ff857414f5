"""promptfoo's templates as Bancada's.

Nunjucks can run JavaScript, and the two languages differ in many small ways. So only a subset is read, in which they
give the same text, and a template is written again from its parsed parts.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from bancada.config.promptfoo.findings import Unsupported
from bancada.messages import say
from bancada.templates import dump

ENVIRONMENT = re.compile(
    r"""\{\{\s*env\.(?P<name>[A-Z_][A-Z0-9_]*)\s*(?:\|\s*default\(\s*["'](?P<default>[^"'{}]*)["']\s*\)\s*)?\}\}"""
)
MARK = re.compile(r"\{[{%#]")

# promptfoo reads no tag that spans lines.
_TAG = re.compile(r"(\{\{[^\n]{0,500}?\}\}|\{%[^\n]{0,500}?%\}|\{#[^\n]{0,2000}?#\})")
_RAW = re.compile(r"\{%\s*(?:end)?raw\s*%\}")
_SPECIAL = re.compile(r"\{(?=[{%#])|\$(?=\{[A-Z_])")
_STRING = r""""(?:[^"\\{]|\\n)*"|'(?:[^'\\{]|\\n)*'"""
_LITERAL = rf"{_STRING}|[0-9]+|true\b|false\b"
_PATH = re.compile(rf"\s*(?P<root>[^\W\d]\w*)(?P<steps>(?:\.[^\W\d]\w*|\[(?:[0-9]+|{_STRING})\])*)")
_CONSTANT = re.compile(rf"\s*({_LITERAL})")
_FILTER = re.compile(
    rf"\s*\|\s*(?P<name>\w+)(?P<arguments>\(\s*(?:(?:{_LITERAL})(?:\s*,\s*(?:{_LITERAL}))?)?\s*\))?", re.ASCII
)
_OPERATOR = re.compile(r"\s*(==|!=|<=|>=|<|>|in\b)")
_JOINER = re.compile(r"\s*(and|or)\b")
_NOT = re.compile(r"\s*not\b")
_FOR = re.compile(r"for\s+([^\W\d]\w*)\s+in\b")
_COUNT = re.compile(r".*\| length|loop\.(?:index0?|length)")
_PLAIN_FILTERS = {"upper", "lower", "trim", "capitalize", "length", "first", "last", "dump", "safe"}
# Each with the number of arguments that it may have.
_FILTERS = dict.fromkeys(_PLAIN_FILTERS, (0,)) | {"join": (0, 1), "default": (1,), "replace": (2,)}
_NOT_VARIABLES = {"env", "_conversation", "none", "null", "not", "and", "or", "in"}
# Stands on both sides of a variable's name in a parsed template.
_AROUND = "\0"


def escaped(text: str) -> str:
    """The template that gives exactly this text, also in `Http`, where `${NAME}` would come from the environment."""
    return _SPECIAL.sub(lambda match: f"{{{{ '{match[0]}' }}}}", text)


class Rendered(NamedTuple):
    text: str
    prints_a_number: bool


class Nunjucks:
    """One parsed template. It raises `Unsupported` for anything outside the subset.

    Args:
        source: Its text.
        environment: Whether `{{ env.NAME }}` is allowed, as `${NAME}`.
    """

    def __init__(self, source: str, *, environment: bool = False) -> None:
        self.source = source
        # In the order of their first use.
        self.variables: dict[str, None] = {}
        # Those that have a `default`, and those that are more than printed.
        self.defaulted: set[str] = set()
        self.examined: set[str] = set()
        self._tests_truth = False
        # Those that go through a filter for texts, which in promptfoo is an error for anything else.
        self._texts: set[str] = set()
        self._environment = environment
        # The open blocks: "if", or the variable of a loop.
        self._open: list[str] = []
        if _AROUND in source:
            raise self._unsupported(source)
        pieces = [escaped(piece) if index % 2 else self._tags(piece) for index, piece in enumerate(_RAW.split(source))]
        if self._open or len(pieces) % 2 == 0:
            raise self._unsupported(source)
        self._parsed = "".join(pieces)

    def template(self, input_name: str | None) -> str:
        """Bancada's template, for cases whose input is the variable `input_name` or, with None, all the variables."""
        pieces = self._parsed.split(_AROUND)
        pieces[1::2] = ["input" if name == input_name else f"input.{name}" for name in pieces[1::2]]
        return "".join(pieces)

    def render(self, variables: Mapping[str, Any]) -> Rendered:
        """It raises `Unsupported` for values with which promptfoo would give another text."""
        import minijinja

        if self._tests_truth and any(_has_empty(variables.get(name)) for name in self.examined):
            raise Unsupported(say("promptfoo.empty_is_true"))
        for name in self._texts & variables.keys():
            if not isinstance(variables[name], str):
                raise Unsupported(say("promptfoo.filter_wants_text", name=name))
        environment, printed = self._compiled
        printed.clear()
        try:
            text = environment.render_template("text", input=dict(variables))
        except minijinja.TemplateError as error:
            raise Unsupported(say("promptfoo.does_not_fit", problem=error.message)) from None
        if any(isinstance(value, bool | list | dict | None) for value in printed):
            raise Unsupported(say("promptfoo.prints_data"))
        return Rendered(text, any(isinstance(value, int | float) for value in printed))

    @functools.cached_property
    def _compiled(self) -> tuple[Any, list[Any]]:
        import minijinja

        printed: list[Any] = []

        def note(value: Any) -> Any:
            printed.append(value)
            return NotImplemented

        environment = minijinja.Environment(
            templates={"text": self.template(None)},
            undefined_behavior="strict",
            keep_trailing_newline=True,
            filters={"dump": dump},
            finalizer=note,
            fuel=1_000_000,
        )
        return environment, printed

    def _unsupported(self, text: str) -> Unsupported:
        return Unsupported(say("promptfoo.template", text=" ".join(text.split())[:60]))

    def _tags(self, text: str) -> str:
        pieces = _TAG.split(text)
        for index, piece in enumerate(pieces):
            if index % 2:
                pieces[index] = self._tag(piece)
            elif mark := MARK.search(piece):
                raise self._unsupported(piece[mark.start() :])
            else:
                pieces[index] = escaped(piece)
        return "".join(pieces)

    def _tag(self, tag: str) -> str:
        if self._environment and (named := ENVIRONMENT.fullmatch(tag)):
            return as_reference(named)
        if tag.startswith("{#"):
            return "{#" + "-" * tag.startswith("{#-") + " " + "-" * tag.endswith("-#}") + "#}"
        start = tag[:3] if tag[2] == "-" else tag[:2]
        end = tag[-3:] if tag[-3] == "-" else tag[-2:]
        self._rest = tag[len(start) : -len(end)].strip()
        self._tag_text = tag
        inside = self._value(examined=False) if tag.startswith("{{") else self._statement()
        if self._rest.strip():
            raise self._unsupported(tag)
        return f"{start} {inside} {end}"

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._rest)
        if match:
            self._rest = self._rest[match.end() :]
        return match

    def _require(self, holds: object) -> None:
        if not holds:
            raise self._unsupported(self._tag_text)

    def _statement(self) -> str:
        if loop := self._take(_FOR):
            self._require(loop[1] not in {"input", "loop", "if", *_NOT_VARIABLES})
            items = self._value(examined=True)
            self._open.append(loop[1])
            return f"for {loop[1]} in {items}"
        word, _, self._rest = self._rest.partition(" ")
        if word == "if":
            self._open.append("if")
            return f"if {self._condition()}"
        in_if = self._open[-1:] == ["if"]
        self._require(self._open and word in (("elif", "elseif", "else", "endif") if in_if else ("else", "endfor")))
        if word.startswith("end"):
            self._open.pop()
        return f"elif {self._condition()}" if word in ("elif", "elseif") else word

    def _condition(self) -> str:
        words = [self._comparison()]
        while joiner := self._take(_JOINER):
            words += [joiner[1], self._comparison()]
        return " ".join(words)

    def _comparison(self) -> str:
        negated = self._take(_NOT)
        left = self._value(examined=True)
        operator = None if negated else self._take(_OPERATOR)
        if operator is None:
            self._tests_truth |= not _COUNT.fullmatch(left) and not left.startswith("loop.")
            return f"not {left}" if negated else left
        right = self._value(examined=True)
        # JavaScript compares the text "5" with numbers as 5, so only what is sure to be a number may meet one.
        numbers = [bool(side.isdecimal() or _COUNT.fullmatch(side)) for side in (left, right)]
        self._require(all(numbers) or (not any(numbers) and operator[1] in ("==", "!=", "in")))
        return f"{left} {operator[1]} {right}"

    def _value(self, *, examined: bool) -> str:
        if constant := self._take(_CONSTANT):
            return constant[1] + self._filters(lambda _: None)
        path = self._take(_PATH)
        if path is None or path["root"] in _NOT_VARIABLES:
            raise self._unsupported(self._tag_text)
        root, steps = path["root"], path["steps"]
        if root == "loop" and set(self._open) - {"if"}:
            return root + steps
        steps = re.sub(r"\.length$", " | length", steps)
        if root in self._open:
            return root + steps + self._filters(lambda _: None)
        self.variables[root] = None
        if examined or steps:
            self.examined.add(root)

        def note(name: str) -> None:
            (self.defaulted if name == "default" else self.examined).add(root)

        filters = self._filters(note)
        if not steps and filters.startswith((" | trim", " | upper", " | lower", " | capitalize")):
            self._texts.add(root)
        return f"{_AROUND}{root}{_AROUND}{steps}{filters}"

    def _filters(self, note: Callable[[str], None]) -> str:
        text = ""
        while found := self._take(_FILTER):
            name = "default" if found["name"] == "d" else found["name"]
            arguments = re.findall(_LITERAL, found["arguments"] or "")
            self._require(len(arguments) in _FILTERS.get(name, ()))
            if name != "safe":
                note(name)
                text += f" | {name}({', '.join(arguments)})" if arguments else f" | {name}"
        return text


def as_reference(named: re.Match[str]) -> str:
    """`{{ env.NAME }}` as `${NAME}`."""
    default = "" if named["default"] is None else f":-{named['default']}"
    return f"${{{named['name']}{default}}}"


def with_references(text: str) -> str:
    """A setting that is no template, with `{{ env.NAME }}` as `${NAME}`, and its own `${NAME}` kept as text."""
    rest = ENVIRONMENT.sub("", text)
    if mark := MARK.search(rest):
        raise Unsupported(say("promptfoo.template", text=rest[mark.start() :][:60]))
    return ENVIRONMENT.sub(as_reference, re.sub(r"\$(?=\{[A-Z_][A-Z0-9_]*(?::-[^{}]*)?\})", "$$", text))


def _has_empty(value: Any) -> bool:
    """Whether it is or holds an empty list or mapping, which is true in JavaScript."""
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, list) and (not value or any(map(_has_empty, value)))

"""A test's assertions, as graders of its case or as named graders of the eval."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bancada.cases.promptfoo import graders_for
from bancada.config.promptfoo.findings import Unsupported, mapping_in, refuse_others
from bancada.config.promptfoo.model_provider import ModelProvider
from bancada.config.promptfoo.nunjucks import MARK
from bancada.config.promptfoo.provider import Context
from bancada.config.promptfoo.providers import entries_in, provider_for
from bancada.config.promptfoo.reading import DATA_SUFFIXES, FILE, read_text
from bancada.config.promptfoo.script_provider import PYTHON, function_in
from bancada.config.promptfoo.source import Call, Names, one_line, path_from, slug
from bancada.config.promptfoo.suite import ConfigTest
from bancada.errors import InputError
from bancada.graders.spec import from_spec
from bancada.messages import say
from bancada.values import as_text

# The column that lists the eval's graders which apply to a case.
COLUMN = "checks"


@dataclass
class TestChecks:
    """One case's own graders, the names of the eval's that apply to it, and the types of the assertions it lost."""

    spellings: list[Any] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    runs_python: bool = False

    def __len__(self) -> int:
        return len(self.spellings) + len(self.names)


class Checks:
    """Case files are data, so a Python function or a judge with a model of its own becomes a grader of the eval.

    Args:
        context: The conversion.
        input_name: The variable that is the cases' input, if only one is.
        default_judge: The provider for a rubric that names none.
    """

    def __init__(self, context: Context, input_name: str | None, default_judge: str) -> None:
        self._context = context
        self._input_name = input_name
        self._default_judge = default_judge
        self.judge_model: str | None = None
        self._names = Names("_")
        # By their source.
        self._named: dict[str, tuple[str, Call]] = {}
        self._of_default_test: set[str] = set()
        self._valid: set[str] = set()
        self._python: dict[str, Any] = {}

    def of(self, test: ConfigTest) -> TestChecks:
        """It raises `Unsupported` where what is left would pass the test without checking what it is for."""
        checks = TestChecks()
        self._add_all(test.defaults, test, checks)
        lost = len(checks.lost)
        added = self._add_all(test.own, test, checks)
        if not checks or (not added and len(checks.lost) > lost):
            raise Unsupported(say("promptfoo.no_check_left") if checks.lost else say("promptfoo.no_check"))
        checks.names = list(dict.fromkeys(checks.names))
        return checks

    def graders(self, kept: list[TestChecks]) -> tuple[dict[str, Call], set[str]]:
        """The eval's graders by name, and the names of those that apply to every case, also to one added later."""
        uses = Counter(name for checks in kept for name in checks.names)
        shared = {name for name in self._of_default_test if uses[name] == len(kept)}
        return {
            name: call if name in shared else Call("only", [call], {COLUMN: name})
            for name, call in self._named.values()
            if uses[name]
        }, shared

    def _add_all(self, assertions: list[tuple[str, Any]], test: ConfigTest, checks: TestChecks) -> int:
        before = len(checks)
        for place, given in assertions:
            for assertion in _without_sets(given):
                try:
                    self._add(assertion, place, test, checks)
                except InputError as error:
                    self._context.findings.lose(place, say("promptfoo.the_assertion"), error)
                    kind = assertion.get("type") if isinstance(assertion, dict) else None
                    checks.lost.append(slug(as_text(kind or "assertion")))
        return len(checks) - before

    def _add(self, assertion: Any, place: str, test: ConfigTest, checks: TestChecks) -> None:
        if not isinstance(assertion, dict):
            raise Unsupported(say("promptfoo.wrong_shape", name="assert"))
        kind = as_text(assertion.get("type")).removeprefix("not-")
        if assertion.get("weight") == 0 and kind != "assert-set":
            self._context.findings.notes.add(place, say("promptfoo.weightless"))
            return
        is_default = place == "defaultTest"
        if kind == "python":
            title, call = self._python_assertion(assertion)
            checks.runs_python = True
        else:
            judge = self._judge(assertion, test, place) if kind == "llm-rubric" else {}
            spelling = self._spelling(assertion, test)
            is_literal = not MARK.search(as_text(spelling))
            if not judge and not (is_default and is_literal and "{{" not in as_text(assertion)):
                if assertion.get("metric"):
                    self._context.findings.notes.add(place, say("promptfoo.metric"))
                checks.spellings.append(_shortened(spelling))
                return
            title, call = as_text(assertion["type"]).replace("llm-rubric", "judge"), _as_call(spelling, judge)
        source = one_line(call)
        if source not in self._named:
            wanted = slug(as_text(assertion.get("metric") or title)) or "check"
            self._named[source] = (self._names.new(wanted.replace("-", "_")), call)
        name = self._named[source][0]
        checks.names.append(name)
        if is_default:
            self._of_default_test.add(name)

    def _spelling(self, assertion: dict[str, Any], test: ConfigTest) -> Any:
        plain = dict(assertion)
        if as_text(plain.get("type")).endswith("llm-rubric"):
            plain.pop("provider", None)
        # Its type is looked at first, so that `javascript` is not reported as a file that cannot be read.
        graders_for(plain | {"weight": 0})
        if "value" in plain:
            value = plain["value"]
            plain["value"] = [self._loaded(item) for item in value] if isinstance(value, list) else self._loaded(value)
        [spelling] = graders_for(plain, test.variables)
        text = as_text(spelling)
        if text not in self._valid:
            self._context.keys.refuse(spelling)
            try:
                from_spec(spelling, data_only=True)
            except InputError as error:
                raise Unsupported(str(error).rstrip(".")) from None
            self._valid.add(text)
        return spelling

    def _loaded(self, value: Any) -> Any:
        if not isinstance(value, str) or not value.startswith(FILE):
            return value
        files = self._context.files
        files.refuse_code(value)
        path = files.path(value)
        content = files.data(path) if path.suffix in DATA_SUFFIXES else read_text(path).strip()
        # promptfoo does not render the file, and `graders_for` would.
        if "{{" in as_text(content):
            raise Unsupported(say("promptfoo.template", text=value[:60]))
        return content

    def _python_assertion(self, assertion: dict[str, Any]) -> tuple[str, Call]:
        refuse_others(assertion, {"type", "value", "threshold", "config", "metric", "weight"})
        value, threshold = as_text(assertion.get("value")), assertion.get("threshold")
        reference = PYTHON.fullmatch(value) if value.startswith(FILE) else None
        if reference is None:
            raise Unsupported(say("promptfoo.inline_python"))
        if not isinstance(threshold, int | float | None):
            raise Unsupported(say("promptfoo.wrong_shape", name="threshold"))
        if value not in self._python:
            self._python[value] = function_in(reference, "get_assert", self._context.files)
        path, function = self._python[value]
        config = mapping_in(assertion, "config")
        self._context.keys.refuse(config)
        if "{{" in as_text(config):
            raise Unsupported(say("promptfoo.template", text=as_text(config)[:60]))
        negate = assertion["type"] != "python"
        keywords = {"threshold": threshold, "config": config or None, "negate": negate or None}
        arguments = [path_from(self._context.folder, path), function]
        title = "not " * negate + (path.stem if function == "get_assert" else function)
        return title, Call("python_assertion", arguments, keywords | {"input_name": self._input_name})

    def _judge(self, assertion: dict[str, Any], test: ConfigTest, place: str) -> dict[str, Any]:
        """`judge`'s keywords, which are none for the eval's `judge_model`."""
        refuse_others({"rubricPrompt": test.options.get("rubricPrompt")}, set(), "options.")
        given = assertion.get("provider") or test.options.get("provider")
        if isinstance(given, dict) and "text" in given:
            given = given["text"]
        entries = entries_in(given or self._default_judge, self._context)
        provider = provider_for(entries[0], place, self._context) if len(entries) == 1 else None
        if not isinstance(provider, ModelProvider):
            raise Unsupported(say("promptfoo.judge_settings"))
        keywords = provider.judge_keywords()
        self._context.findings.notes.add("llm-rubric", say("promptfoo.own_judge"))
        if not given:
            self._context.findings.notes.add("llm-rubric", say("promptfoo.default_judge", model=provider.model))
        if not keywords and self.judge_model in (None, provider.model):
            self.judge_model = provider.model
            return {}
        return {"model": provider.model, **keywords}


def _without_sets(assertion: Any) -> Iterator[Any]:
    """The assertions of a set that all must pass, so that losing one of them does not lose the others."""
    is_set = isinstance(assertion, dict) and assertion.get("type") == "assert-set"
    if (
        is_set
        and isinstance(assertion.get("assert"), list)
        and assertion.keys() <= {"type", "assert", "metric", "weight"}
    ):
        for inner in assertion["assert"]:
            yield from _without_sets(inner)
    else:
        yield assertion


def _shortened(spelling: Any) -> Any:
    """The spelling as a person would type it, without the name of a first argument that is a text."""
    if not isinstance(spelling, dict):
        return spelling
    [(name, options)] = spelling.items()
    if name == "negated":
        return {name: options | {"grader": _shortened(options["grader"])}}
    if name == "contains":
        return {name: {key: value for key, value in options.items() if (key, value) != ("ignore_case", True)}}
    first = next(iter(options.values())) if isinstance(options, dict) else None
    return {name: first} if isinstance(first, str) else spelling


def _as_call(spelling: Any, judge: dict[str, Any]) -> Call:
    if isinstance(spelling, str):
        return Call(spelling)
    [(name, options)] = spelling.items()
    if not isinstance(options, dict):
        return Call(name, [options])
    (_, first), *others = options.items()
    if name == "negated":
        return Call(name, [_as_call(first, judge)], dict(others))
    if name == "contains":
        return Call(name, first, {key: value for key, value in others if (key, value) != ("ignore_case", True)})
    return Call(name, [first], judge)

"""A config's tests, each with the values of its variables and with `defaultTest` applied."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bancada.cases.promptfoo import assertions_in_cell
from bancada.config.promptfoo.findings import Findings, Unsupported, as_list, mapping_in, refuse_others
from bancada.config.promptfoo.nunjucks import MARK, Nunjucks
from bancada.config.promptfoo.reading import DATA_SUFFIXES, FILE, Files, read_text, rows_in
from bancada.errors import InputError
from bancada.files import relative_path
from bancada.messages import say
from bancada.templates import dump

MOST_CASES = 100_000
LONGEST_VARIABLE = 5_000_000
# How deep one variable may be written in terms of others.
_ROUNDS = 5
_KEYS = {"description", "vars", "assert", "options", "metadata"}
_OPTIONS = {"disableDefaultAsserts", "disableVarExpansion", "provider", "rubricPrompt"}
# promptfoo sends these as base64, or extracts their text.
_MEDIA = re.compile(
    r"\.(?:pdf|jpe?g|png|gif|bmp|webp|svg|tiff?|hei[cf]|avif|ico|mp[34]|wav|ogg|webm|mov|m4a|flac)", re.I
)


@dataclass
class ConfigTest:
    """One test with one value for each variable. Each assertion comes with its place."""

    place: str
    title: str
    description: str
    variables: dict[str, Any]
    own: list[tuple[str, Any]]
    defaults: list[tuple[str, Any]]
    options: dict[str, Any]
    metadata: dict[str, Any]


class Suite:
    """Reads the tests of one config."""

    def __init__(self, config: dict[str, Any], files: Files, findings: Findings) -> None:
        self._config = config
        self._files = files
        self._findings = findings
        self._count = 0

    def tests(self) -> list[ConfigTest]:
        tests = []
        with self._findings.leaving_out("defaultTest", say("promptfoo.every_test")):
            default = self._default()
            for number, (place, test) in enumerate(self._written(), 1):
                with self._findings.leaving_out(place, say("promptfoo.the_test")):
                    tests += self._expanded(place, number, test, default)
        return tests

    def _default(self) -> dict[str, Any]:
        given = self._config.get("defaultTest") or {}
        default = self._test(self._files.inlined(given) if isinstance(given, str) else given, self._files.folder)
        _refuse_settings(default)
        return default

    def _written(self) -> Iterator[tuple[str, dict[str, Any]]]:
        if not self._config.get("tests") and not self._config.get("scenarios"):
            yield "tests", {}
        yield from self._listed(self._config.get("tests"), "tests")
        with self._findings.leaving_out("scenarios", say("promptfoo.the_tests")):
            scenarios = _flat(self._from_files(self._config.get("scenarios")))
            for index, scenario in enumerate(scenarios):
                yield from self._scenario(scenario, f"scenarios[{index}]")

    def _from_files(self, given: Any) -> list[Any]:
        return [self._files.inlined(item) if isinstance(item, str) else item for item in as_list(given)]

    def _scenario(self, scenario: Any, place: str) -> Iterator[tuple[str, dict[str, Any]]]:
        if not isinstance(scenario, dict):
            raise Unsupported(say("promptfoo.wrong_shape", name="scenarios"))
        refuse_others(scenario, {"description", "config", "tests"})
        tests = list(self._listed(scenario.get("tests") or [{}], f"{place}.tests"))
        for given in _flat(self._from_files(scenario.get("config"))):
            shared = self._test(given, self._files.folder)
            for test_place, test in tests:
                merged = {
                    key: mapping_in(shared, key) | mapping_in(test, key) for key in ("vars", "options", "metadata")
                }
                assertions = [*as_list(shared.get("assert")), *as_list(test.get("assert"))]
                yield test_place, shared | test | merged | {"assert": assertions}

    def _listed(self, given: Any, key: str) -> list[tuple[str, dict[str, Any]]]:
        found = []
        for index, entry in enumerate(as_list(given)):
            place = f"{key}[{index}]"
            with self._findings.leaving_out(place, say("promptfoo.the_tests")):
                if isinstance(entry, dict) and "path" in entry:
                    entry = str(entry["path"])
                if isinstance(entry, str):
                    found += self._in_files(entry)
                else:
                    found.append((place, self._test(entry, self._files.folder)))
        return found

    def _in_files(self, reference: str) -> list[tuple[str, dict[str, Any]]]:
        name, _, sheet = reference.partition("#")
        found = []
        for path in self._files.matches(name):
            if path.suffix in (".csv", ".xlsx"):
                tests = [_test_in(row) for row in rows_in(path, sheet)]
            elif path.suffix in (*DATA_SUFFIXES, ".jsonl"):
                tests = self._files.inlined(as_list(self._files.document(path)))
            else:
                raise Unsupported(say("promptfoo.kind_of_file", name=path.name))
            if not tests:
                raise InputError(say("promptfoo.no_test_in", file=relative_path(path, self._files.folder)))
            for index, test in enumerate(tests):
                place = f"{relative_path(path, self._files.folder)}[{index}]"
                with self._findings.leaving_out(place, say("promptfoo.the_test")):
                    found.append((place, self._test(test, path.parent)))
        return found

    def _test(self, test: Any, folder: Path) -> dict[str, Any]:
        """The test with its variables as a mapping, where it names the files that hold them."""
        if not isinstance(test, dict):
            raise Unsupported(say("promptfoo.wrong_shape", name="tests"))
        if not isinstance(test.get("vars"), str | list):
            return test
        variables: dict[str, Any] = {}
        for name in as_list(test["vars"]):
            if not isinstance(name, str):
                raise Unsupported(say("promptfoo.wrong_shape", name="vars"))
            for path in self._files.matches(name, folder):
                variables |= mapping_in({"vars": self._files.inlined(self._files.data(path))}, "vars")
        return test | {"vars": variables}

    def _expanded(self, place: str, number: int, test: dict[str, Any], default: dict[str, Any]) -> list[ConfigTest]:
        _refuse_settings(test)
        variables, options, metadata = (
            mapping_in(default, key) | mapping_in(test, key) for key in ("vars", "options", "metadata")
        )
        if "assert" in variables:
            raise Unsupported(say("promptfoo.assert_in_vars"))
        choices = [self._choices(value, options) for value in variables.values()]
        self._count += math.prod(map(len, choices))
        if self._count > MOST_CASES:
            raise InputError(say("promptfoo.too_many_cases", place=place, most=MOST_CASES))
        description = str(test.get("description") or "")
        own = [(place, assertion) for assertion in as_list(test.get("assert"))]
        defaults = [("defaultTest", assertion) for assertion in as_list(default.get("assert"))]
        if options.get("disableDefaultAsserts") is True:
            defaults = []
        title = description or f"test {number}"
        combinations = [_resolved(dict(zip(variables, values, strict=True))) for values in itertools.product(*choices)]
        return [ConfigTest(place, title, description, each, own, defaults, options, metadata) for each in combinations]

    def _choices(self, value: Any, options: dict[str, Any]) -> list[Any]:
        """A list of texts, or a pattern of files, makes a test for each."""
        is_texts = isinstance(value, list) and value and isinstance(value[0], str)
        values = value if is_texts and not options.get("disableVarExpansion") else [value]
        return [each for item in values for each in self._contents(item)]

    def _contents(self, value: Any) -> list[Any]:
        if not isinstance(value, str):
            return [value]
        if value.startswith("package:"):
            raise Unsupported(say("promptfoo.is_code", name=value[:80]))
        if not value.startswith(FILE):
            return [value.removesuffix("\n")]
        contents = []
        for path in self._files.matches(value):
            if _MEDIA.fullmatch(path.suffix):
                raise Unsupported(say("promptfoo.media", name=path.name))
            is_yaml = path.suffix in (".yaml", ".yml")
            contents.append(dump(self._files.data(path)) if is_yaml else read_text(path).strip())
        return contents


def _refuse_settings(test: dict[str, Any]) -> None:
    refuse_others(test, _KEYS)
    refuse_others(mapping_in(test, "options"), _OPTIONS, "options.")


def _flat(items: list[Any]) -> list[Any]:
    return [inner for item in items for inner in as_list(item)]


def _resolved(variables: dict[str, Any]) -> dict[str, Any]:
    """A variable's text may use the others. One that names a variable that is not there stays as it is."""
    waiting = {
        name: Nunjucks(value) for name, value in variables.items() if isinstance(value, str) and MARK.search(value)
    }
    waiting = {name: text for name, text in waiting.items() if text.variables.keys() <= variables.keys()}
    for _ in range(_ROUNDS):
        for name in [name for name, text in waiting.items() if waiting.keys().isdisjoint(text.variables)]:
            text = waiting.pop(name)
            longest = max((len(dump(variables[used])) for used in text.variables), default=0)
            if longest * text.source.count("{{") > LONGEST_VARIABLE:
                raise Unsupported(say("promptfoo.template", text=text.source[:60]))
            variables[name] = text.render(variables).text
    if waiting:
        raise Unsupported(say("promptfoo.template", text=next(iter(waiting.values())).source[:60]))
    return variables


def _test_in(row: dict[str, str]) -> dict[str, Any]:
    """A row of a spreadsheet, whose columns that start with two underscores are no variables."""
    test: dict[str, Any] = {"vars": {}, "assert": [], "metadata": {}}
    for name, cell in row.items():
        if not name.startswith("__"):
            test["vars"][name] = cell
        elif not cell.strip():
            continue
        elif name.startswith("__expected"):
            test["assert"] += [each | {"metric": row.get("__metric") or None} for each in assertions_in_cell(cell)]
        elif name.startswith("__metadata:") and name.endswith("[]"):
            items = re.split(r"(?<!\\),", cell)
            test["metadata"][name.removeprefix("__metadata:")[:-2]] = [
                item.strip().replace("\\,", ",") for item in items
            ]
        elif name.startswith("__metadata:"):
            test["metadata"][name.removeprefix("__metadata:")] = cell
        elif name == "__description":
            test["description"] = cell
        elif name != "__metric":
            test[name] = cell
    return test

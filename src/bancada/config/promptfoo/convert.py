"""Converts one config, in memory."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from bancada.cases.source import CaseFile, load_file, open_file
from bancada.config.promptfoo.case_file import case_file, row_for, without_shared
from bancada.config.promptfoo.checks import Checks, TestChecks
from bancada.config.promptfoo.eval_file import IMPORTED, eval_file
from bancada.config.promptfoo.findings import Findings, Unsupported, as_list
from bancada.config.promptfoo.keys import SECRET_NAME, Keys
from bancada.config.promptfoo.nunjucks import Nunjucks
from bancada.config.promptfoo.prompts import ConfigPrompt, read_prompts
from bancada.config.promptfoo.provider import Context, Inputs, Provider
from bancada.config.promptfoo.providers import read_providers
from bancada.config.promptfoo.reading import DATA_SUFFIXES, Files
from bancada.config.promptfoo.settings import eval_settings, own_environment, with_environment
from bancada.config.promptfoo.source import Call, Name, Names, identifier, path_from, slug
from bancada.config.promptfoo.suite import ConfigTest, Suite
from bancada.errors import InputError
from bancada.files import display_path
from bancada.messages import say
from bancada.values import as_text

MOST_EVALS = 500
# promptfoo's judges, where a config names none.
OPENAI_JUDGE, ANTHROPIC_JUDGE = "openai:chat:gpt-5.5-2026-04-23", "anthropic:messages:claude-sonnet-4-6"


class Pair(NamedTuple):
    """One eval."""

    prompt: ConfigPrompt
    provider: Provider
    templates: list[Nunjucks]

    @property
    def place(self) -> str:
        return f"{self.prompt.place} + {self.provider.place}"


@dataclass
class Conversion:
    """`files` are the eval file and the case file with their texts, or none if no eval or no case is left."""

    findings: Findings
    keys: Keys
    files: dict[Path, str] = field(default_factory=dict)
    # The places of each eval's prompt and provider, by its name.
    evals: dict[str, str] = field(default_factory=dict)
    cases: int = 0


def convert(path: Path, folder: Path) -> Conversion:
    """The files for this config, as they would be written in `folder`. It runs nothing that the config names."""
    if path.suffix not in DATA_SUFFIXES:
        raise InputError(say("promptfoo.not_data", file=display_path(path)))
    files, keys, findings = Files(path.parent), Keys(), Findings()
    config = files.document(path)
    if not isinstance(config, dict) or not (config.get("providers") or config.get("targets")):
        raise InputError(say("promptfoo.not_a_config", file=display_path(path)))
    env = own_environment(config, keys, findings)
    context = Context(files, keys, findings, folder, env)
    stem = slug(path.stem.replace("promptfooconfig", "")).replace("-", "_")
    return _Converter(with_environment(config, env), context, stem).run()


class _Converter:
    def __init__(self, config: dict[str, Any], context: Context, stem: str) -> None:
        self._config = config
        self._context = context
        self._findings = context.findings
        self._stem = stem
        self._cases_name = f"{stem or 'promptfoo'}_cases.yaml"
        self._result = Conversion(context.findings, context.keys)

    def run(self) -> Conversion:
        context = self._context
        settings = eval_settings(self._config, self._findings)
        providers = read_providers(self._config, context)
        prompts = read_prompts(self._config, context.files, context.keys, self._findings)
        tests = Suite(self._config, context.files, self._findings).tests()
        pairs, tests = self._that_fit(self._pairs(prompts, providers), tests)
        values = [_values(test, pairs) for test in tests]
        self._note_unset(pairs, tests)
        checks = Checks(context, input_name := _input_name(values), _default_judge(providers))
        rows, kept = self._rows(tests, Inputs(input_name, values), checks)
        if not pairs or not rows:
            return self._result
        graders, shared = checks.graders(kept)
        cases = case_file([without_shared(row, shared) for row in rows])
        # Whatever the case reader would refuse must show now, while nothing is written.
        load_file(open_file(CaseFile(self._cases_name), context.folder, cases.encode()), context.folder)
        settings = {"graders": Name("GRADERS") if graders else None, "judge_model": checks.judge_model, **settings}
        constants, evals = self._evals(pairs, Inputs(input_name, values), settings)
        description = as_text(self._config.get("description") or "")
        source = eval_file(description, constants | {"GRADERS": graders}, evals, self._findings, context.keys.hidden)
        context.keys.refuse([source, cases])
        self._result.files = {
            context.folder / f"{self._stem or 'promptfoo'}_eval.py": source,
            context.folder / self._cases_name: cases,
        }
        self._result.cases = len(rows)
        return self._result

    def _pairs(self, prompts: list[ConfigPrompt], providers: list[Provider]) -> list[Pair]:
        if len(prompts) * len(providers) > MOST_EVALS:
            raise InputError(say("promptfoo.too_many_evals", most=MOST_EVALS))
        pairs = []
        for provider in providers:
            chosen = prompts
            if provider.entry.get("prompts") is not None:
                references = [as_text(reference) for reference in as_list(provider.entry["prompts"])]
                chosen = [prompt for prompt in prompts if any(map(prompt.is_named, references))]
                for reference in references:
                    if not any(prompt.is_named(reference) for prompt in prompts):
                        error = Unsupported(say("promptfoo.no_such_prompt", name=reference[:60]))
                        self._findings.lose(provider.place, say("promptfoo.the_eval"), error)
            for prompt in chosen:
                with self._findings.leaving_out(Pair(prompt, provider, []).place, say("promptfoo.the_eval")):
                    pairs.append(Pair(prompt, provider, provider.templates(prompt)))
        return pairs

    def _that_fit(self, pairs: list[Pair], tests: list[ConfigTest]) -> tuple[list[Pair], list[ConfigTest]]:
        """The evals share their cases. An eval that fits no test is left out, then a test that some do not fit."""
        values = [_values(test, pairs) for test in tests]
        fitting = []
        misfits: dict[int, Unsupported] = {}
        for pair in pairs:
            errors = {}
            for index, given in enumerate(values):
                try:
                    pair.provider.check(pair.prompt, [template.render(given).text for template in pair.templates])
                except Unsupported as error:
                    errors[index] = error
            if tests and len(errors) == len(tests):
                self._findings.lose(pair.place, say("promptfoo.the_eval"), errors[0])
            else:
                fitting.append(pair)
                misfits = errors | misfits
        for index, misfit in sorted(misfits.items()):
            self._findings.lose(tests[index].place, say("promptfoo.the_test"), misfit)
        return fitting, [test for index, test in enumerate(tests) if index not in misfits]

    def _note_unset(self, pairs: list[Pair], tests: list[ConfigTest]) -> None:
        known = {name for test in tests for name in test.variables}
        for pair in pairs if tests else ():
            for template in pair.templates:
                for name in template.variables.keys() - known - template.defaulted:
                    self._findings.notes.add(pair.place, say("promptfoo.never_set", name=name))

    def _rows(
        self, tests: list[ConfigTest], inputs: Inputs, checks: Checks
    ) -> tuple[list[dict[str, Any]], list[TestChecks]]:
        rows, kept = [], []
        ids = Names("-")
        for test, values in zip(tests, inputs.values, strict=True):
            # A test that is left out still takes its id, so the others keep theirs once it is mended.
            case_id = ids.new(slug(test.title) or "test")
            with self._findings.leaving_out(test.place, say("promptfoo.the_test")):
                own = checks.of(test)
                given = values[inputs.name] if inputs.name else values
                row = row_for(test, given, self._other_variables(test, values, own), own)
                self._context.keys.refuse([values, row])
                rows.append({"id": case_id, **row})
                kept.append(own)
        return rows, kept

    def _other_variables(self, test: ConfigTest, values: dict[str, Any], checks: TestChecks) -> dict[str, Any]:
        """What the input lacks. A variable that was written into the case's graders is kept only for Python's sake."""
        others = {}
        assertions = as_text([test.own, test.defaults])
        for name, value in test.variables.items():
            if name in values and (values[name] is value or not checks.runs_python):
                continue
            if not checks.runs_python and re.search(rf"\{{\{{\s*{re.escape(name)}\b", assertions):
                continue
            if not checks.runs_python and (SECRET_NAME.search(name) or self._context.keys.are_in(value)):
                self._findings.notes.add(f"vars.{name}", say("promptfoo.key_not_copied"))
                continue
            others[name] = value
        return others

    def _evals(
        self, pairs: list[Pair], inputs: Inputs, settings: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Call]]:
        prompts = list(dict.fromkeys(pair.prompt for pair in pairs))
        variables, names = Names("_", (*IMPORTED, "GRADERS")), Names("-")
        titles, constant_of, constants = {}, {}, {}
        for number, prompt in enumerate(prompts, 1):
            titles[prompt] = slug(prompt.title, 30) or (f"prompt-{number}" if prompts[1:] else "")
            constant = identifier(titles[prompt] or "prompt").upper()
            constant_of[prompt] = variables.new(constant if "PROMPT" in constant else f"{constant}_PROMPT")
            constants[constant_of[prompt]] = self._template(prompt, inputs.name)
        evals = {}
        for pair in pairs:
            name = names.new(slug(f"{self._stem} {titles[pair.prompt]} {pair.provider.title}", 90))
            system = pair.provider.system(pair.prompt, Name(constant_of[pair.prompt]), inputs)
            # promptfoo fails when any test does.
            gate = Call("Gate", [], {"overall": 1.0})
            keywords = {"cases": self._cases_name, "system": system, **settings, "gate": gate}
            evals[variables.new(identifier(name))] = Call("Eval", [name], keywords)
            self._result.evals[name] = pair.place
        return constants, evals

    def _template(self, prompt: ConfigPrompt, input_name: str | None) -> Any:
        """A prompt's file is read where it is. A copy would go on passing after the real prompt changed."""
        if prompt.file is None:
            return prompt.content.template(input_name)
        folder, start = self._context.folder, self._context.files.folder
        arguments = [path_from(folder, prompt.file), *filter(None, [prompt.number])]
        elsewhere = prompt.names_files and prompt.file.parent != start
        keywords = {"input_name": input_name, "folder": path_from(folder, start) if elsewhere else None}
        return Call("prompt_file", arguments, keywords)


def _values(test: ConfigTest, pairs: Sequence[Pair]) -> dict[str, Any]:
    """The variables that a system gets, changed where Bancada's templates would otherwise give another text."""
    templates = [template for pair in pairs for template in pair.templates]
    for_script = any(pair.provider.gets_every_variable for pair in pairs)
    values = dict(test.variables) if for_script else {}
    for name in dict.fromkeys(name for template in templates for name in template.variables):
        if name not in test.variables and any(name in template.defaulted for template in templates):
            continue
        value = test.variables.get(name)
        only_printed = not for_script and not any(name in template.examined for template in templates)
        if isinstance(value, bool) and only_printed:
            value = as_text(value)
        values[name] = "" if value is None else value
    return values


def _input_name(values: list[dict[str, Any]]) -> str | None:
    """The one variable, where every case has the same one and it is a text."""
    names = {name for given in values for name in given}
    if len(names) != 1:
        return None
    [name] = names
    is_text = all(isinstance(given.get(name), str) and given[name].strip() for given in values)
    return name if is_text else None


def _default_judge(providers: list[Provider]) -> str:
    """promptfoo goes by the keys in the environment, for which the providers stand in."""
    families = {provider.id.partition(":")[0] for provider in providers}
    return ANTHROPIC_JUDGE if "anthropic" in families and "openai" not in families else OPENAI_JUDGE

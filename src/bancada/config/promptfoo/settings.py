"""The keys at the top of a config, apart from its prompts, providers and tests."""

from __future__ import annotations

import re
from typing import Any

from bancada.config.promptfoo.findings import Findings, Unsupported, mapping_in
from bancada.config.promptfoo.keys import SECRET_NAME, Keys
from bancada.config.promptfoo.model_provider import ADDRESS_VARIABLES
from bancada.config.promptfoo.nunjucks import ENVIRONMENT
from bancada.config.spec import LIMITS
from bancada.messages import say
from bancada.values import as_text

_READ_ELSEWHERE = {"description", "prompts", "providers", "targets", "tests", "scenarios", "defaultTest", "env"}
_OPTION_KEYS = ("evaluateOptions", "commandLineOptions")
# They run code, or make tests of their own.
_CHANGE_VERDICTS = {"extensions", "nunjucksFilters", "redteam", "plugins", "strategies"}
_NUMBERS = {"maxConcurrency": "concurrency", "repeat": "repeats"}
_HARMLESS_OPTIONS = {"cache", "delay", "showProgressBar", "progressBar", "table", "verbose", "share", "write", "watch"}
_HARMLESS_OPTIONS |= {"output", "tableCellMaxLength", "maxEvalTimeMs", "envPath", "description"}
# promptfoo reads these as the defaults of a request, or as switches of its own.
_CHANGES_REQUESTS = re.compile(r"(?:OPENAI|ANTHROPIC|OLLAMA|PROMPTFOO)_(?!API_KEY$)")


def eval_settings(config: dict[str, Any], findings: Findings) -> dict[str, Any]:
    """The keywords that every eval gets. Whatever else the config has at its top is recorded in `findings`."""
    for key, value in config.items():
        if key in _CHANGE_VERDICTS and value:
            _lose(key, findings)
        elif key not in (*_READ_ELSEWHERE, *_OPTION_KEYS, "$schema"):
            findings.notes.add(key, say("promptfoo.not_used"))
    settings: dict[str, Any] = {}
    for key in _OPTION_KEYS:
        for name, value in mapping_in(config, key).items():
            if name in _NUMBERS and type(value) is int and 1 <= value <= LIMITS[_NUMBERS[name]][1]:
                settings[_NUMBERS[name]] = value
            elif name == "timeoutMs" and type(value) is int and value >= 0:
                settings["timeout"] = value / 1000 or None
            elif name in _HARMLESS_OPTIONS:
                findings.notes.add(f"{key}.{name}", say("promptfoo.not_used"))
            else:
                _lose(f"{key}.{name}", findings)
    return settings


def _lose(key: str, findings: Findings) -> None:
    findings.lose(key, say("promptfoo.the_setting"), Unsupported(say("promptfoo.no_such_setting", names=[f'"{key}"'])))


def own_environment(config: dict[str, Any], keys: Keys, findings: Findings) -> dict[str, str]:
    """The config's `env`, less its keys and what it takes from the real environment."""
    addresses = {name for names in ADDRESS_VARIABLES.values() for name in names}
    plain = {}
    for name, given in mapping_in(config, "env").items():
        value, place = as_text(given), f"env.{name}"
        if SECRET_NAME.search(name) or keys.are_in(value):
            keys.add(value)
            findings.notes.add(place, say("promptfoo.set_key", name=name, variable=name))
        elif name in addresses:
            plain[name] = value
        elif _CHANGES_REQUESTS.match(name):
            _lose(place, findings)
        else:
            plain |= {} if "{{" in value else {name: value}
            findings.notes.add(place, say("promptfoo.env_not_set"))
    return plain


def with_environment(value: Any, env: dict[str, str]) -> Any:
    """The config with each `{{ env.NAME }}` that it defines itself filled in."""
    if isinstance(value, dict):
        return {key: with_environment(item, env) for key, item in value.items()}
    if isinstance(value, list):
        return [with_environment(item, env) for item in value]
    if isinstance(value, str):
        return ENVIRONMENT.sub(lambda named: env.get(named["name"], named[0]), value)
    return value

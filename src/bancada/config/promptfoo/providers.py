"""A config's list of providers."""

from __future__ import annotations

from typing import Any

from bancada.config.promptfoo.findings import Unsupported, as_list, mapping_in, refuse_others
from bancada.config.promptfoo.http_provider import HttpProvider
from bancada.config.promptfoo.model_provider import ADDRESS_VARIABLES, FAMILIES, ModelProvider
from bancada.config.promptfoo.provider import Context, Provider
from bancada.config.promptfoo.reading import DATA_SUFFIXES, FILE
from bancada.config.promptfoo.script_provider import PYTHON, ScriptProvider
from bancada.messages import say


def read_providers(config: dict[str, Any], context: Context) -> list[Provider]:
    key = "targets" if config.get("targets") else "providers"
    providers = []
    for index, given in enumerate(as_list(config.get(key))):
        place = f"{key}[{index}]"
        entries = []
        with context.findings.leaving_out(place, say("promptfoo.the_provider")):
            entries = entries_in(given, context)
        for entry in entries:
            with context.findings.leaving_out(place, say("promptfoo.the_provider")):
                providers.append(provider_for(entry, place, context))
    return providers


def entries_in(given: Any, context: Context) -> list[Any]:
    """The provider itself, or those in the file that it names."""
    if isinstance(given, str) and given.startswith(FILE) and given.endswith(DATA_SUFFIXES):
        return as_list(context.files.inlined(given))
    return [given]


def provider_for(given: Any, place: str, context: Context) -> Provider:
    entry = _with_id(given)
    refuse_others(entry, {"id", "label", "config", "prompts", "env", "delay"})
    if entry.get("delay"):
        context.findings.notes.add(f"{place}.delay", say("promptfoo.not_used"))
    if isinstance(entry.get("config"), str):
        entry = entry | {"config": context.files.inlined(entry["config"])}
    name = entry["id"]
    family = name.partition(":")[0]
    readable = {f"{family.upper()}_API_KEY", *ADDRESS_VARIABLES[family]} if family in FAMILIES else set()
    refuse_others(mapping_in(entry, "env"), readable, "env.")
    if family in FAMILIES:
        return ModelProvider(entry, place, context)
    if family in ("http", "https") or name.startswith("{{"):
        return HttpProvider(entry, place, context)
    if family == "exec" or PYTHON.fullmatch(name):
        return ScriptProvider(entry, place, context)
    raise Unsupported(say("promptfoo.no_such_provider", name=name[:80]))


def _with_id(given: Any) -> dict[str, Any]:
    """A provider is its id, a mapping with `id`, or a mapping from its id to the rest."""
    if isinstance(given, str):
        return {"id": given}
    if isinstance(given, dict) and isinstance(given.get("id"), str):
        return given
    if isinstance(given, dict) and len(given) == 1:
        [name] = given
        rest = mapping_in(given, name)
        return {"label": rest.get("id")} | rest | {"id": name}
    raise Unsupported(say("promptfoo.wrong_shape", name="providers"))

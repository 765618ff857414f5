"""Eval files in YAML: the keywords of `Eval`, with systems and graders written as data."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bancada.cases.formats.yaml_tree import Node, parse
from bancada.cases.source import CaseFile, placed
from bancada.config.imports import import_system
from bancada.config.spec import EvalSpec, Origin
from bancada.errors import InputError, did_you_mean
from bancada.files import display_path
from bancada.graders.spec import graders_from_spec
from bancada.records.gate import Gate
from bancada.user_code import import_named

SYSTEMS = ("prompt", "http", "command", "conversation", "recorded")


def read_evals(file: Path) -> list[EvalSpec]:
    """One eval for each YAML document."""
    try:
        text = file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{display_path(file)}: cannot read it ({error}). Save it as UTF-8.") from None
    documents = [node for node in parse(text, display_path(file)) if node.value is not None]
    if not documents:
        raise InputError(f"{display_path(file)} is empty. An eval needs at least `cases:` and `system:`.")
    return [_eval(node, file) for node in documents]


def _eval(document: Node, file: Path) -> EvalSpec:
    if not isinstance(document.value, dict):
        raise InputError(
            f"{display_path(file)}: an eval is a mapping with `cases:` and `system:`. For a case file, use --cases."
        )
    keywords: dict[str, Any] = {"name": file.stem.removesuffix("_eval")}
    for key, node in document.pairs():
        with placed(f"{display_path(file)}, line {key.line}"):
            _check_keyword(EvalSpec, key.key)
            if node.value is not None:
                keywords[key.key] = _READERS.get(key.key, _data)(node)
    with placed(display_path(file)):
        built: EvalSpec = _build(EvalSpec, keywords)
    built.origin = Origin(file.parent, file)
    return built


def _name_of(kind: Callable[..., Any]) -> str:
    return "Eval" if kind is EvalSpec else kind.__name__


def _check_keyword(kind: Callable[..., Any], name: str) -> None:
    known = inspect.signature(kind).parameters
    if name not in known:
        raise InputError(f'{_name_of(kind)} has no "{name}".{did_you_mean(name, known)}')


def _build(kind: Callable[..., Any], keywords: dict[str, Any]) -> Any:
    for name in keywords:
        _check_keyword(kind, name)
    for name, parameter in inspect.signature(kind).parameters.items():
        if parameter.default is parameter.empty and name not in keywords:
            raise InputError(f'{_name_of(kind)} needs "{name}:".')
    return kind(**keywords)


def _data(node: Node) -> Any:
    """Settings, where `0.90` is a number, though in a case it would stay as typed."""
    if isinstance(node.value, dict) and node.children:
        return node.value | {key.key: _data(value) for key, value in node.pairs() if key.key in node.value}
    if isinstance(node.value, list) and node.children:
        return [_data(child) for child in node.children]
    whole, point, decimals = (node.typed or "").removeprefix("-").partition(".")
    is_decimal = bool(point) and decimals.isdecimal() and (whole.isdecimal() or not whole)
    return float(node.typed or "") if is_decimal else node.value


def _as_typed(node: Node) -> Any:
    return node.value if node.typed is None else node.typed


def _cases(node: Node) -> Any:
    return _build(CaseFile, node.value) if isinstance(node.value, dict) else node.value


def _gate(node: Node) -> Any:
    return _build(Gate, _data(node)) if isinstance(node.value, dict) else node.value


def _graders(node: Node) -> Any:
    return graders_from_spec(node.value)


def _system(node: Node) -> Any:
    spec = {"recorded": None} if node.value == "recorded" else node.value
    if isinstance(spec, str):
        return import_system(spec)
    if not isinstance(spec, dict) or len(spec) != 1:
        raise InputError(
            f"system is MODULE:FUNCTION, or one of {', '.join(SYSTEMS)} with its settings indented under it."
        )
    [(name, settings)] = spec.items()
    if name not in SYSTEMS:
        raise InputError(f'There is no kind of system "{name}".{did_you_mean(name, SYSTEMS)}')
    if settings is None:
        return _build(_kind_of_system(name), {})
    if name == "conversation":
        return _conversation(_child(node, name))
    return _with_settings(_kind_of_system(name), _child(node, name))


def _child(node: Node, name: str) -> Node:
    """A setting that came by a YAML merge or alias has no node of its own, and is read as it is."""
    found = next((value for key, value in node.pairs() if key.key == name), None)
    return found or Node(node.value[name], node.start, node.end, node.line)


def _with_settings(kind: Callable[..., Any], node: Node) -> Any:
    """A value that is no mapping stands for the first setting."""
    if not isinstance(node.value, dict):
        return _build(kind, {next(iter(inspect.signature(kind).parameters)): node.value})
    settings = node.value | {key: value for key, value in _data(node).items() if key in _JSON_SETTINGS}
    return _build(kind, {key: _file_or(value) if key in _FILE_SETTINGS else value for key, value in settings.items()})


def _conversation(node: Node) -> Any:
    from bancada.systems.conversation import Conversation

    if not isinstance(node.value, dict) or (len(node.value) == 1 and next(iter(node.value)) in SYSTEMS):
        return Conversation(_system(node))
    readers = {"system": _system, "user": _user}
    given = [name for name, value in node.value.items() if value is not None]
    return _build(Conversation, {name: readers.get(name, _data)(_child(node, name)) for name in given})


def _user(node: Node) -> Any:
    """A model's name, a `SimulatedUser`'s settings, or MODULE:FUNCTION."""
    from bancada.models.opening import PROVIDERS
    from bancada.systems.simulated_user import SimulatedUser

    named = node.value
    # A model's name may hold a colon too, as in ollama/llama3:8b.
    if isinstance(named, str) and ":" in named and named.partition("/")[0] not in PROVIDERS:
        return import_named(named, "user")[0]
    return _with_settings(SimulatedUser, node)


def _state(node: Node) -> Any:
    return import_named(node.value, "state")[0] if isinstance(node.value, str) else node.value


def _kind_of_system(name: str) -> Callable[..., Any]:
    """Only the kind that is named is imported."""
    if name == "prompt":
        from bancada.systems.prompt import Prompt

        return Prompt
    if name == "http":
        from bancada.systems.http import Http

        return Http
    if name == "command":
        from bancada.systems.command import Command

        return Command
    if name == "conversation":
        from bancada.systems.conversation import Conversation

        return Conversation
    from bancada.systems.recorded import Recorded

    return Recorded


def _file_or(value: Any) -> Any:
    return Path(str(value["file"])) if isinstance(value, dict) and value.keys() == {"file"} else value


_JSON_SETTINGS = {"params", "body", "schema", "tools"}
_FILE_SETTINGS = {"instructions", "template", "schema", "tools", "persona"}
_READERS: dict[str, Callable[[Node], Any]] = {
    "name": _as_typed,
    "version": _as_typed,
    "cases": _cases,
    "gate": _gate,
    "graders": _graders,
    "system": _system,
    "state": _state,
}

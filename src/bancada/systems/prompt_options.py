"""Reads and checks a `Prompt`'s keywords, which come from Python or from YAML."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec

from bancada.errors import InputError, did_you_mean
from bancada.files import display_path
from bancada.models import schemas
from bancada.models.apis.common import function_of
from bancada.models.attachments import text_in
from bancada.models.opening import PROVIDERS
from bancada.values import as_text, to_jsonable

# The parameters and schema keywords that are numbers in every API, however YAML delivered them.
_NUMERIC = re.compile(
    r"temperature|top_[pk]|min_p|seed|n|top_logprobs|\w+_penalty|\w+_tokens"
    r"|(?:min|max)(?:imum|Length|Items|Properties)|exclusiveM(?:in|ax)imum|multipleOf"
)
ROLES = ("system", "developer", "user", "assistant")
_FILE_NAME = re.compile(r"[\w./\\-]+\.(?:txt|md|j2|jinja2?|prompt)")


def max_tokens(value: Any) -> int:
    if not str(value).isdecimal() or int(value) < 1:
        raise InputError(f"Prompt's max_tokens must be a whole number above 0, not {value!r}.")
    return int(value)


def params(value: Any) -> dict[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise InputError('Prompt\'s params must be a mapping, such as {"temperature": 0}.')
    given = dict(_with_numbers(to_jsonable(value or {})))
    names = set(given)
    for pattern in [name for name in given if "/" in name]:
        provider = pattern.partition("/")[0]
        if not any(fnmatchcase(known, provider) for known in PROVIDERS):
            raise InputError(f'Prompt\'s params: there is no provider "{provider}".{did_you_mean(provider, PROVIDERS)}')
        if not isinstance(given[pattern], dict):
            raise InputError(f'Prompt\'s params for "{pattern}" must be a mapping, such as {{"temperature": 0}}.')
        names |= given[pattern].keys()
    for name in ("model", "messages", "input"):
        if name in names:
            raise InputError(f'Prompt\'s params cannot set "{name}": it would replace the model or the case.')
    return given


def examples(value: Any) -> tuple[tuple[str, str], ...]:
    if isinstance(value, str | Path | Mapping) or not hasattr(value or (), "__iter__"):
        raise InputError('Prompt\'s examples must be a list of (user, assistant) pairs, such as [("Oi", "outro")].')
    pairs = []
    for number, given in enumerate(value or (), 1):
        named = isinstance(given, Mapping) and given.keys() == {"user", "assistant"}
        pair = (given["user"], given["assistant"]) if named else given
        if not isinstance(pair, list | tuple) or len(pair) != 2 or None in pair:
            raise InputError(f"Prompt's example {number} must be a (user, assistant) pair, not {as_text(given)[:80]}.")
        pairs.append((as_text(pair[0]), as_text(pair[1])))
    return tuple(pairs)


def text(value: Any, name: str, folder: Path) -> str:
    if isinstance(value, Path):
        # The same prompt, and so the same version, from a checkout on any system.
        return _read(folder / value, name).replace("\r\n", "\n")
    if isinstance(value, Mapping | list | tuple):
        raise InputError(f'Prompt\'s {name} must be text or a Path. In YAML, put quotes around "{{{{ input }}}}".')
    if isinstance(value, str) and len(value) < 200 and _FILE_NAME.fullmatch(value):
        raise InputError(
            f'Prompt\'s {name} would send the model the words "{value}". '
            f'To send that file, write Path("{value}"), or in YAML {{file: {value}}}.'
        )
    return "" if value is None else as_text(value)


def messages(value: Any) -> list[tuple[str, str]] | None:
    """The role and content of each message of a template that is a chat, or None if the template is no list."""
    if not isinstance(value, list | tuple):
        return None
    for turn in value:
        is_message = isinstance(turn, Mapping) and turn.keys() == {"role", "content"}
        if not is_message or turn["role"] not in ROLES or not isinstance(turn["content"], str):
            raise InputError(
                f"Prompt's template has {as_text(turn)[:80]}, which is no chat message. Give each a role "
                f"({', '.join(ROLES)}) and a text as its content."
            )
    if not any(turn["role"] == "user" for turn in value):
        raise InputError("Prompt's template is a chat with no message from the user. Add one.")
    return [(turn["role"], turn["content"]) for turn in value]


def schema(value: Any, folder: Path) -> dict[str, Any] | None:
    """A JSON Schema from a mapping, a JSON file, a pydantic model, a dataclass or any type that msgspec knows."""
    if value is None:
        return None
    if isinstance(value, Path):
        value = _json_in(folder / value, "schema")
    if isinstance(value, Mapping):
        return _checked(_with_numbers(to_jsonable(value)), "schema")
    try:
        made = value.model_json_schema() if hasattr(value, "model_json_schema") else msgspec.json.schema(value)
    except Exception as error:
        raise InputError(f"Prompt's schema must be a JSON Schema, a Path to one, or a type ({error}).") from None
    if "$ref" in made:
        # The APIs want the object itself at the top.
        reference = made.pop("$ref")
        root = reference.rpartition("/")[2]
        recursive = f'"{reference}"' in as_text(made)
        definitions = made.pop("$defs")
        top = definitions[root] if recursive else definitions.pop(root)
        made = {**top, **made, "$defs": definitions} if definitions else top
    # A type has only the fields that it names, and providers enforce a schema only if it says so.
    return schemas.closed(to_jsonable(made))


def tools(value: Any, folder: Path) -> list[dict[str, Any]]:
    if isinstance(value, Path):
        value = _json_in(folder / value, "tools")
    if not isinstance(value or (), list | tuple) or not all(isinstance(tool, Mapping) for tool in value or ()):
        raise InputError("Prompt's tools must be a list of mappings, each with a name, description and parameters.")
    found: list[dict[str, Any]] = _with_numbers(to_jsonable(value or []))
    names = set()
    for number, tool in enumerate(found, 1):
        function = function_of(tool) if isinstance(tool.get("function", tool), dict) else {}
        if function is None:
            continue
        if not isinstance(function.get("name"), str) or function["name"] in names:
            raise InputError(f"Prompt's tool {number} needs a name of its own.")
        names.add(function["name"])
        _checked(function["parameters"], f'tool "{function["name"]}"')
    return found


def _read(path: Path, name: str) -> str:
    try:
        content = text_in(path)
    except OSError as error:
        raise InputError(f"{display_path(path)}: cannot read the Prompt's {name} ({error.strerror}).") from None
    if not content.strip():
        raise InputError(f"{display_path(path)}: the file with the Prompt's {name} is empty.")
    return content


def _json_in(path: Path, name: str) -> Any:
    try:
        return msgspec.json.decode(_read(path, name))
    except msgspec.DecodeError as error:
        raise InputError(f"{display_path(path)}: the Prompt's {name} must be JSON ({error}).") from None


def _checked(given: dict[str, Any], name: str) -> dict[str, Any]:
    import jsonschema_rs

    try:
        jsonschema_rs.meta.validate(given)
    except Exception as error:
        raise InputError(f"Prompt's {name}: not a valid JSON Schema ({str(error).splitlines()[0]}).") from None
    return given


def _with_numbers(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: item if name == "metadata" else _with_numbers(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_numbers(item) for item in value]
    if isinstance(value, str) and _NUMERIC.fullmatch(key):
        with contextlib.suppress(ValueError):
            return msgspec.json.decode(value, type=int | float)
    return value

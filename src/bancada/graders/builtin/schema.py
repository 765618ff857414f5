"""`schema`: the output has the right shape."""

from __future__ import annotations

import copy
import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec

from bancada.errors import InputError
from bancada.files import display_path
from bancada.graders.base import PASSED, Grader, Sample, built_in, graded
from bancada.graders.reading.picking import Absent, parsed
from bancada.graders.schema_mistakes import mistake_in
from bancada.graders.wording import Words, brief, several, wrong_container
from bancada.records.grades import Grade
from bancada.values import to_jsonable


@built_in
def schema(json_schema_or_type: Any) -> Grader:
    """Pass when the output, an object or JSON text, has the right shape.

    Args:
        json_schema_or_type: A JSON Schema, as a dict or the path of a file; or a pydantic model, a dataclass or a
            `TypedDict`.
    """
    if isinstance(json_schema_or_type, dict | str | os.PathLike):
        return JsonSchema(json_schema_or_type)
    return TypeSchema(json_schema_or_type)


class _Shape(Grader):
    reads = "last"
    takes_text = False
    takes_a_list = False
    # Like an enum, which an output fits with or without JSON's quotes.
    may_be_text = False

    def problems(self, data: Any) -> Sequence[Words]:
        raise NotImplementedError

    def wants_the_list(self, sample: Sample) -> bool:
        return self.takes_a_list and sample.is_transcript

    def grade(self, sample: Sample) -> Grade:
        data = sample.output
        if isinstance(data, str) and not self.takes_text:
            try:
                data = parsed(data, exact=False)
            except Absent as absent:
                if not self.may_be_text:
                    return graded(False, absent.said)
        problems = self.problems(to_jsonable(data))
        return graded(False, several(problems)) if problems else PASSED


def _placed(path: Any, message: str) -> str:
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")
    # A validator quotes the whole value first, and says what is wrong with it last.
    message = message if len(message) <= 100 else f"{message[:30]}…{message[-69:]}"
    return f"{place}: {message}" if place else message


class JsonSchema(_Shape):
    def __init__(self, source: dict[str, Any] | str | os.PathLike[str]) -> None:
        self.file = None if isinstance(source, dict) else Path(source)
        if isinstance(source, dict):
            self._adopt(to_jsonable(source), "schema")

    def bound(self, folder: Path) -> Self:
        if self.file is None or self.sources:
            return self
        ready, path = copy.copy(self), folder / self.file
        try:
            data = msgspec.json.decode(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(
                f"schema: cannot read {display_path(path)} ({error.strerror}). Paths start at the eval file's folder."
            ) from None
        except (ValueError, msgspec.DecodeError) as error:
            raise InputError(f"{display_path(path)} is not a JSON file ({error}).") from None
        ready._adopt(data, display_path(path))
        ready.sources = (path,)
        return ready

    def _adopt(self, data: Any, where: str) -> None:
        self.text = valid_schema(data, where)
        self.takes_text = data.get("type") == "string"
        self.may_be_text = _may_be_text(data)
        # By the standard, "required" asks nothing of what is not an object, so null or 42 would pass.
        implied = [kind for kind, keywords in _IMPLIED.items() if data.keys() & keywords]
        self.implied = implied[0] if len(implied) == 1 and "type" not in data else None
        self.takes_a_list = self.implied is list or data.get("type") == "array"

    def identity(self) -> Any:
        return ["schema", msgspec.json.decode(self.text)]

    def __repr__(self) -> str:
        return super().__repr__() if self.file else "schema({...})"

    def problems(self, data: Any) -> Sequence[Words]:
        if self.implied and not isinstance(data, self.implied):
            return [wrong_container(self.implied is list, data)]
        return problems_in(data, self.text)


def valid_schema(data: Any, where: str) -> bytes:
    """The text of a JSON Schema. It raises `InputError` for one that is invalid or checks less than it seems to."""
    text = msgspec.json.encode(data)
    try:
        _validator(text)
    except Exception as error:
        cause = str(getattr(error, "message", error)).partition("\n")[0]
        raise InputError(f"{where} is not a valid JSON Schema: {brief(cause, 200)}") from None
    if mistake := mistake_in(data):
        raise InputError(f"{where} {mistake}")
    return text


def problems_in(data: Any, schema: bytes) -> list[str]:
    """In the validator's own words, which are English."""
    return [_placed(error.instance_path, error.message) for error in _validator(schema).iter_errors(data)]


_IMPLIED: dict[type, set[str]] = {dict: {"properties", "required"}, list: {"items", "prefixItems", "minItems"}}


def _may_be_text(shape: dict[str, Any]) -> bool:
    return bool(shape.keys() & {"enum", "const", "pattern"}) or "string" in shape.get("type", ())


def _no_fetching(uri: str) -> Any:
    raise LookupError("Bancada fetches no schemas: put it under $defs")


@functools.lru_cache(maxsize=64)
def _validator(text: bytes) -> Any:
    import jsonschema_rs

    return jsonschema_rs.validator_for(msgspec.json.decode(text), validate_formats=True, retriever=_no_fetching)


class TypeSchema(_Shape):
    # Validators and `__post_init__` are the user's code.
    blocking = True

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        self.takes_text = kind is str
        self.is_pydantic = _holds_pydantic(kind)
        try:
            self.shape = _adapter(self.kind).json_schema() if self.is_pydantic else msgspec.json.schema(kind)
        except Exception as error:
            raise InputError(
                f"schema: cannot check JSON against {brief(repr(kind))} ({brief(str(error), 120)}). "
                "Give a JSON Schema, a pydantic model, a dataclass or a TypedDict."
            ) from None
        if not self.shape:
            raise InputError(f"schema: {kind!r} accepts anything. Give a narrower type.")
        self.may_be_text = _may_be_text(self.shape)
        self.takes_a_list = self.shape.get("type") == "array"

    def identity(self) -> Any:
        return ["schema", to_jsonable(self.shape)]

    def grade(self, sample: Sample) -> Grade:
        if self.is_pydantic and type(sample.output) is self.kind:
            # It was validated when it was built, and its dump would lose the aliases.
            return PASSED
        return super().grade(sample)

    def problems(self, data: Any) -> Sequence[Words]:
        text = msgspec.json.encode(data)
        try:
            if self.is_pydantic:
                _adapter(self.kind).validate_json(text)
            else:
                msgspec.json.decode(text, type=self.kind)
        except (ValueError, msgspec.ValidationError) as error:
            details: Callable[[], list[dict[str, Any]]] | None = getattr(error, "errors", None)
            return [_placed(item["loc"], item["msg"]) for item in details()] if details else [str(error)]
        return []


def _holds_pydantic(kind: Any) -> bool:
    return hasattr(kind, "__pydantic_core_schema__") or any(map(_holds_pydantic, getattr(kind, "__args__", ())))


@functools.lru_cache(maxsize=64)
def _adapter(kind: Any) -> Any:
    import pydantic

    return pydantic.TypeAdapter(kind)

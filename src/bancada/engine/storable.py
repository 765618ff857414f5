"""What a system produced, as the store holds it: JSON data of a bounded size, with no secret from the environment."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import structs

from bancada.privacy.record_texts import hide_secrets, without_secrets
from bancada.privacy.secrets import environment_secrets, redact
from bancada.records.steps import Step
from bancada.records.trials import Trial
from bancada.store.packing import pack
from bancada.user_code import describe
from bancada.values import as_text, to_jsonable

# An agent's steps may be this many times as long as an output, since they hold every tool's result.
STEPS_ALLOWANCE = 4


def long_secrets() -> list[str]:
    """A shorter value could be in an output by chance."""
    return [secret for secret in environment_secrets() if len(secret) >= 16]


def storable_error(error: str) -> str:
    return str(to_jsonable(redact(error[:10_000])[:2000]))


def scrubbed(trial: Trial, secrets: list[str]) -> Trial:
    """The trial with no secret in any field. Its packed form is searched first, since each message is there once."""
    if secrets and _holds_any(pack(trial), secrets):
        return without_secrets(trial, secrets)
    return trial


def _holds_any(encoded: bytes, secrets: list[str]) -> bool:
    return any(msgspec.json.encode(to_jsonable(secret))[1:-1] in encoded for secret in secrets)


class Storable:
    """Converts the parts of one trial, and remembers what it left out. Secrets go first, so that no cut halves one."""

    __slots__ = ("leaked", "limit", "secrets", "truncated")

    def __init__(self, secrets: list[str], limit: int) -> None:
        self.secrets = secrets
        self.limit = limit
        self.truncated = False
        self.leaked = False

    def value(self, value: Any, limit: int | None = None) -> Any:
        """Data that is too long, or that holds a secret, becomes its text."""
        limit = limit or self.limit
        if type(value) is str and not self.secrets and len(value) <= limit:
            return to_jsonable(value)
        try:
            data = to_jsonable(value)
        except (Exception, SystemExit) as error:
            self.truncated = True
            return f"(a {type(value).__name__} that cannot be stored: {describe(error)})"
        text = data if type(data) is str else as_text(data)
        safe = hide_secrets(text, self.secrets)
        self.truncated |= len(safe) > limit
        self.leaked |= safe != text
        if safe != text or len(safe) > limit:
            return safe[:limit]
        return data

    def context(self, texts: list[str]) -> list[str]:
        texts = [hide_secrets(text, self.secrets) for text in texts]
        if sum(map(len, texts)) <= self.limit:
            return texts
        self.truncated = True
        return [text[: self.limit // len(texts)] for text in texts]

    def steps(self, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        try:
            encoded = msgspec.json.encode(steps)
        except (TypeError, ValueError, RecursionError):
            encoded = None
        limit = self.limit * STEPS_ALLOWANCE
        if encoded is not None and len(encoded) > limit:
            limit = max(self.limit // len(steps), 1)
        elif encoded is not None and not _holds_any(encoded, self.secrets):
            return steps
        return tuple(self._step(step, limit) for step in steps)

    def _step(self, step: Step, limit: int) -> Step:
        output = step.output
        if step.kind == "retrieval" and output:
            # Readers count on its shape, so each document is cut on its own.
            each = max(limit // len(output), 1)
            output = [{key: self.value(part, each) for key, part in document.items()} for document in output]
        elif output is not None:
            output = self.value(output, limit)
        return structs.replace(
            step,
            name=to_jsonable(step.name),
            input=None if step.input is None else self.value(step.input, limit),
            output=output,
            error=step.error and storable_error(step.error),
        )


class _StoredObject(dict[str, Any]):
    """Graders written for the live object read its fields as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def as_live(value: Any) -> Any:
    """A stored output, made to stand in for the object that the system returned."""
    if isinstance(value, dict):
        return _StoredObject({name: as_live(item) for name, item in value.items()})
    if isinstance(value, list):
        return [as_live(item) for item in value]
    return value


def is_plain_data(value: Any) -> bool:
    """Whether a grader could not tell the value from its stored form. The value must not refer to itself."""
    if type(value) is dict:
        return all(type(key) is str and is_plain_data(item) for key, item in value.items())
    if type(value) is list:
        return all(map(is_plain_data, value))
    return value is None or type(value) in (str, int, float, bool)

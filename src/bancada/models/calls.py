"""From the bytes of a request and its reply to a `Call`, which holds no key and no file's content."""

from __future__ import annotations

import base64
import hashlib
import re
from typing import Any, Protocol

import msgspec
from msgspec.structs import replace

from bancada.models.apis import Api, Json
from bancada.models.apis.common import split_system, text_of
from bancada.models.chat_view import ChatMessage, read_reply, tool_uses
from bancada.models.faults import Fault, reply_fault
from bancada.models.framing import decoded
from bancada.privacy.secrets import HIDDEN, safe_url
from bancada.records.calls import Call, Stop, ToolCall, ToolResult, Usage

_NOT_PARAMS = {
    *("model", "messages", "input", "system", "instructions", "tools", "stream", "stream_options"),
    # These name one user or one conversation. Kept, they would pass for a change in the system.
    *("user", "metadata", "safety_identifier", "prompt_cache_key", "previous_response_id", "conversation"),
    *("prediction", "container"),
}
# A request can carry credentials: for the servers behind its tools, or in the body that a user's own service takes.
_CREDENTIALS = re.compile(
    r".*(?:api[_-]?key|secret|password|senha)|(?:(?:access|api|auth|authorization|refresh)[_-]?)?token"
    r"|authorization|headers",
    re.I,
)
_SCHEMA = re.compile(r".*schema|parameters|format", re.I)
_FILE_KINDS = {"format", "mimeType", "mime_type"}
_DATA_URL = re.compile(r"data:[\w.+/-]+;base64,")


class Reader(Protocol):
    """The part of an `Api` that reads replies."""

    PATH: str

    def read(self, reply: Json) -> Json: ...

    def assemble(self, events: list[Json]) -> Json: ...


def asked(api: Api, provider: str, body: Json) -> Call:
    """The call that a request's body makes, with no reply yet."""
    system, turns = api.conversation(body)
    opening, turns = split_system(turns)
    return Call(
        provider=provider,
        model=str(body.get("model", "")),
        instructions="\n\n".join(filter(None, [text_of(system), *opening])) or None,
        messages=without_files(turns),
        tools=without_credentials(body.get("tools") or []),
        params=without_credentials({key: value for key, value in body.items() if key not in _NOT_PARAMS}),
    )


def answered(api: Reader, call: Call, content: bytes, *, whole: bool = True) -> tuple[Call, Fault | None]:
    """The call with what a 200 reply holds, streamed or not, and the fault if it is not an answer after all."""
    streamed = False
    reply: Any = None
    try:
        reply = decoded(content)
        if streamed := isinstance(reply, list):
            reply = api.assemble(reply)
        # A server's reply can have any shape, and the store reads back only what fits the record.
        fields = {"answered_by": reply.get("model")} | api.read(reply)
        if call.generates:
            fields |= tool_fields(read_reply(reply), fields["stop"])
        msgspec.convert(msgspec.to_builtins(fields) | {"provider": "", "model": ""}, Call)
    except (ValueError, LookupError, TypeError, AttributeError):
        fields = None
    if fields is not None:
        call = replace(call, **fields)
    if fault := reply_fault(reply):
        return call, fault
    if not whole:
        return replace(call, stop=call.stop if call.stop_reason else None), None
    if fields is None:
        start = content[:200].decode("utf-8", "replace")
        return call, Fault("provider", f"The reply is not in the format of {api.PATH}: {start or 'it is empty'}")
    if streamed and call.stop_reason is None:
        return call, Fault("provider", "The stream ended before the reply did.")
    return call, None


def tool_fields(messages: list[ChatMessage], stop: Stop | None) -> Json:
    """The fields of a `Call` for the tools that a reply asks for, and for those that the provider ran itself."""
    uses = tool_uses(messages)
    if not uses:
        return {}
    # Some providers say only that the reply is complete, as all do after a forced tool choice.
    wants_tool = stop == "complete" and not all(use.answered for use in uses)
    return {
        "tool_calls": [ToolCall(use.name, use.arguments) for use in uses],
        "tool_ids": [use.id for use in uses] if any(use.id for use in uses) else [],
        "tool_results": [
            ToolResult(position, without_files(use.output), use.error)
            for position, use in enumerate(uses)
            if use.answered
        ],
        "stop": "tool" if wants_tool else stop,
    }


def failed(call: Call, fault: Fault) -> Call:
    if fault.filtered:
        usage = Usage(0, 0) if call.text is None else call.usage
        return replace(call, text=call.text or "", stop="refused", stop_reason="content_filter", usage=usage)
    # A request that was turned away used no tokens. After any other fault, nobody knows.
    refused = fault.status is not None and call.text is None
    return replace(call, error=str(fault), fault=fault.kind, usage=Usage(0, 0) if refused else call.usage)


def without_credentials(value: Any) -> Any:
    """A request's tools or parameters without the secrets that they may carry."""
    if isinstance(value, list):
        return [without_credentials(item) for item in value]
    if not isinstance(value, dict):
        return value
    clean = {}
    for key, item in value.items():
        if _CREDENTIALS.fullmatch(key):
            clean[key] = HIDDEN
        elif key.endswith("url") and isinstance(item, str):
            clean[key] = safe_url(item)
        else:
            clean[key] = item if _SCHEMA.fullmatch(key) and "type" in str(item) else without_credentials(item)
    return clean


def without_files(value: Any) -> Any:
    """Messages with each file's hash in place of its content, and addresses without their query values."""
    if isinstance(value, list):
        return [without_files(item) for item in value]
    if not isinstance(value, dict):
        return value
    clean: Json = {}
    for key, item in value.items():
        if key == "images" and "role" in value and isinstance(item, list):
            clean[key] = [_hash(str(image)) for image in item]
        elif key == "source" and isinstance(item, dict) and "bytes" in item:
            clean[key] = {"bytes": _hash(str(item["bytes"]))}
        elif not isinstance(item, str):
            clean[key] = without_files(item)
        elif key in ("content", "text"):
            clean[key] = item
        elif heading := _DATA_URL.match(item):
            clean[key] = _hash(item[heading.end() :])
        elif key == "file_data" or (key == "data" and (value.get("type") == "base64" or value.keys() & _FILE_KINDS)):
            clean[key] = _hash(item)
        else:
            clean[key] = safe_url(item) if key.lower().endswith(("url", "uri")) else item
    return clean


def _hash(encoded: str) -> str:
    try:
        # Google's SDK uses the alphabet for URLs.
        data = base64.urlsafe_b64decode(encoded)
    except ValueError:
        data = encoded.encode()
    return f"sha256:{hashlib.sha256(data).hexdigest()}"

"""Whose fault a failed call is: the caller's ("request"), a passing one ("provider"), or one that repeats ("fatal")."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from bancada.privacy.secrets import redact

Kind = Literal["request", "provider", "fatal"]

MODEL_ROUTE = re.compile(r"/(?:v1/messages|chat/completions|responses)/?(?:\?|$)")
LONGEST_MESSAGE = 500

_FATAL_CODE = re.compile(r"spend_limit_reached|billing_|model_not_found|invalid_api_key|organization_on_hold")
# A 400 for spent credit, or a compatible server's 400 for an unknown model, says so only in its message.
_FATAL_MESSAGE = re.compile(
    r"credit balance is too low|(?:reached|exceeded) [^.]*(?:usage|spend(?:ing)?) limit|(?:usage|spend) limit [^.]*"
    r"(?:reached|exceeded)|invalid model|not a valid model|unknown model|model \S+ (?:does not exist|not found)",
    re.I,
)
# An error that arrives after a 200, as in a stream, has a type or a code in place of a status.
_STATUSES = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "context_length_exceeded": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "insufficient_quota": 429,
    "overloaded_error": 529,
}
_SDKS = {"anthropic", "openai"}
_NETWORK = {
    *((package, name) for package in _SDKS for name in ("APIConnectionError", "RetryableError")),
    *(
        (package, name)
        for package in ("httpx", "httpx2", "httpcore", "httpcore2")
        for name in ("TimeoutException", "NetworkError", "RemoteProtocolError", "ProxyError")
    ),
    *(("aiohttp", name) for name in ("ClientConnectionError", "ClientPayloadError")),
    *(("requests", name) for name in ("ConnectionError", "Timeout", "ChunkedEncodingError", "RetryError")),
    *(("urllib3", name) for name in ("TimeoutError", "ProtocolError", "MaxRetryError")),
    *(("botocore", name) for name in ("ConnectionError", "HTTPClientError")),
    ("http", "IncompleteRead"),
    ("socket", "gaierror"),
    ("builtins", "ConnectionError"),
    ("builtins", "TimeoutError"),
}
_STATUS_ERRORS = {
    ("httpx", "HTTPStatusError"),
    ("httpx2", "HTTPStatusError"),
    ("requests", "HTTPError"),
    ("urllib", "HTTPError"),
    ("aiohttp", "ClientResponseError"),
}
_NO_CREDENTIALS = re.compile(r"Could not resolve authentication method|Missing credentials|api_key client option must")


class Fault(Exception):
    """One failed try. `wait` is the server's own figure; `throttled` means that it wants fewer requests."""

    def __init__(
        self, kind: Kind, message: str, *, status: int | None = None, wait: float | None = None, retry: bool = True
    ) -> None:
        text = " ".join(redact(message[: 20 * LONGEST_MESSAGE]).split())
        super().__init__(text if len(text) <= LONGEST_MESSAGE else text[:LONGEST_MESSAGE] + "...")
        self.kind = kind
        self.status = status
        self.wait = wait
        self.retry = retry and kind == "provider"
        self.throttled = status in (429, 529)


def model_fault(status: int, headers: Mapping[str, str], body: Any) -> Fault:
    """The fault in a model API's error reply. With a status of 200, the error came inside the reply."""
    error = _error_in(body)
    details = error.get("details")
    named = [details.get("error_code") if isinstance(details, dict) else None, error.get("code"), error.get("type")]
    codes = [str(code) for code in named if code]
    said = str(error.get("message") or error.get("detail") or "")
    heading = " ".join([f"HTTP {status}" if status >= 300 else "Error in the reply", *codes[:1]])
    message = f"{heading}: {said}" if said else heading
    if status < 300:
        known = (int(code) if re.fullmatch(r"[45]\d\d", code) else _STATUSES.get(code) for code in codes)
        status = next(filter(None, known), 500)
    wait = retry_after(headers)
    told = headers.get("x-should-retry")
    kind: Kind
    if _FATAL_CODE.search(" ".join(codes)) or ("insufficient_quota" in codes and wait is None):
        kind = "fatal"
    elif told == "true" or status in (408, 409, 429) or status >= 500:
        kind = "provider"
    elif status in (401, 402, 403, 404, 405, 407) or _FATAL_MESSAGE.search(said):
        kind = "fatal"
    else:
        kind = "request"
    return Fault(kind, message, status=status, wait=wait, retry=told != "false")


def service_kind(status: int) -> Kind:
    """Whose fault a status from the user's own service is. Its 500 is a crash; its gateway's 502 is not."""
    if status in (401, 402, 403, 407):
        return "fatal"
    return "provider" if status in (408, 429, 502, 503, 504, 529) else "request"


def connection_fault(error: BaseException) -> Fault:
    """The fault in an exception from the network, named by its first cause that says anything."""
    if _kinds(error) & {(package, "APIConnectionError") for package in _SDKS} and error.__cause__:
        error = error.__cause__
    return Fault("provider", f"{type(error).__name__}: {error}" if str(error) else type(error).__name__)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks for, by `retry-after-ms`, or by `retry-after` as seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    if "retry-after" not in headers:
        return None
    import email.utils

    date = email.utils.parsedate_tz(headers["retry-after"])
    try:
        return max(email.utils.mktime_tz(date) - time.time(), 0.0) if date else None
    except (ValueError, OverflowError):
        return None


def _error_in(body: Any) -> dict[str, Any]:
    if isinstance(body, bytes):
        try:
            body = msgspec.json.decode(body)
        except ValueError:
            body = body.decode("utf-8", "replace")
    if isinstance(body, dict):
        body = body.get("error") or body
    return body if isinstance(body, dict) else {"message": body}


def classify_exception(error: BaseException) -> Literal["provider", "fatal"] | None:
    """What an exception from a user's function says about the provider. None means the function's own crash."""
    seen = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        kind = _kind_of(link)
        if kind is not None:
            return None if kind == "request" else kind
        link = link.__cause__
    return None


def _kinds(error: BaseException) -> set[tuple[str, str]]:
    """An exception's classes by package and name, so that no library has to be imported to recognise it."""
    return {(str(kind.__module__).partition(".")[0], kind.__name__) for kind in type(error).__mro__}


def _kind_of(error: BaseException) -> Kind | None:
    if isinstance(error, BaseExceptionGroup):
        members = {classify_exception(member) for member in error.exceptions}
        return "request" if None in members else "fatal" if "fatal" in members else "provider"
    kinds = _kinds(error)
    if kinds & _NETWORK:
        # Alone, a broken pipe is a child process that died.
        return None if isinstance(error, BrokenPipeError) else "provider"
    if kinds & _STATUS_ERRORS:
        return _status_kind(error)
    if ("urllib", "URLError") in kinds:
        reason = getattr(error, "reason", None)
        return "provider" if isinstance(reason, OSError) and reason.filename is None else None
    packages = {package for package, name in kinds if name == "APIError"}
    if packages & _SDKS:
        headers = getattr(getattr(error, "response", None), "headers", {})
        return model_fault(getattr(error, "status_code", None) or 200, headers, getattr(error, "body", None)).kind
    if ("anthropic", "CredentialsError") in kinds:
        return "fatal"
    if (isinstance(error, TypeError) or ("openai", "OpenAIError") in kinds) and _NO_CREDENTIALS.search(str(error)):
        return "fatal"
    return None


def _status_kind(error: BaseException) -> Kind | None:
    """For `raise_for_status` and its like, which each library spells its own way."""
    response = getattr(error, "response", None)
    source: Any = error if response is None else response
    status = getattr(source, "status_code", None) or getattr(source, "status", None)
    if not isinstance(status, int):
        return None
    try:
        url = str(source.request_info.url if hasattr(source, "request_info") else source.url)
    except (AttributeError, RuntimeError):
        url = ""
    if MODEL_ROUTE.search(url):
        return model_fault(status, source.headers or {}, getattr(source, "_content", None) or None).kind
    # One of a function's tools may refuse one case's request, which need not stop the run.
    return "request" if status in (402, 403) else service_kind(status)

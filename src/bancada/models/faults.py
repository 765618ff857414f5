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

MODEL_ROUTE = re.compile(
    r"(?:/(?:v1/messages|chat/completions|responses|embeddings|v2/chat|api/(?:chat|generate|embed))"
    r"|:(?:stream)?(?:generateContent|rawPredict)|/model/[^?]+/(?:converse|invoke)[\w-]*)/?(?:\?|$)",
    re.I,
)
LONGEST_MESSAGE = 500

_FATAL_CODE = re.compile(
    r"spend_limit_reached|billing_|model_not_found|invalid_api_key|organization_on_hold|API_KEY_INVALID"
    r"|data_residency_mismatch"
)
# A 400 for spent credit, a bad key or an unknown model often says so only in its message.
_FATAL_MESSAGE = re.compile(
    r"credit balance is too low|(?:reached|exceeded) [^.]*(?:usage|spend(?:ing)?) limit|(?:usage|spend) limit [^.]*"
    r"(?:reached|exceeded)|invalid model|not a valid model|unknown model|model \S+ (?:does not exist|not found)"
    r"|model identifier is invalid|API key (?:not valid|expired)|pass a valid API key|incorrect API key",
    re.I,
)
# A filter in front of the model turned this one prompt away: Azure's with a 400, OpenRouter's with a 403.
_FILTER_CODE = re.compile(r"content_filter|content_policy_violation|ResponsibleAIPolicyViolation|bio_policy")
_FILTER_MESSAGE = re.compile(r"(?:input|prompt) was flagged", re.I)
# A 429 for one request that is larger than the whole allowance of a minute. No wait helps.
_TOO_LARGE = re.compile(r"Request too large", re.I)
# An error that arrives after a 200, as in a stream, has a type or a code in place of a status.
_STATUSES = (
    (400, re.compile(r"invalid_.+|.*image.*|context_length_exceeded|.+_policy_violation|validationException", re.I)),
    (401, re.compile(r"authentication_error")),
    (403, re.compile(r"permission_error")),
    (404, re.compile(r"not_found_error")),
    (429, re.compile(r"rate_limit_error|rate_limit_exceeded|insufficient_quota|throttlingException", re.I)),
    (529, re.compile(r"overloaded_error")),
)
# Bedrock's 424 is an error in the model, and Cohere's 498 is an invalid token.
_PASSING_STATUSES = (408, 409, 424, 429)
_FATAL_STATUSES = (401, 402, 403, 404, 405, 407, 498)
_BEDROCK_CALL = re.compile(r"Converse|InvokeModel|InvokeAgent|RetrieveAndGenerate")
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
_CREDENTIAL_ERRORS = {
    ("anthropic", "CredentialsError"),
    *(("botocore", name) for name in ("NoCredentialsError", "PartialCredentialsError", "TokenRetrievalError")),
    ("google", "DefaultCredentialsError"),
}
_NO_CREDENTIALS = re.compile(
    r"Could not resolve authentication method|Missing credentials|api_key client option must"
    r"|No API key was provided|Missing key inputs argument"
)


class Fault(Exception):
    """One failed try.

    Args:
        kind: Whose fault it is.
        message: What the server said. It is cut short, and secrets are taken out of it.
        status: The HTTP status, or the one that an error inside a reply stands for.
        wait: The seconds that the server asked for.
        retry: False if even a passing fault is not worth another try.
        filtered: A content filter turned the prompt away, which is a refusal and not an error.
    """

    def __init__(
        self,
        kind: Kind,
        message: str,
        *,
        status: int | None = None,
        wait: float | None = None,
        retry: bool = True,
        filtered: bool = False,
    ) -> None:
        text = " ".join(redact(message[: 20 * LONGEST_MESSAGE]).split())
        super().__init__(text if len(text) <= LONGEST_MESSAGE else text[:LONGEST_MESSAGE] + "...")
        self.kind = kind
        self.status = status
        self.wait = wait
        self.retry = retry and kind == "provider"
        self.filtered = filtered
        self.throttled = kind == "provider" and status in (429, 529)


def model_fault(status: int, headers: Mapping[str, str], body: Any) -> Fault:
    """The fault in a model API's error reply. With a status of 200, the error came inside the reply."""
    error = _error_in(body)
    codes = _codes(error, headers)
    said = str(error.get("message") or error.get("Message") or error.get("detail") or "")
    # OpenRouter keeps the words of the provider behind it here.
    if upstream := _mapping(error.get("metadata")).get("raw"):
        said = f"{said}: {upstream}"
    names = [code for code in codes if not code.isdecimal()]
    heading = " ".join([f"HTTP {status}" if status >= 300 else "Error in the reply", *names[:1]])
    message = f"{heading}: {said}" if said else heading
    if status < 300:
        status = next(filter(None, map(_status_of, codes)), 500)
    wait = retry_after(headers)
    if wait is None:
        wait = _retry_delay(error)
    told = headers.get("x-should-retry")
    moderated = "flagged_input" in _mapping(error.get("metadata")) or _FILTER_MESSAGE.search(said)
    if moderated or _FILTER_CODE.search(" ".join(codes)):
        return Fault("request", message, status=status, filtered=True)
    kind: Kind
    if _FATAL_CODE.search(" ".join(codes)) or ("insufficient_quota" in codes and wait is None):
        kind = "fatal"
    elif status == 429 and _TOO_LARGE.search(said):
        kind = "request"
    elif told == "true" or status in _PASSING_STATUSES or status >= 500 or "ServiceQuotaExceededException" in codes:
        kind = "provider"
    elif status in _FATAL_STATUSES or _FATAL_MESSAGE.search(said):
        kind = "fatal"
    else:
        kind = "request"
    return Fault(kind, message, status=status, wait=wait, retry=told != "false")


def reply_fault(reply: Any) -> Fault | None:
    """The fault in a reply that came with a 200: an error at its top, or inside its first choice."""
    choices = _mapping(reply).get("choices")
    choice = _mapping(choices[0]) if isinstance(choices, list) and choices else {}
    for holder in (_mapping(reply), choice):
        if holder.get("error"):
            return model_fault(200, {}, holder)
    if choice.get("finish_reason") == "error":
        return model_fault(200, {}, "the model stopped with an error")
    return None


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _details(error: dict[str, Any]) -> list[dict[str, Any]]:
    """Anthropic's details are one object, and Google's a list of them."""
    details = error.get("details")
    return [_mapping(detail) for detail in (details if isinstance(details, list) else [details])]


def _codes(error: dict[str, Any], headers: Mapping[str, str]) -> list[str]:
    """Every name that the providers have for an error, the most specific first."""
    named = [
        *(detail.get("error_code") or detail.get("reason") for detail in _details(error)),
        _mapping(error.get("metadata")).get("error_type"),
        error.get("code"),
        error.get("type"),
        error.get("status"),
        headers.get("x-amzn-errortype", "").partition(":")[0],
    ]
    return [str(code) for code in named if code]


def _status_of(code: str) -> int | None:
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    return next((status for status, names in _STATUSES if names.fullmatch(code)), None)


def _retry_delay(error: dict[str, Any]) -> float | None:
    """Google names its wait in the body, as "17s"."""
    for detail in _details(error):
        if seconds := re.fullmatch(r"(\d+(?:\.\d+)?)s", str(detail.get("retryDelay"))):
            return float(seconds[1])
    return None


def service_kind(status: int) -> Kind:
    """Whose fault a status from the user's own service is. Its 500 is a crash; its gateway's 502 is not."""
    if status in (401, 402, 403, 407):
        return "fatal"
    return "provider" if status in (408, 429, 502, 503, 504, 529) else "request"


def connection_fault(error: BaseException) -> Fault:
    """The fault in an exception from the network, named by its first cause that says anything."""
    if _classes(error) & {(package, "APIConnectionError") for package in _SDKS} and error.__cause__:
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
    if isinstance(body, list) and len(body) == 1:
        # Gemini's route for OpenAI's clients wraps its errors in a list.
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or _mapping(body.get("response")).get("error") or body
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


def _classes(error: BaseException) -> set[tuple[str, str]]:
    """An exception's classes by package and name, so that no library has to be imported to recognise it."""
    return {(str(kind.__module__).partition(".")[0], kind.__name__) for kind in type(error).__mro__}


def _kind_of(error: BaseException) -> Kind | None:
    if isinstance(error, BaseExceptionGroup):
        members = {classify_exception(member) for member in error.exceptions}
        if None in members:
            return "request"
        return "fatal" if "fatal" in members else "provider"
    classes = _classes(error)
    if classes & _NETWORK:
        # Alone, a broken pipe is a child process that died.
        return None if isinstance(error, BrokenPipeError) else "provider"
    if classes & _STATUS_ERRORS:
        return _status_kind(error)
    if ("urllib", "URLError") in classes:
        reason = getattr(error, "reason", None)
        return "provider" if isinstance(reason, OSError) and reason.filename is None else None
    if fault := _client_fault(error, classes):
        return fault.kind
    if classes & _CREDENTIAL_ERRORS:
        return "fatal"
    from_a_client = isinstance(error, TypeError | ValueError) or ("openai", "OpenAIError") in classes
    if from_a_client and _NO_CREDENTIALS.search(str(error)):
        return "fatal"
    return None


def _client_fault(error: Any, classes: set[tuple[str, str]]) -> Fault | None:
    """The fault in the error of a model provider's own client. Each keeps the status and the body in its own place."""
    headers = getattr(getattr(error, "response", None), "headers", None)
    status = getattr(error, "status_code", None)
    if classes & {(package, "APIError") for package in _SDKS}:
        # LiteLLM's errors are OpenAI's, with the provider's words only in their text.
        body = getattr(error, "body", None) or str(error)
    elif ("google", "APIError") in classes:
        status = status or getattr(error, "code", None)
        body = getattr(error, "details", None) or getattr(error, "body", None)
    elif ("cohere", "ApiError") in classes:
        headers, body = getattr(error, "headers", None), getattr(error, "body", None)
    elif ("ollama", "ResponseError") in classes:
        body = getattr(error, "error", None)
    elif ("botocore", "ClientError") in classes and _BEDROCK_CALL.match(str(getattr(error, "operation_name", ""))):
        about, said = (_mapping(_mapping(error.response).get(key)) for key in ("ResponseMetadata", "Error"))
        status, headers = about.get("HTTPStatusCode"), about.get("HTTPHeaders")
        body = {"code": said.get("Code"), "message": said.get("Message")}
    else:
        return None
    # An error in the middle of a stream has no status, or a negative one.
    return model_fault(status if isinstance(status, int) and status > 0 else 200, headers or {}, body)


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

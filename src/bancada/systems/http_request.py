"""Builds `Http`'s request for one case. The case's text is only ever one value, or a quoted piece of the URL."""

from __future__ import annotations

import binascii
import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

import msgspec
from msgspec.structs import replace

from bancada.errors import InputError
from bancada.models import trial_context
from bancada.privacy.secrets import environment_secrets, safe_url
from bancada.records.cases import Case
from bancada.systems.environment import SESSION, expand, values_in
from bancada.templates import Template
from bancada.values import as_text, to_jsonable

MODEL_HEADER = "X-Bancada-Model"
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"

_VARIABLE = re.compile(r"(\{\{.*?\}\})")
_ONLY_A_NAME = re.compile(r"\{\{\s*(\w+(?:\.\w+)*)\s*\}\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CREDENTIAL_HEADER = re.compile(r"authorization|auth(?!or)|key|token|secret|cookie|senha|password|signature", re.I)


class HttpRequest(NamedTuple):
    url: str
    headers: dict[str, str]
    body: bytes


def read_body(body: Any, headers: dict[str, str]) -> Any:
    """`Http`'s body as data. Text is read as JSON, or as `a=1&b=2` for a form."""
    media_type = _media_type(headers)
    is_form = media_type in (FORM, MULTIPART)
    if isinstance(body, str) and not re.fullmatch(r"\{\{[^{}]*\}\}", body):
        try:
            body = msgspec.json.decode(body)
        except ValueError:
            if is_form and "=" in body:
                return _form_fields(body)
            if media_type != "text/plain":
                raise InputError(
                    'Http\'s body must be JSON data, such as {"question": "{{ input }}"}. To send it as a form, '
                    f'add the header "Content-Type: {FORM}".'
                ) from None
    if is_form and body is not None and not isinstance(body, dict):
        raise InputError('Http\'s body for a form must name its fields, such as {"question": "{{ input }}"}.')
    return to_jsonable(body)


def _form_fields(text: str) -> dict[str, Any]:
    fields: dict[str, list[str]] = {}
    for name, value in parse_qsl(text, keep_blank_values=True):
        fields.setdefault(name, []).append(value)
    return {name: values if values[1:] else values[0] for name, values in fields.items()}


def _media_type(headers: dict[str, str]) -> str:
    given = next((value for name, value in headers.items() if name.lower() == "content-type"), "")
    return given.partition(";")[0].strip().lower()


class _Text:
    """One string of the body. A variable that stands alone keeps its type, so a mapping is sent as a mapping."""

    def __init__(self, source: str) -> None:
        self._secrets: dict[str, str] = {}
        alone = _ONLY_A_NAME.fullmatch(source)
        self._path = alone[1].split(".") if alone else None
        # Values from the environment go in as variables, so that they are never read as a template.
        self._template = Template(expand(source, "Http's body", wrap=self._variable), "Http's body")
        self.variables = self._template.variables - self._secrets.keys()
        self.is_the_file = self._path == ["file"]

    def _variable(self, value: str) -> str:
        name = f"_environment_{len(self._secrets)}"
        self._secrets[name] = value
        return "{{ " + name + " }}"

    def render(self, case: Case) -> Any:
        if self._path:
            value: Any = {**case.extra, "input": None if case.input == case.file else case.input}
            for key in self._path:
                value = value.get(key) if isinstance(value, dict) else None
            if value is not None:
                return to_jsonable(value)
        return self._template.render(replace(case, extra=case.extra | self._secrets) if self._secrets else case)


class RequestBuilder:
    """Holds the environment's values, so it is made afresh in each process and for each run."""

    def __init__(self, url: str, body: Any, headers: dict[str, str]) -> None:
        self._texts: list[_Text] = []
        self._body = self._compile(body)
        self._default_body = body is None
        self._media_type = _media_type(headers)
        self._uses_session = "session" in variables_in([url, body])
        self._session_headers = [name for name, value in headers.items() if SESSION.search(value)]
        pieces = _VARIABLE.split(url)
        self._url = [Template(p, "Http's url") if n % 2 else expand(p, "Http's url") for n, p in enumerate(pieces)]
        self.start = str(self._url[0]).strip()
        self.headers = _headers(headers)
        _check_address(self.start, url, whole=len(pieces) == 1)
        address = urlsplit(self.start)
        self.origin = f"{address.scheme}://{address.netloc.rpartition('@')[2]}"
        if address.username and "authorization" in map(str.lower, self.headers):
            raise InputError("Http has credentials both in its url and in an Authorization header. Keep one.")
        from_environment = values_in([url, as_text(body), *headers.values()])
        # These are taken out even of an output, should the server echo them.
        self.credentials = {unquote(address.password or ""), *(from_environment & {*environment_secrets()})}
        for name, value in self.headers.items():
            if _CREDENTIAL_HEADER.search(name):
                self.credentials |= {value, value.rpartition(" ")[2]}
        # A short one may well be a word of the answer.
        short = {value for value in self.credentials if len(value) < 8}
        self.credentials -= short
        query = urlsplit("".join(piece for piece in self._url if isinstance(piece, str))).query
        given = [value for name, value in self.headers.items() if name in headers]
        self.secrets = {*self.credentials, *short, *from_environment, *given, *(value for _, value in parse_qsl(query))}

    def _compile(self, body: Any) -> Any:
        if isinstance(body, dict):
            return {key: self._compile(item) for key, item in body.items()}
        if isinstance(body, list):
            return [self._compile(item) for item in body]
        if isinstance(body, str):
            self._texts.append(_Text(body))
            return self._texts[-1]
        return body

    @property
    def sends_file(self) -> bool:
        return self._default_body or any("file" in text.variables for text in self._texts)

    def check(self, case: Case) -> None:
        """Raise `InputError` if the case does not fit the url or the body. Its file is not read."""
        case = self._with_session(case)
        self._filled_url(case)
        if not self._default_body:
            self._filled_body(case, b"")

    def request(self, case: Case) -> HttpRequest:
        """The request for this case, in the running trial. It blocks while it reads the case's file."""
        case = self._with_session(case)
        headers = dict(self.headers)
        for name in self._session_headers:
            headers[name] = SESSION.sub(trial_context.session(), headers[name])
        content = case.file.read_bytes() if case.file and self.sends_file else b""
        data = self._filled_body(case, content)
        if self._media_type == FORM:
            body = urlencode(_form_pairs(data)).encode()
        elif self._media_type == MULTIPART:
            boundary = os.urandom(16).hex()
            headers = {name: value for name, value in headers.items() if name.lower() != "content-type"}
            headers["Content-Type"] = f"{MULTIPART}; boundary={boundary}"
            body = self._multipart(data, case.file, content, boundary)
        elif self._media_type == "text/plain" and isinstance(data, str):
            body = data.encode()
        else:
            body = msgspec.json.encode(data)
        return HttpRequest(self._filled_url(case), headers, body)

    def _with_session(self, case: Case) -> Case:
        if self._uses_session and case.extra.get("session") is None:
            return replace(case, extra=case.extra | {"session": trial_context.session()})
        return case

    def _filled_url(self, case: Case) -> str:
        pieces = [piece if isinstance(piece, str) else quote(piece.render(case), safe="") for piece in self._url]
        if {".", ".."} & {*pieces[1::2]}:
            raise InputError(f"Http's url: case {case.id} would put dots in it, which lead to another path.")
        return "".join(pieces).strip()

    def _filled_body(self, case: Case, content: bytes) -> Any:
        file = {}
        if case.file and self.sends_file:
            file["file"] = binascii.b2a_base64(content, newline=False).decode()
        if self._default_body:
            return {"input": None if case.input == case.file else to_jsonable(case.input), **file}
        filled = replace(case, extra=case.extra | file) if file else case
        return msgspec.to_builtins(self._body, enc_hook=lambda text: text.render(filled))

    def _multipart(self, data: dict[str, Any], file: Path | None, content: bytes, boundary: str) -> bytes:
        """A field that is only `{{ file }}` is an upload. The file's name is not sent: it may give the label away."""
        import mimetypes

        uploads = {"file"}
        if not self._default_body:
            uploads = {name for name, text in self._body.items() if isinstance(text, _Text) and text.is_the_file}
        parts = []
        for name, text in _form_pairs(data):
            heading = f'--{boundary}\r\nContent-Disposition: form-data; name="{quote(name, safe="[] ")}"'
            value = text.encode()
            if file and name in uploads:
                filename = f"document{quote(file.suffix.lower())}"
                media_type = mimetypes.guess_type(filename)[0] or "application/octet-stream"
                heading += f'; filename="{filename}"\r\nContent-Type: {media_type}'
                value = content
            parts += [heading.encode(), b"\r\n\r\n", value, b"\r\n"]
        return b"".join([*parts, f"--{boundary}--\r\n".encode()])


def _form_pairs(data: dict[str, Any]) -> list[tuple[str, str]]:
    """A list of plain values repeats its field's name. Anything else that is not text goes as JSON."""
    pairs = []
    for name, value in data.items():
        repeated = isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)
        pairs += [(name, as_text(item)) for item in (value if repeated else [value]) if item is not None]
    return pairs


def variables_in(value: Any) -> frozenset[str]:
    """The extra columns that a URL or a body names."""
    if isinstance(value, str):
        return Template(value, "Http's url or body").variables - {"file"}
    if isinstance(value, dict):
        value = list(value.values())
    return frozenset().union(*map(variables_in, value)) if isinstance(value, list) else frozenset()


def _headers(given: dict[str, str]) -> dict[str, str]:
    headers = {"Content-Type": "application/json"}
    if model := os.environ.get("BANCADA_MODEL"):
        headers[MODEL_HEADER] = model
    headers = {name: value for name, value in headers.items() if name.lower() not in map(str.lower, given)}
    for name, source in given.items():
        if "{{" in SESSION.sub("", source):
            raise InputError(f'Http\'s header "{name}" cannot take text from a case. Put it in the body or the url.')
        headers[name] = expand(source, f'Http\'s header "{name}"').strip()
        if not _HEADER_NAME.fullmatch(name) or not headers[name].isprintable():
            raise InputError(f'Http\'s header "{name}" has a line break or a character that a header cannot hold.')
    return headers


def _check_address(start: str, source: str, *, whole: bool) -> None:
    try:
        address = urlsplit(start)
        valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f'Http\'s url "{safe_url(source)}" is not an address such as http://localhost:8000/classify.')
    if not whole and not address.path and "?" not in start:
        raise InputError("Http's url can take text from a case only after the host, in its path or query.")

"""Builds `Http`'s request for one case. The case's text is only ever a JSON value or a quoted piece of the URL."""

from __future__ import annotations

import binascii
import os
import re
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import msgspec
from msgspec.structs import replace

from bancada.errors import InputError
from bancada.privacy.secrets import environment_secrets, safe_url
from bancada.records.cases import Case
from bancada.systems.environment import expand, values_in
from bancada.templates import Template
from bancada.values import as_text, to_jsonable

MODEL_HEADER = "X-Bancada-Model"

_VARIABLE = re.compile(r"(\{\{.*?\}\})")
_ONLY_A_NAME = re.compile(r"\{\{\s*(\w+(?:\.\w+)*)\s*\}\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CREDENTIAL_HEADER = re.compile(r"authorization|auth(?!or)|key|token|secret|cookie|senha|password|signature", re.I)


class _Text:
    """One string of the body. A variable that stands alone keeps its type, so a mapping is sent as a mapping."""

    def __init__(self, source: str) -> None:
        self._secrets: dict[str, str] = {}
        alone = _ONLY_A_NAME.fullmatch(source)
        self._path = alone[1].split(".") if alone else None
        # Values from the environment go in as variables, so that they are never read as a template.
        self._template = Template(expand(source, "Http's body", wrap=self._variable), "Http's body")
        self.variables = self._template.variables - self._secrets.keys()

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

    def url(self, case: Case) -> str:
        pieces = [piece if isinstance(piece, str) else quote(piece.render(case), safe="") for piece in self._url]
        if {".", ".."} & {*pieces[1::2]}:
            raise InputError(f"Http's url: case {case.id} would put dots in it, which lead to another path.")
        return "".join(pieces).strip()

    def body(self, case: Case, *, read_file: bool = True) -> bytes:
        file = {}
        if case.file and self.sends_file:
            file["file"] = binascii.b2a_base64(case.file.read_bytes() if read_file else b"", newline=False).decode()
        if self._default_body:
            return msgspec.json.encode({"input": None if case.input == case.file else to_jsonable(case.input), **file})
        filled = replace(case, extra=case.extra | file) if file else case
        return msgspec.json.encode(self._body, enc_hook=lambda text: text.render(filled))


def variables_in(value: Any) -> frozenset[str]:
    """The extra columns that a URL or a body names."""
    if isinstance(value, str):
        return Template(value, "Http's url or body").variables - {"file"}
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return frozenset().union(*map(variables_in, items))


def _headers(given: dict[str, str]) -> dict[str, str]:
    headers = {"Content-Type": "application/json"}
    if model := os.environ.get("BANCADA_MODEL"):
        headers[MODEL_HEADER] = model
    headers = {name: value for name, value in headers.items() if name.lower() not in map(str.lower, given)}
    for name, source in given.items():
        if "{{" in source:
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

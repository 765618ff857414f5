"""promptfoo's HTTP provider as an `Http`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from bancada.config.promptfoo.findings import Unsupported, mapping_in, refuse_others
from bancada.config.promptfoo.nunjucks import Nunjucks, with_references
from bancada.config.promptfoo.prompts import ConfigPrompt
from bancada.config.promptfoo.provider import Context, Inputs, Provider, is_json_data
from bancada.config.promptfoo.source import Call, Joined, Name, slug
from bancada.messages import say
from bancada.values import as_text

_SETTINGS = {"url", "method", "headers", "body", "queryParams", "auth", "transformResponse", "responseParser"}
_PROMPT = re.compile(r"\{\{\s*prompt\s*\}\}")
_ALONE = re.compile(r"\{\{ (?P<path>input[\w.]*)(?P<dumped> \| dump)? \}\}")
_STEP = re.compile(r"""\??\.([A-Za-z_$][\w$]*)|(?:\?\.)?\[(?:([0-9]+)|["']([\w -]+)["'])\]""")
_OUTPUT = re.compile(rf"(?:\(json(?:, *\w+)*\) *=> *)?json(?P<steps>(?:{_STEP.pattern})+)")


class HttpProvider(Provider):
    def __init__(self, entry: dict[str, Any], place: str, context: Context) -> None:
        super().__init__(entry, place, context)
        config = mapping_in(entry, "config")
        refuse_others(config, _SETTINGS | {"maxRetries"})
        if as_text(config.get("method") or "GET").upper() != "POST":
            raise Unsupported(say("promptfoo.only_post"))
        self.title = self.title or "http"
        headers, query = dict(mapping_in(config, "headers")), dict(mapping_in(config, "queryParams"))
        _add_auth(mapping_in(config, "auth"), headers, query)
        self._headers = {name: self.without_key(name, as_text(value)) for name, value in headers.items()}
        self._headers = {name: with_references(value) for name, value in self._headers.items()}
        self._url = self._address(as_text(config.get("url") or self.id), query)
        self._body = self._without_keys("body", self._read_body(context.files.inlined(config.get("body"))))
        self._output = _output_path(config.get("transformResponse") or config.get("responseParser"))
        context.keys.refuse([self._url.source, self._headers, self._body])
        self._leaves: dict[ConfigPrompt, list[Nunjucks]] = {}

    def _address(self, url: str, query: dict[str, Any]) -> Nunjucks:
        start, _, written = url.partition("?")
        pairs = [pair.partition("=") for pair in written.split("&") if pair]
        pairs += [(quote(name, safe=""), "=", _quoted(as_text(value))) for name, value in query.items()]
        fields = [name + sign + self.without_key(unquote(name), value) for name, sign, value in pairs]
        if "@" in urlsplit(start.replace("[", "").replace("]", "")).netloc and "{{" not in start.partition("@")[0]:
            raise Unsupported(say("promptfoo.holds_a_key"))
        address = Nunjucks(start + "?" * bool(fields) + "&".join(fields), environment=True)
        template = address.template(None)
        has_host = re.match(r"https?://[^/{]+(?:/|\?|$)|(?:https?://)?[^/{]*\$\{", template)
        if not has_host or "prompt" in address.variables or "{%" in template:
            raise Unsupported(say("promptfoo.wrong_shape", name="url"))
        return address

    def _read_body(self, body: Any) -> Any:
        kind = next((value.lower() for name, value in self._headers.items() if name.lower() == "content-type"), "")
        if isinstance(body, str) and "json" in kind and is_json_data(body):
            body = json.loads(body)
        is_json = isinstance(body, dict | list) and ("json" in kind or not kind)
        if not body or not (is_json or (isinstance(body, str) and kind.startswith("text/plain"))):
            raise Unsupported(say("promptfoo.body"))
        return body

    def _without_keys(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._without_keys(key, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._without_keys(name, item) for item in value]
        return self.without_key(name, value)

    def templates(self, prompt: ConfigPrompt) -> list[Nunjucks]:
        refuse_others(prompt.config, set())
        leaves: list[Nunjucks] = []
        chats: list[Nunjucks] = []

        def add(text: str) -> None:
            if prompt.content.is_chat and _PROMPT.fullmatch(text) and not isinstance(self._body, str):
                chats.extend(prompt.content.texts)
                return
            if prompt.content.is_chat and _PROMPT.search(text):
                raise Unsupported(say("promptfoo.chat_as_text"))
            if any("prompt" in part.variables for part in _around_prompt(text)):
                raise Unsupported(say("promptfoo.template", text=text[:60]))
            leaves.append(_whole(text, prompt))

        _each_text(self._body, add)
        self._leaves[prompt] = leaves
        templates = [*leaves, *chats, self._url]
        if not any(template.variables for template in templates):
            raise Unsupported(say("promptfoo.no_variable"))
        return templates

    def check(self, prompt: ConfigPrompt, texts: list[str]) -> None:
        if isinstance(self._body, str):
            return
        for template, text in zip(self._leaves[prompt], texts, strict=False):
            alone = _ALONE.fullmatch(template.template(None))
            if is_json_data(text) != bool(alone and alone["dumped"]):
                raise Unsupported(say("promptfoo.read_as_data"))

    def system(self, prompt: ConfigPrompt, template: Name, inputs: Inputs) -> Call:
        def written(text: str) -> Any:
            if prompt.content.is_chat and _PROMPT.fullmatch(text):
                return template
            whole = _whole(text, prompt)
            # In `Http`, a variable that stands alone keeps its type. In promptfoo, only one that is dumped does.
            if alone := _ALONE.fullmatch(whole.template(inputs.name)):
                if alone["dumped"] and not isinstance(self._body, str):
                    return f"{{{{ {alone['path']} }}}}"
                if any(whole.render(values).prints_a_number for values in inputs.values):
                    return f"{{{{ {alone['path']} | string }}}}"
            values: list[Any] = []
            for part in _around_prompt(text):
                values += [part.template(inputs.name), template]
            values = [value for value in values[:-1] if value != ""]
            return Joined("+", values) if values else ""

        keywords = {"headers": self._headers or None, "body": _each_text(self._body, written), "output": self._output}
        return Call("Http", [self._url.template(inputs.name)], keywords)


def _around_prompt(text: str) -> list[Nunjucks]:
    return [Nunjucks(part, environment=True) for part in _PROMPT.split(text)]


def _whole(text: str, prompt: ConfigPrompt) -> Nunjucks:
    return Nunjucks(prompt.content.texts[0].source.join(_PROMPT.split(text)), environment=True)


def _each_text(body: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(body, dict):
        return {key: _each_text(item, change) for key, item in body.items()}
    if isinstance(body, list):
        return [_each_text(item, change) for item in body]
    return change(body) if isinstance(body, str) else body


def _quoted(value: str) -> str:
    """`Http` quotes what a variable puts in a URL, so only the text around the variables is quoted here."""
    pieces = re.split(r"(\{\{.*?\}\})", value)
    pieces[::2] = [quote(piece, safe="") for piece in pieces[::2]]
    return "".join(pieces)


def _add_auth(auth: dict[str, Any], headers: dict[str, Any], query: dict[str, Any]) -> None:
    if auth.get("type") == "bearer":
        headers["Authorization"] = f"Bearer {auth.get('token')}"
    elif auth.get("type") == "api_key" and re.search(r"(?i)key$|token$|auth", str(auth.get("keyName"))):
        (query if auth.get("placement") == "query" else headers)[str(auth["keyName"])] = auth.get("value")
    elif auth:
        raise Unsupported(say("promptfoo.no_such_setting", names=[f'"auth: {slug(str(auth.get("type")))}"']))


def _output_path(transform: Any) -> str | None:
    """JavaScript that only follows a path, such as `json.choices[0].text`, as that path."""
    if not transform:
        return None
    found = _OUTPUT.fullmatch(as_text(transform).strip())
    steps = ["".join(groups) for groups in _STEP.findall(found["steps"])] if found else []
    if not steps or steps[-1] == "length":
        raise Unsupported(say("promptfoo.transform_response"))
    return ".".join(steps)

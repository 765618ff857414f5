"""promptfoo's OpenAI, Anthropic and Ollama providers as a `Prompt`, with the parameters that promptfoo would send."""

from __future__ import annotations

import re
from typing import Any

from bancada.config.promptfoo.findings import Unsupported, mapping_in, refuse_others
from bancada.config.promptfoo.keys import variable_name
from bancada.config.promptfoo.nunjucks import ENVIRONMENT, MARK, Nunjucks
from bancada.config.promptfoo.prompts import ConfigPrompt
from bancada.config.promptfoo.provider import Context, Inputs, Provider, is_json_data
from bancada.config.promptfoo.source import Call, Environment, Joined, Name, slug
from bancada.errors import InputError
from bancada.messages import say
from bancada.systems import prompt_options
from bancada.values import as_text

FAMILIES = ("openai", "anthropic", "ollama")
DEFAULT_CAP = 1024
# A `Prompt` always has a cap. This one stands in where promptfoo sends none.
HIGH_CAP = 16_384

_ROUTES = {"openai": ("chat", "responses"), "anthropic": ("messages",), "ollama": ("chat", "completion")}
_OTHER_ROUTE = re.compile(
    r"(?:completion|embeddings?|moderation|realtime|transcription|tts|speech|agents|chatkit|assistant|image|video"
    r"|codex(?:-sdk|-app-server|-desktop)?|claude-agent-sdk|claude-code)(?::|$)"
)
_NOT_FOR_CHAT = re.compile(r"gpt-3\.5-turbo-instruct|davinci|babbage|tts-|gpt-.*(?:realtime|audio|tts)")
_ONLY_RESPONSES = re.compile(r"(?:gpt-5[\d.]*|o\d)(?:-mini)?-(?:pro|codex|deep-research)|codex-mini")
_OPENAI_REASONING = re.compile(r"(?:^|/|ft:)(?:o[134]|gpt-5)")
_CLAUDE_WITHOUT_SAMPLING = re.compile(r"claude-(?:(?:fable|mythos|opus|sonnet)-5|opus-4-[78])(?![0-9])")
_CLAUDE_THAT_THINKS = re.compile(r"claude-(?:fable|mythos|opus)-5(?![0-9])")
_ROLE_LINE = re.compile(r"^\s*(?:system|user|assistant|thinking):", re.M)

_ACCESS = {"apiKey", "apiKeyEnvar", "apiKeyRequired", "apiBaseUrl", "apiHost", "maxRetries", "showThinking"}
# These go into the request under their own names.
_PARAMS = {
    "openai": {"temperature", "top_p", "seed", "stop", "presence_penalty", "frequency_penalty", "service_tier", "user"},
    "openai-responses": {"temperature", "top_p", "instructions", "reasoning", "user"},
    "anthropic": {"temperature", "top_p", "top_k", "stop_sequences", "thinking", "service_tier", "metadata"},
    "ollama": {"temperature", "top_p", "seed", "stop", "presence_penalty", "frequency_penalty"},
}
_OTHERS = {
    "openai": {"max_tokens", "max_completion_tokens", "reasoning_effort", "verbosity", "response_format"}
    | {"passthrough", "omitDefaults"},
    "openai-responses": {"max_output_tokens", "reasoning_effort", "passthrough", "omitDefaults"},
    "anthropic": {"max_tokens", "effort", "extra_body"},
    "ollama": {"num_predict"},
}
ADDRESS_VARIABLES = {
    "openai": ("OPENAI_API_BASE_URL", "OPENAI_BASE_URL"),
    "anthropic": ("ANTHROPIC_BASE_URL",),
    "ollama": ("OLLAMA_BASE_URL",),
}


class ModelProvider(Provider):
    def __init__(self, entry: dict[str, Any], place: str, context: Context) -> None:
        super().__init__(entry, place, context)
        self.family, _, rest = self.id.partition(":")
        route, _, name = rest.partition(":")
        if route not in _ROUTES[self.family]:
            route, name = "", rest
        self.config = dict(mapping_in(entry, "config"))
        self.name = name or str(self.config.get("model") or "")
        self.config.pop("model", None)
        is_other = _OTHER_ROUTE.match(self.name) or (self.family == "openai" and _NOT_FOR_CHAT.match(self.name))
        if is_other or not self.name or MARK.search(self.name):
            raise Unsupported(say("promptfoo.no_such_provider", name=self.id[:80]))
        self.prefix = self.family
        if self.family == "openai" and (route == "responses" or (not route and _ONLY_RESPONSES.match(self.name))):
            self.prefix = "openai-responses"
        self._takes_chats = self.family != "ollama" or route == "chat"
        self.model = f"{self.prefix}/{self.name}"
        self.title = self.title or slug(self.name) or self.family
        self.base_url = self._address()
        self.key_variable = self._key_variable()
        self._settings(self.config)

    def _address(self) -> Any:
        env = self.context.env | mapping_in(self.entry, "env")
        given = [self.config.get("apiBaseUrl"), *(env.get(name) for name in ADDRESS_VARIABLES[self.family])]
        if self.family == "openai" and self.config.get("apiHost"):
            given.insert(0, f"https://{self.config['apiHost']}/v1")
        address = as_text(next(filter(None, given), ""))
        self.context.keys.refuse(address)
        named = ENVIRONMENT.match(address)
        rest = address[named.end() :] if named else address
        if MARK.search(rest):
            raise Unsupported(say("promptfoo.template", text=address[:60]))
        if named is None:
            return address or None
        start: Any = Environment(named["name"])
        if named["default"] is not None:
            start = Call("os.environ.get", [named["name"], named["default"]])
        return Joined("+", [start, rest]) if rest else start

    def _key_variable(self) -> str | None:
        """The variable for a key that is not the provider's usual one, which must not go to this server."""
        usual = f"{self.family.upper()}_API_KEY"
        key = self.config.get("apiKey") or mapping_in(self.entry, "env").get(usual)
        variable = self.config.get("apiKeyEnvar") or usual
        if key and (named := ENVIRONMENT.fullmatch(as_text(key))):
            variable = named["name"]
        elif key:
            self.context.keys.add(key)
            if self.base_url and self.family != "ollama":
                variable = variable_name(self.title, "API_KEY")
            self.context.findings.notes.add(self.place, say("promptfoo.set_key", name="apiKey", variable=variable))
        if variable == usual:
            return None
        if self.family == "ollama" or not re.fullmatch(r"[A-Z_][A-Z0-9_]*", as_text(variable)):
            raise Unsupported(say("promptfoo.no_such_setting", names=['"apiKeyEnvar"']))
        return as_text(variable)

    def _settings(self, config: dict[str, Any]) -> dict[str, Any]:
        """`Prompt`'s keywords for these settings."""
        refuse_others(config, _ACCESS | _PARAMS[self.prefix] | _OTHERS[self.prefix])
        params = {key: value for key, value in config.items() if key in _PARAMS[self.prefix] and value is not None}
        schema = None
        if self.family == "anthropic":
            cap = self._for_anthropic(config, params)
        elif self.family == "ollama":
            cap = None if config.get("num_predict") in (-1, -2) else config.get("num_predict")
        else:
            cap = self._for_openai(config, params)
            schema = self._schema(config, params)
        self.context.keys.refuse([params, schema])
        if mark := re.search(r"\{\{|\{%", as_text([params, schema])):
            raise Unsupported(say("promptfoo.template", text=mark.string[mark.start() :][:60]))
        try:
            prompt_options.params(params)
            prompt_options.schema(schema, self.context.folder)
            cap = prompt_options.max_tokens(HIGH_CAP if cap is None else cap)
        except InputError as error:
            raise Unsupported(str(error).rstrip(".")) from None
        return {"schema": schema, "max_tokens": None if cap == DEFAULT_CAP else cap, "params": params or None}

    def _for_openai(self, config: dict[str, Any], params: dict[str, Any]) -> Any:
        """Complete `params`, and give the cap."""
        reasons = _OPENAI_REASONING.search(self.name) is not None
        defaults = not reasons and not config.get("omitDefaults")
        if reasons:
            params.pop("temperature", None)
        elif defaults:
            params.setdefault("temperature", 0)
        effort = config.get("reasoning_effort") if reasons or "gpt-oss" in self.name else None
        if self.prefix == "openai-responses":
            cap = config.get("max_output_tokens")
            params |= {"reasoning": {"effort": effort} | mapping_in(params, "reasoning")} if effort else {}
        else:
            cap = config.get("max_completion_tokens" if reasons else "max_tokens")
            params |= {"reasoning_effort": effort} if effort else {}
            params |= {"verbosity": config["verbosity"]} if config.get("verbosity") and "gpt-5" in self.name else {}
        params |= mapping_in(config, "passthrough")
        return DEFAULT_CAP if cap is None and defaults else cap

    def _schema(self, config: dict[str, Any], params: dict[str, Any]) -> Any:
        """With a schema, both tools give graders the parsed reply. The format itself is sent as it was written."""
        if not config.get("response_format"):
            return None
        # A schema's file may be named inside the format's own file.
        given = self.context.files.inlined(self.context.files.inlined(config["response_format"]))
        params["response_format"] = mapping_in({"response_format": given}, "response_format")
        return mapping_in(given, "json_schema").get("schema") if given.get("type") == "json_schema" else None

    def _for_anthropic(self, config: dict[str, Any], params: dict[str, Any]) -> Any:
        """Complete `params`, and give the cap."""
        thinks = mapping_in(config, "thinking").get("type") in ("enabled", "adaptive")
        if _CLAUDE_WITHOUT_SAMPLING.search(self.name):
            dropped = ["temperature", "top_p", "top_k"]
            if mapping_in(config, "thinking").get("type") == "enabled":
                params["thinking"] = {"type": "adaptive"}
        elif thinks:
            dropped = ["temperature", "top_k"]
        else:
            dropped = ["temperature"] if "top_p" in params else []
        params.setdefault("temperature", 0)
        for name in dropped:
            params.pop(name, None)
        params |= {"output_config": {"effort": config["effort"]}} if config.get("effort") else {}
        params |= mapping_in(config, "extra_body")
        thinks = thinks or _CLAUDE_THAT_THINKS.search(self.name) is not None
        if thinks and config.get("showThinking") is not False:
            self.context.findings.notes.add(self.place, say("promptfoo.thinking"))
        return config.get("max_tokens") or DEFAULT_CAP * (2 if thinks else 1)

    def templates(self, prompt: ConfigPrompt) -> list[Nunjucks]:
        self._settings(self.config | prompt.config)
        refuse_others(prompt.config, _PARAMS[self.prefix] | _OTHERS[self.prefix])
        if prompt.content.is_chat and not self._takes_chats:
            raise Unsupported(say("promptfoo.chat_as_text"))
        if not any(text.variables for text in prompt.content.texts):
            raise Unsupported(say("promptfoo.no_variable"))
        return prompt.content.texts

    def check(self, prompt: ConfigPrompt, texts: list[str]) -> None:
        if prompt.content.is_chat or not self._takes_chats:
            return
        [text] = texts
        has_role_lines = self.family == "anthropic" and _ROLE_LINE.search(text)
        if has_role_lines or is_json_data(text) or text.lstrip().startswith("- role:"):
            raise Unsupported(say("promptfoo.read_as_data"))
        if self.family == "anthropic" and any(not line or line != line.strip() for line in text.split("\n")):
            self.context.findings.notes.add(self.place, say("promptfoo.blank_lines"))

    def system(self, prompt: ConfigPrompt, template: Name, inputs: Inputs) -> Call:
        settings = self._settings(self.config | prompt.config)
        if settings["max_tokens"] == HIGH_CAP and str(HIGH_CAP) not in as_text(self.config | prompt.config):
            self.context.findings.notes.add(self.place, say("promptfoo.high_cap", cap=HIGH_CAP))
        if settings["schema"] and self.base_url:
            self.context.findings.notes.add(self.place, say("promptfoo.schema_in_prompt"))
        access = {"base_url": self.base_url, "key_variable": self.key_variable}
        return Call("Prompt", [self.model], {"template": template, **access, **settings})

    def judge_keywords(self) -> dict[str, Any]:
        """`judge`'s keywords beside `model`. It is empty unless the config has settings for this judge."""
        if self.key_variable or self.config.get("response_format"):
            raise Unsupported(say("promptfoo.judge_settings"))
        settings = self._settings(self.config) if self.config.keys() - _ACCESS else {}
        return {key: value for key, value in (settings | {"base_url": self.base_url}).items() if value is not None}

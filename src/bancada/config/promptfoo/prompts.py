"""A config's prompts: inline or in files, as texts or as chats."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bancada.config.promptfoo.findings import Findings, Unsupported, as_list, mapping_in, refuse_others
from bancada.config.promptfoo.keys import Keys
from bancada.config.promptfoo.nunjucks import Nunjucks
from bancada.config.promptfoo.reading import DATA_SUFFIXES, FILE, Files, data_in, read_text
from bancada.errors import InputError
from bancada.files import display_path
from bancada.messages import say
from bancada.systems.prompt_options import ROLES

_WHOLE_TEXT = (".md", ".j2")
_NAMES_A_FILE = re.compile(
    r"\S+\.(?:txt|md|j2|jsonl?|ya?ml|csv|sh|(?:[cm]?[jt]s|py|rb)(?::[\w.]+)?)|\S+\*\S*|\w+://\S+"
)
_SEPARATOR = re.compile(r"^[^\S\n]*---[^\S\n]*$", re.M)

Template = str | list[dict[str, str]]


class Content:
    """A text, or the messages of a chat.

    Args:
        given: The text, or a list of messages.
    """

    def __init__(self, given: Any) -> None:
        given = _as_chat(given) if isinstance(given, str) else given
        self.is_chat = not isinstance(given, str)
        if not self.is_chat:
            given = [{"role": "user", "content": given}]
        if not isinstance(given, list) or not all(map(_is_message, given)):
            raise Unsupported(say("promptfoo.not_a_chat"))
        self.roles: list[str] = [turn["role"] for turn in given]
        self.texts = [Nunjucks(turn["content"]) for turn in given]
        if "user" not in self.roles:
            raise Unsupported(say("promptfoo.not_a_chat"))

    def template(self, input_name: str | None) -> Template:
        texts = [text.template(input_name) for text in self.texts]
        if not self.is_chat:
            return texts[0]
        return [{"role": role, "content": text} for role, text in zip(self.roles, texts, strict=True)]


@dataclass(eq=False)
class ConfigPrompt:
    """One prompt. `names` are those by which a provider may choose it, and `number` its place among a file's."""

    place: str
    title: str
    names: list[str]
    content: Content
    config: dict[str, Any] = field(default_factory=dict)
    file: Path | None = None
    number: int | None = None

    @property
    def names_files(self) -> bool:
        return self.file is not None and self.content.is_chat and FILE in read_text(self.file)

    def is_named(self, reference: str) -> bool:
        start = reference.removesuffix("*") if reference.endswith("*") else f"{reference}:"
        return any(name == reference or name.startswith(start) for name in self.names)


def read_prompts(config: dict[str, Any], files: Files, keys: Keys, findings: Findings) -> list[ConfigPrompt]:
    given = config.get("prompts") or ["{{prompt}}"]
    if isinstance(given, dict):
        given = [{"raw": raw, "label": label} for raw, label in given.items()]
    prompts = []
    for index, entry in enumerate(as_list(given)):
        place = f"prompts[{index}]"
        with findings.leaving_out(place, say("promptfoo.the_prompt")):
            read = _prompts_of(entry if isinstance(entry, dict) else {"raw": entry}, place, files)
            keys.refuse([text.source for prompt in read for text in prompt.content.texts])
            prompts += read
    return prompts


def _prompts_of(entry: dict[str, Any], place: str, files: Files) -> list[ConfigPrompt]:
    refuse_others(entry, {"id", "raw", "label", "config"})
    raw = entry.get("raw") or entry.get("id")
    if not isinstance(raw, str):
        raise Unsupported(say("promptfoo.wrong_shape", name="prompts"))
    if raw.startswith("exec:"):
        raise Unsupported(say("promptfoo.is_code", name=raw[:80]))
    label, config = str(entry.get("label") or ""), mapping_in(entry, "config")
    if not raw.startswith(FILE) and ("{{" in raw or not _NAMES_A_FILE.fullmatch(raw)):
        own_id = str(entry.get("id") or "") if entry.get("raw") else ""
        return [ConfigPrompt(place, label or own_id, [label or raw, own_id], Content(raw), config)]
    prompts = []
    for path in files.matches(raw):
        contents = _contents(path, files)
        # promptfoo gives the prompts of these files no `config`.
        own = {} if path.suffix in (".txt", ".md") or "*" in raw else config
        for number, content in enumerate(contents, 1):
            prompt = ConfigPrompt(place, label or path.stem, [label or raw.removeprefix(FILE)], content, own, path)
            if contents[1:]:
                prompt.title, prompt.number = f"{prompt.title} {number}", number
            prompts.append(prompt)
    return prompts


def _contents(path: Path, files: Files) -> list[Content]:
    if path.suffix not in (*_WHOLE_TEXT, *DATA_SUFFIXES, ".jsonl", ".txt"):
        raise Unsupported(say("promptfoo.kind_of_file", name=path.name))
    text = read_text(path)
    if path.suffix in _WHOLE_TEXT:
        given = [text]
    elif path.suffix == ".txt":
        given = [part.strip() for part in _SEPARATOR.split(text.replace("\r\n", "\n")) if part.strip()]
    else:
        try:
            data = files.data(path)
        except InputError:
            # A template that is JSON only once it is rendered, as with a loop over the messages.
            raise Unsupported(say("promptfoo.not_a_chat")) from None
        given = data if path.suffix == ".jsonl" else [files.inlined(data)]
    if not given or not text.strip():
        raise InputError(say("promptfoo.no_prompt_in", file=display_path(path)))
    return [Content(each) for each in given]


def _as_chat(text: str) -> Any:
    """The data, where the text is JSON or the YAML of a chat. Any other text stays as it is."""
    try:
        if text.lstrip().startswith("- role:"):
            return data_in(text, "prompt")
        data = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return data if isinstance(data, list | dict) else text


def _is_message(turn: Any) -> bool:
    is_turn = isinstance(turn, dict) and turn.keys() == {"role", "content"}
    return is_turn and turn["role"] in ROLES and isinstance(turn["content"], str)


def prompt_file(
    path: str | Path, number: int | None = None, *, input_name: str | None = None, folder: Path | None = None
) -> Template:
    """A prompt from one of promptfoo's files, as a template. The file is read each time the eval is loaded.

    Args:
        path: A `.txt`, `.md`, `.j2`, `.json`, `.jsonl` or `.yaml` file.
        number: Which of the file's prompts, from 1, where it has several.
        input_name: The variable that a case's input fills. Without it, the input is a mapping of the variables.
        folder: Where a `file://` inside a chat starts. The default is the file's own folder.
    """
    file = Path(path).resolve()
    try:
        contents = _contents(file, Files((folder or file.parent).resolve()))
    except Unsupported as error:
        raise InputError(say("promptfoo.at", places=[display_path(file)], said=error.args[0])) from None
    if number not in range(1, len(contents) + 1) and (number is not None or contents[1:]):
        raise InputError(say("promptfoo.which_prompt", file=display_path(file), count=len(contents)))
    return contents[(number or 1) - 1].template(input_name)

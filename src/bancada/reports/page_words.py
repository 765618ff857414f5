"""The catalogue of messages, for the pages. A page's language is its reader's, so every language goes into it."""

from __future__ import annotations

import msgspec

from bancada.errors import BancadaError
from bancada.messages import LANGUAGES, Message, catalogue, translated

# One text for all readers, or a text for each language. `inLanguage` in words.js picks the reader's.
Worded = str | dict[str, str]

SHARED_TOPICS = ("common", "report", "page", "pairwise")


def catalogue_script(*topics: str) -> str:
    """The module `catalogue.js`, from which words.js takes the pages' labels.

    Args:
        topics: Topics to hold beside those that the shared scripts use.
    """
    wordings = {
        language: {topic: catalogue(language, topic) for topic in (*SHARED_TOPICS, *topics)} for language in LANGUAGES
    }
    return f"export const CATALOGUE = {msgspec.json.encode(wordings).decode()};\n"


def worded(said: Message | None, text: str) -> Worded:
    """A notice, a reason or an error in every language.

    Args:
        said: Its code and parameters. Without them, every reader gets `text`.
        text: Its English wording, as it was stored.
    """
    if said is None:
        return text
    return {language: translated(said, text, language) for language in LANGUAGES}


def error_worded(error: BancadaError) -> Worded:
    """An error in every language that it has a wording in."""
    return {language: error.in_language(language) for language in LANGUAGES}

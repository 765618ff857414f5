"""Text that YAML cuts short without an error: at a comma inside `{...}`, and at " #"."""

from __future__ import annotations

import re

from bancada.cases.formats.yaml_tree import Node
from bancada.errors import InputError

_HASH = re.compile(r"[ \t]+(#\S+)")


def refuse_cut_text(text: str, name: str, node: Node, *, is_input: bool = False) -> None:
    """Raise `InputError` if a value in the node was probably meant to go on.

    Args:
        text: The whole file.
        name: The file's name.
        node: A value, with all that it holds.
        is_input: Whether it is what a user wrote, where `#promo` is likelier a hashtag than a comment.
    """
    if node.typed is not None and not isinstance(node.value, bool) and (after := _HASH.match(text, node.end)):
        word = after[1]
        if word[1].isdigit() or (is_input and word[1].isalpha()):
            raise InputError(
                f'{name}, line {node.line}: YAML takes "{word[:40]}" and what follows for a comment. Put quotes '
                'around the whole text or, if it is a comment, a space after the "#".'
            )
    refuse_keys_without_values(text, name, node)
    for child in node.children or ():
        refuse_cut_text(text, name, child, is_input=is_input)


def refuse_keys_without_values(text: str, name: str, node: Node) -> None:
    """In `{input: Oi, tudo bem}`, "tudo bem" is a key."""
    if node.flow and isinstance(node.value, dict):
        for key, value in node.pairs():
            if value.typed == "" and not text[key.end : value.end + 1].lstrip().startswith(":"):
                raise InputError(
                    f'{name}, line {key.line}: inside {{...}} a comma ends the text, so "{key.key[:40]}" is cut off. '
                    "Put quotes around the whole text."
                )

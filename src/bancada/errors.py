"""What can go wrong. Every message is for the user: it says where, what, and what to do."""

from __future__ import annotations

from collections.abc import Iterable

from bancada.messages import Message, render


class BancadaError(Exception):
    """Ends a command with its message and no traceback."""

    exit_code = 2

    def in_language(self, language: str) -> str:
        """An error that was raised with a `Message` has a wording in every language."""
        said = self.args[0] if self.args else None
        return render(said, language) if isinstance(said, Message) else str(self)


class InputError(BancadaError, ValueError):
    """Bad input or usage, found before any model call."""


class StoreError(BancadaError):
    """The run store could not be read or written, so there is no verdict."""

    exit_code = 3


class Crashed(Exception):
    """The system itself failed: the trial counts as a failure."""


class Unscored(Exception):
    """The trial says nothing about the system: a provider fault, or a grade that cannot be decided."""


class Halt(Unscored):
    """A fault that every later trial would repeat, such as a rejected key. The run stops."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice or else lists a few, with a leading space."""
    import difflib

    known = sorted(choices)
    close = difflib.get_close_matches(word, known, n=1)
    if close:
        return f' Did you mean "{close[0]}"?'
    return f" Choose from: {', '.join(known[:20])}{', ...' if len(known) > 20 else ''}." if known else ""

"""The built-in graders. Start with the simplest that settles the question, and use a judge on what is left."""

from __future__ import annotations

from bancada.graders.equality import exact, label
from bancada.graders.threshold import at_least

__all__ = ["at_least", "exact", "label"]

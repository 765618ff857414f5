"""Numbers in the notation of the terminal's language."""

from __future__ import annotations

import math

from bancada.analysis import model_choice, rates
from bancada.messages import language, tell

_DECIMAL_COMMA = str.maketrans(",.", ".,")


def localised(figure: str) -> str:
    """A number that was written the English way, with the language's separators."""
    return figure.translate(_DECIMAL_COMMA) if language() == "pt" else figure


def percent(rate: float | None, floor: float | None = None) -> str:
    """A rate. It is never rounded to 0% or 100%, nor up to a floor that it misses."""
    if rate is None:
        return "-"
    if floor is not None and floor - 0.005 <= rate < floor - 1e-9:
        return localised(f"{math.floor(rate * 1000) / 10:.1f}%")
    return localised(rates.percent(rate))


def exact_percent(share: float) -> str:
    """A floor or a limit, as it was set."""
    return localised(f"{share * 100:g}%")


def out_of(passed: float, scored: int) -> str:
    """As in 48/50. With repeats, a case counts for its share of passes."""
    whole = math.isclose(passed, round(passed), abs_tol=1e-9)
    return localised(f"{passed:.{0 if whole else 1}f}/{scored}")


def points(change: float | None) -> str:
    return "" if change is None else localised(model_choice.points(change))


def span(interval: tuple[float, float] | None) -> str:
    return f"{interval[0] * 100:.0f}-{interval[1] * 100:.0f}" if interval else ""


def money(dollars: float) -> str:
    """In cents or, under ten of them, to two significant digits."""
    digits = 2
    if 0 < dollars < 0.095:
        digits = 1 - math.floor(math.log10(dollars))
    return tell("report.dollars", amount=localised(f"{dollars:,.{digits}f}"))


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return "< 1 ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 10:
        return localised(f"{seconds:.1f} s")
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"

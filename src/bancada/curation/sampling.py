"""A sample of a log in which no category is left to chance."""

from __future__ import annotations

import hashlib
import heapq
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from bancada.cases.categories import category_key, unify
from bancada.curation.duplicates import input_key
from bancada.curation.logs import Log, Place
from bancada.errors import InputError
from bancada.records.cases import Case

NO_CATEGORY = "(none)"
DEFAULT_MINIMUM = 2
MAX_CATEGORIES = 20_000


@dataclass
class Stratum:
    name: str
    rows: int
    drawn: int
    # The chance that a plain draw of the same size would have had none of it.
    miss_chance: float


@dataclass
class Drawn:
    """The cases, not yet masked, and the categories from the rarest up."""

    cases: list[Case]
    strata: list[Stratum]
    minimum: int


@dataclass
class _Reservoir:
    """The rows with the highest lots. A lot comes from the seed and the input, so that equal inputs are drawn once,
    and the sample depends neither on the order of the rows nor on the machine."""

    rows: int = 0
    spellings: set[str] = field(default_factory=set)
    heap: list[int] = field(default_factory=list)
    places: dict[int, Place] = field(default_factory=dict)

    def offer(self, lot: int, place: Place, size: int) -> None:
        if lot not in self.places:
            self.places[lot] = place
            if len(self.heap) < size:
                heapq.heappush(self.heap, lot)
            else:
                del self.places[heapq.heappushpop(self.heap, lot)]


def draw(log: Log, size: int, *, minimum: int | None = None, seed: str = "0") -> Drawn:
    """Two passes over the log, so that memory holds the sample and not the log."""
    reservoirs: dict[str, _Reservoir] = {}
    by_spelling: dict[str | None, _Reservoir] = {}
    seeded = hashlib.blake2b(f"{seed}\0".encode(errors="replace"), digest_size=8)
    for place, case, stratum in log.entries():
        reservoir = by_spelling.get(stratum)
        if reservoir is None:
            if len(by_spelling) >= MAX_CATEGORIES:
                raise InputError(
                    f"{log.document.name}: more than the limit of {MAX_CATEGORIES:,} categories. "
                    "Give --by a column with fewer values."
                )
            name = stratum or NO_CATEGORY
            reservoir = by_spelling[stratum] = reservoirs.setdefault(category_key(name), _Reservoir())
            reservoir.spellings.add(name)
        reservoir.rows += 1
        hasher = seeded.copy()
        hasher.update(input_key(case).encode())
        lot = int.from_bytes(hasher.digest())
        if len(reservoir.heap) < size or lot > reservoir.heap[0]:
            reservoir.offer(lot, place, size)
    if not reservoirs:
        raise InputError(f"{log.document.name}: no row has an input.")
    minimum = max(1, min(DEFAULT_MINIMUM, size // len(reservoirs))) if minimum is None else minimum
    rows = {key: reservoirs[key].rows for key in sorted(reservoirs)}
    quotas = allocate(rows, {key: len(reservoirs[key].heap) for key in rows}, size, minimum)
    names = {key: next(iter(unify(reservoirs[key].spellings).values())) for key in rows}
    chosen = {
        reservoirs[key].places[lot]: key for key in rows for lot in heapq.nlargest(quotas[key], reservoirs[key].heap)
    }
    cases = []
    for place, case, stratum in log.entries(only=chosen):
        # The column that was sampled by is the category, unless the rows have one of their own.
        if stratum is not None and (case.category in (None, stratum)):
            case = replace(case, category=names[chosen[place]])
        cases.append(log.for_keeping(case))
        if len(cases) == len(chosen):
            break
    total = sum(rows.values())
    strata = [Stratum(names[key], rows[key], quotas[key], miss_chance(rows[key], total, len(cases))) for key in rows]
    return Drawn(cases, sorted(strata, key=lambda stratum: stratum.rows), minimum)


def allocate(rows: Mapping[str, int], available: Mapping[str, int], size: int, minimum: int) -> dict[str, int]:
    """Each category's minimum first, then the rest in proportion to its rows, by largest remainder."""
    quotas = {key: min(minimum, available[key]) for key in rows}
    if sum(quotas.values()) > size:
        raise InputError(
            f"{len(rows):,} categories with at least {minimum:,} each need a sample of {sum(quotas.values()):,}, "
            f"not {size:,}. Raise --size, or lower --min-each."
        )
    while (rest := size - sum(quotas.values())) and (unfilled := [key for key in rows if quotas[key] < available[key]]):
        total = sum(rows[key] for key in unfilled)
        shares = {key: divmod(rest * rows[key], total) for key in unfilled}
        spare = rest - sum(whole for whole, _ in shares.values())
        rounded_up = set(sorted(unfilled, key=lambda key: -shares[key][1])[:spare])
        for key in unfilled:
            quotas[key] = min(available[key], quotas[key] + shares[key][0] + (key in rounded_up))
    return quotas


def miss_chance(rows: int, total: int, draws: int) -> float:
    """The chance that `draws` of `total` rows, drawn without replacement, hold none of these `rows`."""
    others = total - rows
    if draws > others:
        return 0.0
    return math.exp(
        math.lgamma(others + 1)
        - math.lgamma(others - draws + 1)
        - math.lgamma(total + 1)
        + math.lgamma(total - draws + 1)
    )

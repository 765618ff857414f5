"""A sample of a log or a folder in which no category is left to chance."""

from __future__ import annotations

import hashlib
import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from bancada.cases.categories import category_key, unify
from bancada.curation.duplicates import input_key
from bancada.curation.sources import NO_CATEGORY, Place, Source
from bancada.errors import InputError
from bancada.records.cases import Case

DEFAULT_MINIMUM = 2


@dataclass
class Stratum:
    """One category of the source."""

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


class Reservoir:
    """The places of the `size` rows with the highest ranks. Of rows with one rank, only the first is kept."""

    def __init__(self, size: int) -> None:
        self.places: dict[int, Place] = {}
        self._size = size
        self._heap: list[int] = []

    @property
    def is_full(self) -> bool:
        """Whether some row may have been turned away."""
        return len(self._heap) == self._size

    def offer(self, rank: int, place: Place) -> None:
        """Keep the row if it is among the best so far."""
        if rank in self.places:
            return
        if len(self._heap) < self._size:
            self.places[rank] = place
            heapq.heappush(self._heap, rank)
        elif rank > self._heap[0]:
            self.places[rank] = place
            del self.places[heapq.heapreplace(self._heap, rank)]


def lots(seed: str, variables: Collection[str] = ()) -> Callable[[Case], int]:
    """A function that gives each case a random rank, from the seed and its input.

    So equal inputs are drawn once, and a sample depends neither on the order of the rows nor on the machine.
    """
    seeded = hashlib.blake2b(f"{seed}\0".encode(errors="replace"), digest_size=8)
    names = sorted(variables)

    def lot_of(case: Case) -> int:
        hasher = seeded.copy()
        hasher.update(input_key(case, names).encode())
        return int.from_bytes(hasher.digest())

    return lot_of


def draw(source: Source, size: int, *, minimum: int | None = None, seed: str = "0") -> Drawn:
    """A sample by category, in two passes, so that memory holds the sample and not the source.

    Args:
        source: A log or a folder.
        size: How many cases to draw.
        minimum: How many each category gets first.
        seed: The same seed draws the same sample.
    """
    reservoirs: dict[str, Reservoir] = defaultdict(lambda: Reservoir(size))
    keys: dict[str, str] = {}
    counts: Counter[str] = Counter()
    lot_of = lots(seed)
    for place, case, category in source.entries():
        name = category or NO_CATEGORY
        if name not in keys:
            keys[name] = category_key(name)
            source.check_categories(len(keys))
        counts[keys[name]] += 1
        reservoirs[keys[name]].offer(lot_of(case), place)
    if not reservoirs:
        raise InputError(f"{source.name}: no row has an input.")
    if minimum is None:
        minimum = max(1, min(DEFAULT_MINIMUM, size // len(reservoirs)))
    rows = dict(sorted(counts.items()))
    quotas = allocate(rows, {key: len(reservoirs[key].places) for key in rows}, size, minimum)
    names = {keys[spelling]: name for spelling, name in unify(keys).items()}
    chosen = {
        reservoirs[key].places[lot]: key for key in rows for lot in heapq.nlargest(quotas[key], reservoirs[key].places)
    }
    cases = []
    for place, case, category in source.entries(only=chosen):
        # The column that was sampled by is the category, unless the rows have one of their own.
        if category is not None and (case.category in (None, category)):
            case = replace(case, category=names[chosen[place]])
        cases.append(source.for_keeping(case))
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

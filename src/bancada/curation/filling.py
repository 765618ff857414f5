"""The cases that thin categories lack, found in a log or a folder."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from bancada.cases.categories import category_key
from bancada.cases.columns import NEEDS_LABEL, SUGGESTED_CATEGORY, SUGGESTION
from bancada.cases.rows import is_waiting
from bancada.cases.source import Loaded
from bancada.curation.adding import labels_are_categories
from bancada.curation.attachments import readable_text
from bancada.curation.column_flags import ColumnFlags
from bancada.curation.duplicates import wording
from bancada.curation.editing import Edit
from bancada.curation.likeness import Likeness, stems_of
from bancada.curation.needs import Context, Size, categories_of, sizes
from bancada.curation.new_cases import NewCases
from bancada.curation.sampling import Reservoir, lots
from bancada.curation.sources import NO_CATEGORY, Entry, Place, Source
from bancada.errors import InputError, did_you_mean
from bancada.privacy.masking import Masker
from bancada.records.cases import Case

# A row with the very words of an earlier one, such as another order's number, adds less.
_REPEATED = 0.6

# A row's worth to a category: the category's key, a rank that is higher for a better row, and the row's place.
_Offer = tuple[str, int, Place]


@dataclass
class Filled:
    """What filling did."""

    # The categories that are thin or were asked for, as they were before.
    thin: list[Size]
    # The masked cases that were added, by the name of their category.
    added: dict[str, list[Case]] = field(default_factory=dict)
    # Whether the source has no categories, so that rows were chosen by their words.
    by_likeness: bool = False
    # Categories that the source has and the cases lack altogether, the commonest first.
    missing: list[str] = field(default_factory=list)


def fill(
    source: Source,
    edit: Edit,
    masker: Masker,
    flags: ColumnFlags,
    context: Context,
    *,
    only: Sequence[str] = (),
    size: int | None = None,
    seed: str = "0",
) -> Filled:
    """Append what thin categories lack. A case that is there, even one that waits for its label, is not drawn again.

    Args:
        source: A log or a folder.
        edit: The case file.
        masker: Masks all that is written.
        flags: The columns and fields to keep unmasked or to leave out.
        context: The floors, and the categories as the run has them.
        only: The categories to fill, which may have no case yet. By default, all that are thin.
        size: The cases that each should have, in place of what its floor needs.
        seed: Chooses among the rows of a category.
    """
    loaded = edit.loaded
    source.refuse_as_target(loaded.document.path)
    current = {category_key(each.category): each for each in sizes(loaded.cases, context)}
    current.pop(NO_CATEGORY, None)
    if not current and not only:
        raise InputError(
            f"{loaded.document.name}: no case has a category, so none is thin. Name one with --category, or draw "
            "from all of them with `bancada cases sample`."
        )
    asked = {category_key(name): Size(name, 0, context.needs(name)) for name in only} or current
    wanted = {key: current.get(key, each) for key, each in asked.items()}
    if size is not None:
        wanted = {key: replace(each, needs=size) for key, each in wanted.items()}
    lacking = {key: each.lacks for key, each in wanted.items() if each.lacks}

    by_label = _counts_by_label(loaded, context)
    rows: Counter[str] = Counter()
    offers: Callable[[], Iterator[_Offer]] = functools.partial(_by_category, source, context, by_label, seed, rows)
    pools = _pools(offers(), lacking, 4)
    filled = Filled([each for each in wanted.values() if only or each.cases < each.needs], by_likeness=not rows)
    in_source = {category_key(name): name for name, _ in reversed(rows.most_common())}
    filled.missing = [in_source[key] for key in reversed(in_source) if key not in current and key not in wanted]
    for key in wanted.keys() - current.keys() - in_source.keys():
        known = [each.category for each in current.values()] + filled.missing
        hint = did_you_mean(wanted[key].category, map(Masker(masker.rules).text, known))
        raise InputError(f'Neither the cases nor {source.name} have a category "{wanted[key].category}".{hint}')
    if not lacking:
        return filled
    if filled.by_likeness:
        offers = _by_likeness(source, loaded, context)
        pools = _pools(offers(), lacking, 4)

    new = NewCases(edit, source, masker, flags)
    chosen = _chosen(source, new, offers, pools, lacking)
    has_column = _has_category_column(loaded, by_label)
    cases = [_placed(case, wanted[key].category, has_column, guessed=filled.by_likeness) for key, case in chosen]
    for (key, _), case in zip(chosen, new.append(new.masked(cases)), strict=True):
        filled.added.setdefault(wanted[key].category, []).append(case)
    return filled


def _counts_by_label(loaded: Loaded, context: Context) -> bool:
    """Whether each case's category is its label."""
    if any(case.category for case in loaded.cases if not is_waiting(case)):
        return labels_are_categories(loaded)
    pairs = zip(loaded.cases, categories_of(loaded.cases, context), strict=True)
    return any(category for case, category in pairs if not is_waiting(case))


def _has_category_column(loaded: Loaded, by_label: bool) -> bool:
    """Where labels serve as categories, one case with a category of its own would end that for all."""
    uses = loaded.roles.uses.values()
    shared = any({"category", "expected"} <= {use.role for use in column} for column in uses)
    return not shared and (not by_label or any(case.category for case in loaded.cases if not is_waiting(case)))


def _by_category(source: Source, context: Context, by_label: bool, seed: str, rows: Counter[str]) -> Iterator[_Offer]:
    """Each row that has a category, ranked by lot. It also counts them in `rows`."""
    lot_of, key_of = lots(seed, context.variables), functools.cache(category_key)
    for entry in source.entries():
        category = (by_label and _label(entry, context)) or entry.category
        if category:
            rows[category] += 1
            source.check_categories(len(rows))
            yield key_of(category), lot_of(entry.case), entry.place


def _label(entry: Entry, context: Context) -> str | None:
    if context.label_of is not None:
        return context.label_of(entry.case)
    return entry.case.expected.strip() if isinstance(entry.case.expected, str) else None


def _by_likeness(source: Source, loaded: Loaded, context: Context) -> Callable[[], Iterator[_Offer]]:
    """Gives each row for the categories whose cases it is most like. Only cases that a person confirmed count."""
    text_of = functools.cache(readable_text)

    def words(case: Case) -> str:
        return wording(case.input if case.file is None else [case.input, text_of(case.file)])

    examples = defaultdict(list)
    for case, category in zip(loaded.cases, categories_of(loaded.cases, context), strict=True):
        if category and not is_waiting(case):
            examples[category_key(category)].append(stems_of(words(case)))
    likeness = Likeness(examples, (stems_of(words(entry.case)) for entry in source.entries()))

    def offers() -> Iterator[_Offer]:
        texts: set[int] = set()
        word_sets: set[int] = set()
        for number, entry in enumerate(source.entries()):
            text = words(entry.case)
            if hash(text) in texts and entry.case.file is None:
                continue
            stems = stems_of(text)
            worth = _REPEATED if hash(stems) in word_sets else 1
            texts.add(hash(text))
            word_sets.add(hash(stems))
            for key, score in likeness.scores(stems):
                # Of two rows with one score, the earlier is better.
                yield key, (round(score * worth * 1e9) << 40) - number, entry.place

    return offers


def _pools(offers: Iterator[_Offer], lacking: dict[str, int], spare: int) -> dict[str, Reservoir]:
    """For each category, its best rows: `spare` times as many as it lacks, since some may be cases already."""
    pools = {key: Reservoir(spare * (count + 10)) for key, count in lacking.items()}
    for key, rank, place in offers:
        if key in pools:
            pools[key].offer(rank, place)
    return pools


def _chosen(
    source: Source,
    new: NewCases,
    offers: Callable[[], Iterator[_Offer]],
    pools: dict[str, Reservoir],
    lacking: dict[str, int],
) -> list[tuple[str, Case]]:
    """The best new rows, each with the key of its category. Pools that run dry are filled again, larger."""
    known = {new.key(new.comparable(case)) for case in new.edit.loaded.cases}
    lacking = dict(lacking)
    chosen: list[tuple[str, Case]] = []
    spare = 4
    while True:
        ranked = [(rank, key, place) for key, pool in pools.items() for rank, place in pool.places.items()]
        cases = {entry.place: entry.case for entry in source.entries(only={place for _, _, place in ranked})}
        for _, key, place in sorted(ranked, reverse=True):
            if lacking[key] and place in cases:
                case = source.for_keeping(cases.pop(place))
                if (asked := new.key(new.comparable(case))) not in known:
                    known.add(asked)
                    lacking[key] -= 1
                    chosen.append((key, case))
        short = {key: lacking[key] for key, pool in pools.items() if lacking[key] and pool.is_full}
        if not short:
            return sorted(chosen, key=lambda pair: pair[0])
        spare *= 16
        pools = _pools(offers(), short, spare)


def _placed(case: Case, category: str, has_column: bool, *, guessed: bool) -> Case:
    """The case in its category. One whose category is a guess waits for a person, even if it came with a label."""
    if guessed and case.expected is not None:
        case = replace(case, expected=None, extra=case.extra | {NEEDS_LABEL: True, SUGGESTION: case.expected})
    if has_column:
        return replace(case, category=category)
    if is_waiting(case):
        case = replace(case, extra=case.extra | {SUGGESTED_CATEGORY: category})
    return replace(case, category=None)

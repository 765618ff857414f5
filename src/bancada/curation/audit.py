"""What is wrong with a set of cases, whatever system they test. No finding quotes personal data."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from bancada.cases.categories import category_key, unify
from bancada.cases.columns import header_key
from bancada.cases.rows import is_waiting, kept_fields
from bancada.cases.source import Loaded, collector_paused
from bancada.curation.duplicates import input_key, label_key, near_pairs, nearest, wording
from bancada.curation.file_masking import Exempt
from bancada.curation.logs import Log
from bancada.curation.sampling import MAX_CATEGORIES, NO_CATEGORY
from bancada.errors import InputError
from bancada.privacy.masking import Masker
from bancada.records.cases import Case
from bancada.stats.rates import cases_needed
from bancada.values import to_jsonable

_LONGEST_LABEL = 60
# Shorter wordings turn up in a prompt's instructions by chance.
_SHORTEST_QUOTE = 20


class Thin(Struct):
    category: str
    cases: int
    needs: int


class Duplicates(Struct):
    cases: list[str]
    places: list[str]
    inputs: list[Any]
    expected: list[Any]
    similarity: float = 1.0


class Personal(Struct):
    case: str | None
    place: str
    column: str | None
    kinds: list[str]


class InPrompt(Struct):
    case: str
    place: str
    input: Any
    similarity: float


class Share(Struct):
    category: str
    cases: int
    share: float
    production_rows: int
    production_share: float


class Audit(Struct, kw_only=True):
    """This is the shape of `cases audit --json`. What was not asked for is None."""

    format: int = 1
    file: str
    passed: bool
    cases: int
    waiting: int
    unlabelled: int
    categories: dict[str, int]
    similar_categories: list[list[str]]
    thin: list[Thin]
    duplicates: list[Duplicates]
    near_duplicates: list[Duplicates]
    conflicts: list[Duplicates]
    personal_data: list[Personal]
    kept_unmasked: int
    names_checked: bool
    attachments_not_checked: int
    missing_files: int
    in_prompt: list[InPrompt] | None
    mix: list[Share] | None
    missing: list[str] | None


class Context(Struct, kw_only=True):
    """What an eval adds to its cases."""

    floor: Callable[[str], float | None] = lambda category: None
    min_cases: int | None = None
    # Categories that the gate names, which must have cases.
    gated: Sequence[str] = ()
    variables: Sequence[str] = ()
    # Each case's category as the run has it, by id.
    categories: Mapping[str, str | None] | None = None
    examples: Sequence[str] | None = None
    instructions: str = ""


@collector_paused()
def audit(loaded: Loaded, masker: Masker, context: Context, against: Log | None = None) -> Audit:
    cases = loaded.cases
    personal = _personal(loaded, masker)

    def twins(positions: Sequence[int], similarity: float = 1.0) -> Duplicates:
        return Duplicates(
            [masker.text(cases[position].id) for position in positions],
            [loaded.where(position) for position in positions],
            [
                masker.learnt(to_jsonable(_shown_input(cases[position])), _header(loaded, "input"))
                for position in positions
            ],
            [
                masker.learnt(to_jsonable(cases[position].expected), _header(loaded, "expected"))
                for position in positions
            ],
            round(similarity, 4),
        )

    groups: dict[str, list[int]] = defaultdict(list)
    for position, case in enumerate(cases):
        groups[input_key(case, context.variables)].append(position)
    duplicates: list[Duplicates] = []
    conflicts: list[Duplicates] = []
    for positions in groups.values():
        if len(positions) > 1:
            labels = {label_key(cases[p]) for p in positions if cases[p].expected is not None}
            if not labels:
                # Where nothing is expected, the category is all the label there is.
                labels = {name for p in positions if (name := cases[p].category) and not is_waiting(cases[p])}
            (conflicts if len(labels) > 1 else duplicates).append(twins(positions))
    firsts = [positions[0] for positions in groups.values()]
    texts = [_text_of(cases[position], context.variables) for position in firsts]
    near = [twins((firsts[one], firsts[other]), similarity) for one, other, similarity in near_pairs(texts)]

    running = [case for case in cases if not is_waiting(case)]
    counts = _counts(running, context, masker)
    for name in (*context.gated, *(masker.text(case.category) for case in cases if case.category and is_waiting(case))):
        if category_key(name) not in map(category_key, counts):
            counts[name] = 0
    needs = {name: max(cases_needed(context.floor(name)), context.min_cases or 0) for name in counts}
    mix = None if against is None else _mix(counts, against, masker)
    return Audit(
        file=loaded.document.name,
        passed=not personal and not conflicts,
        cases=len(running),
        waiting=len(cases) - len(running),
        unlabelled=sum(case.expected is None for case in running),
        categories=counts,
        similar_categories=_similar(list(counts)),
        thin=sorted((Thin(n, counts[n], needs[n]) for n in counts if counts[n] < needs[n]), key=lambda t: t.cases),
        duplicates=duplicates,
        near_duplicates=sorted(near, key=lambda pair: (pair.expected[0] == pair.expected[1], -pair.similarity)),
        conflicts=conflicts,
        personal_data=personal,
        kept_unmasked=sum(bool(kept_fields(row)) for row in loaded.rows),
        names_checked=masker.checks_names,
        attachments_not_checked=sum(case.file is not None and case.file.is_file() for case in cases),
        missing_files=sum(case.file is not None and not case.file.is_file() for case in cases),
        in_prompt=None if context.examples is None else _in_prompt(loaded, context, masker),
        mix=mix,
        missing=None if mix is None else [share.category for share in mix if not share.cases],
    )


def _header(loaded: Loaded, role: str) -> str:
    return loaded.roles.names.get(role, role)


def _shown_input(case: Case) -> Any:
    return case.file.name if case.input is None and case.file else case.input


def _text_of(case: Case, variables: Sequence[str]) -> str:
    """The same question about two documents is two questions."""
    if case.file is not None and case.file.is_file():
        return ""
    return wording([to_jsonable(case.input), *(case.extra.get(name) for name in variables)])


def _personal(loaded: Loaded, masker: Masker) -> list[Personal]:
    exempt = Exempt(loaded.roles)
    suspects = []
    for position, row in enumerate(loaded.rows):
        part = exempt.split(row)[0] | {header: row[header] for header in exempt.files & row.keys()}
        if masker.learn(part):
            suspects.append((position, part))
    personal = []
    for position, part in suspects:
        kinds: dict[str, set[str]] = defaultdict(set)
        for path, found in masker.findings(part):
            kinds[masker.text(path)].add(found.kind)
        id, place = masker.text(loaded.cases[position].id), loaded.where(position)
        personal += [Personal(id, place, column, sorted(kinds[column])) for column in kinds]
    elsewhere: set[str] = set()

    def look(text: str, path: str = "") -> str:
        elsewhere.update(found.kind for found in masker.find(text, path))
        return text

    loaded.document.with_notes_changed(look)
    if elsewhere:
        place = f"{loaded.document.name}, outside the cases (a title, comment, link, filter or another sheet)"
        personal.append(Personal(None, place, None, sorted(elsewhere)))
    return personal


def _counts(cases: Sequence[Case], context: Context, masker: Masker) -> dict[str, int]:
    names = [case.category if context.categories is None else context.categories.get(case.id) for case in cases]
    labels = [
        case.expected for case in cases if isinstance(case.expected, str) and len(case.expected) <= _LONGEST_LABEL
    ]
    # Without the eval, labels are taken for categories where they look like a classifier's: short, and repeated.
    if (
        context.categories is None
        and not any(names)
        and len(set(map(category_key, labels))) < len(labels) == len(cases)
    ):
        spelling = unify(label.strip() or NO_CATEGORY for label in labels)
        names = [spelling[label.strip() or NO_CATEGORY] for label in labels]
    counts: Counter[str] = Counter()
    for name, count in Counter(name or NO_CATEGORY for name in names).items():
        counts[masker.text(name)] += count
    return dict(sorted(counts.items()))


def _similar(names: list[str]) -> list[list[str]]:
    """Categories that differ only in accents, separators or a plural, such as `serviço` and `servicos`."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name in names:
        groups[header_key(name).replace("_", "").rstrip(".").removesuffix("s")].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _in_prompt(loaded: Loaded, context: Context, masker: Masker) -> list[InPrompt]:
    examples = [wording(example) for example in context.examples or ()]
    whole = f" {' '.join(examples)} {wording(context.instructions)} "
    found = []
    for position, case in enumerate(loaded.cases):
        text = wording(to_jsonable(case.input))
        quoted = len(text) >= _SHORTEST_QUOTE and f" {text} " in whole
        if near := (0, 1.0) if quoted else nearest(text, examples):
            input = masker.learnt(to_jsonable(case.input), _header(loaded, "input"))
            found.append(InPrompt(masker.text(case.id), loaded.where(position), input, round(near[1], 4)))
    return found


def _mix(counts: Mapping[str, int], log: Log, masker: Masker) -> list[Share]:
    seen: Counter[str] = Counter()
    for _, case, stratum in log.entries():
        seen[stratum or (case.expected if type(case.expected) is str else "") or NO_CATEGORY] += 1
        if len(seen) > MAX_CATEGORIES:
            raise InputError(f"{log.document.name}: more than the limit of {MAX_CATEGORIES:,} categories. Check --by.")
    if set(seen) <= {NO_CATEGORY}:
        columns = ", ".join(log.roles.headers[:20])
        raise InputError(f"{log.document.name}: no category column among {columns}. Name it with --by COLUMN.")
    ours = {category_key(name): name for name in counts}
    spelling = unify(seen)
    production: Counter[str] = Counter()
    for name, rows in seen.items():
        production[ours.get(category_key(name)) or masker.text(spelling[name])] += rows
    cases, total = sum(counts.values()) or 1, sum(production.values())
    shares = [
        Share(name, counts.get(name, 0), round(counts.get(name, 0) / cases, 4), rows, round(rows / total, 6))
        for name, rows in (dict.fromkeys(counts, 0) | production).items()
    ]
    return sorted(shares, key=lambda share: (share.cases > 0, share.share - share.production_share, share.category))

"""What is wrong with a set of cases, whatever system they test. No finding quotes personal data."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bancada.cases.categories import category_key, unify
from bancada.cases.columns import header_key
from bancada.cases.rows import is_waiting, kept_fields
from bancada.cases.source import Loaded, collector_paused
from bancada.curation.attachments import ignored_by_git, readable_text
from bancada.curation.duplicates import input_key, label_key, near_pairs, nearest, wording
from bancada.curation.file_masking import Exempt
from bancada.curation.needs import Context, Size, sizes
from bancada.curation.sources import NO_CATEGORY, Source
from bancada.privacy.masking import Masker
from bancada.records.cases import Case
from bancada.values import to_jsonable

# Shorter wordings turn up in a prompt's instructions by chance.
_SHORTEST_QUOTE = 20


class Duplicates(Struct):
    """Cases with the same input, or nearly."""

    cases: list[str]
    places: list[str]
    inputs: list[Any]
    expected: list[Any]
    similarity: float = 1.0


class Personal(Struct):
    """Where personal data is, and its kinds."""

    case: str | None
    place: str
    column: str | None
    kinds: list[str]
    in_attachment: bool = False


class InPrompt(Struct):
    """A case that the prompt holds as an example."""

    case: str
    place: str
    input: Any
    similarity: float


class Share(Struct):
    """A category's share of the cases, beside its share of production."""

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
    thin: list[Size]
    duplicates: list[Duplicates]
    near_duplicates: list[Duplicates]
    conflicts: list[Duplicates]
    personal_data: list[Personal]
    looked_for: str
    kept_unmasked: int
    # Cases with a document whose label, which is never masked, holds personal data.
    personal_document_labels: int
    names_checked: bool
    attachments_read: int
    # Git ignores them, so they are not committed.
    attachments_ignored: int
    # They would be committed, and have no text that could be read.
    attachments_not_checked: int
    missing_files: int
    in_prompt: list[InPrompt] | None
    mix: list[Share] | None
    missing: list[str] | None


class _Attachments(Struct):
    personal: list[Personal]
    read: int
    ignored: int
    unreadable: int


@collector_paused()
def audit(loaded: Loaded, masker: Masker, context: Context, against: Source | None = None) -> Audit:
    """Everything that is wrong with the cases.

    Args:
        loaded: The case file.
        masker: Finds personal data, and masks all that a finding quotes.
        context: What the eval adds.
        against: Production's log or folder, whose mix of categories the cases should follow.
    """
    cases = loaded.cases
    masker.reserve(loaded.rows)
    personal = _personal(loaded, masker)
    attachments = _attachments(loaded, masker)

    def described(positions: Sequence[int], similarity: float = 1.0) -> Duplicates:
        group = [cases[position] for position in positions]
        return Duplicates(
            [masker.text(case.id) for case in group],
            [loaded.where(position) for position in positions],
            [masker.learnt(to_jsonable(_shown_input(case)), _header(loaded, "input")) for case in group],
            [masker.learnt(to_jsonable(case.expected), _header(loaded, "expected")) for case in group],
            round(similarity, 4),
        )

    groups: dict[str, list[int]] = defaultdict(list)
    for position, case in enumerate(cases):
        groups[input_key(case, context.variables)].append(position)
    repeated = [positions for positions in groups.values() if len(positions) > 1]
    conflicting = [_disagree([cases[position] for position in positions]) for positions in repeated]
    firsts = [positions[0] for positions in groups.values()]
    texts = [_text_of(cases[position], context.variables) for position in firsts]
    near = [described((firsts[one], firsts[other]), similarity) for one, other, similarity in near_pairs(texts)]

    running = [case for case in cases if not is_waiting(case)]
    categories = [replace(size, category=masker.text(size.category)) for size in sizes(cases, context)]
    counts = {size.category: size.cases for size in categories}
    mix = None if against is None else _mix(counts, against, masker)
    return Audit(
        file=loaded.document.name,
        passed=not personal and not attachments.personal and not any(conflicting),
        cases=len(running),
        waiting=len(cases) - len(running),
        unlabelled=sum(case.expected is None for case in running),
        categories=counts,
        similar_categories=_similar(list(counts)),
        thin=sorted((size for size in categories if size.cases < size.needs), key=lambda size: size.cases),
        duplicates=[described(group) for group, conflict in zip(repeated, conflicting, strict=True) if not conflict],
        near_duplicates=sorted(near, key=lambda pair: (pair.expected[0] == pair.expected[1], -pair.similarity)),
        conflicts=[described(group) for group, conflict in zip(repeated, conflicting, strict=True) if conflict],
        personal_data=personal + attachments.personal,
        looked_for=masker.rules.looked_for(),
        kept_unmasked=sum(bool(kept_fields(row)) for row in loaded.rows),
        personal_document_labels=sum(_has_personal_label(case, masker) for case in cases if case.file is not None),
        names_checked=masker.rules.names,
        attachments_read=attachments.read,
        attachments_ignored=attachments.ignored,
        attachments_not_checked=attachments.unreadable,
        missing_files=sum(case.file is not None and not case.file.is_file() for case in cases),
        in_prompt=None if context.examples is None else _in_prompt(loaded, context, masker),
        mix=mix,
        missing=None if mix is None else [share.category for share in mix if not share.cases],
    )


def _disagree(cases: Sequence[Case]) -> bool:
    labels = {label_key(case) for case in cases if case.expected is not None}
    if not labels:
        # Where nothing is expected, the category is all the label there is.
        labels = {case.category for case in cases if case.category and not is_waiting(case)}
    return len(labels) > 1


def _has_personal_label(case: Case, masker: Masker) -> bool:
    return any(masker.findings({"expected": to_jsonable(case.expected)}))


def _attachments(loaded: Loaded, masker: Masker) -> _Attachments:
    """The personal data in each document that would be committed."""
    positions: dict[Path, int] = {}
    for position, case in enumerate(loaded.cases):
        if case.file is not None and case.file.is_file():
            positions.setdefault(case.file, position)
    ignored = ignored_by_git(positions)
    found = _Attachments([], 0, len(ignored), 0)
    for path, position in positions.items():
        if path in ignored:
            continue
        text = readable_text(path)
        if text is None:
            found.unreadable += 1
            continue
        found.read += 1
        if kinds := sorted({each.kind for each in masker.find(text)}):
            id = masker.text(loaded.cases[position].id)
            found.personal.append(Personal(id, loaded.where(position), None, kinds, in_attachment=True))
    return found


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
    exempt = Exempt(loaded.roles, masker.rules.keep)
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


def _mix(counts: Mapping[str, int], source: Source, masker: Masker) -> list[Share]:
    seen: Counter[str] = Counter()
    for _, case, category in source.entries():
        label = case.expected if type(case.expected) is str else None
        seen[category or label or NO_CATEGORY] += 1
        source.check_categories(len(seen))
    if set(seen) <= {NO_CATEGORY}:
        raise source.no_categories()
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

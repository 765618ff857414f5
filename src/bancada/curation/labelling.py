"""Labels given or corrected in a case file, and people's verdicts on outputs. For the commands and the web app.

Every function masks what it writes, takes the file's lock and saves in one step. `folder` is the eval's folder.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from bancada.cases.columns import NEEDS_LABEL
from bancada.cases.rows import is_waiting, kept_fields
from bancada.cases.source import CaseFile, Loaded
from bancada.curation.adding import masked_label
from bancada.curation.editing import editing
from bancada.errors import InputError
from bancada.privacy.masking import Masker
from bancada.records.cases import Case
from bancada.values import to_jsonable


def set_expected(
    file: CaseFile, folder: Path, id: str, expected: Any, *, category: str | None = None, reserved: Sequence[str] = ()
) -> Case:
    """Label a waiting case, which so enters the run, or correct any case's label. Returns the case as saved.

    `reserved` is what `load_cases` was given for this eval, so that the same columns have the same roles.
    """
    if expected is None or (isinstance(expected, str) and not expected.strip()):
        raise InputError("The expected value is empty. Give one.")
    masker = Masker.for_project(folder)
    with editing(file, folder, reserved=reserved) as edit:
        position = _position(edit.loaded, id)
        case = edit.loaded.cases[position]
        masker.reserve(edit.loaded.rows)
        masker.name_sources(edit.loaded.roles.sources())
        masker.learn({"input": case.input, "extra": case.extra})
        fields = expected if isinstance(expected, dict) else ["expected"]
        keep = [name for name in kept_fields(case.extra) if name in fields]
        # Where the input itself was never masked, a masked answer could not match it.
        in_the_clear = {found.value for _, found in masker.findings({"input": case.input})}
        personal = {found.value for _, found in masker.findings({"expected": to_jsonable(expected)})}
        if personal & in_the_clear:
            raise InputError(
                f"{edit.loaded.where(position)}: the input holds this personal value too. "
                "Run `bancada cases mask` on the file, then give the placeholder as the expected value."
            )
        roles = {"expected": masked_label(replace(case, expected=expected), masker, keep)}
        if category:
            roles["category"] = masker.text(category)
        edit.update(position, {NEEDS_LABEL: None}, **roles)
    return edit.saved.cases[position]


def dismiss_case(file: CaseFile, folder: Path, id: str, *, reserved: Sequence[str] = ()) -> None:
    """Take a waiting case out of the file. A labelled case is never removed."""
    with editing(file, folder, reserved=reserved) as edit:
        position = _position(edit.loaded, id)
        if not is_waiting(edit.loaded.cases[position]):
            raise InputError(f"{edit.loaded.where(position)}: case {id} is not waiting for a label, so it stays.")
        edit.remove(position)


def append_label(
    path: Path,
    *,
    input: Any,
    output: Any,
    human: Literal["pass", "fail"],
    expected: Any = None,
    context: Sequence[str] | None = None,
    extra: Mapping[str, Any] | None = None,
) -> Case:
    """Add a person's verdict on an output to a labels file of any format, creating it if need be.

    `extra` holds the columns that the judge's rubric reads.
    """
    if human not in ("pass", "fail"):
        raise InputError(f'A verdict is "pass" or "fail", not {human!r}.')
    if input is None:
        raise InputError("A label needs an input: a labels file holds no attachments.")
    masker = Masker.for_project(path.parent)
    verdict = {
        "output": "" if output is None else output,
        "context": list(context) if context else None,
        "human": human,
    }
    with editing(CaseFile(path.name), path.parent, create=True, reserved=[*(extra or ()), *verdict]) as edit:
        # A row is judged by itself, and labelling the same output again must give the same row, so that the later
        # verdict replaces the earlier. Hence its placeholders count from 1, whatever the other rows hold.
        edit.append(masker.case(Case(input, expected, extra={**(extra or {}), **verdict})))
    return edit.saved.cases[-1]


def _position(loaded: Loaded, id: str) -> int:
    for position, case in enumerate(loaded.cases):
        if case.id == id:
            return position
    raise InputError(f'{loaded.document.name} has no case "{id}". It may have changed since you looked.')

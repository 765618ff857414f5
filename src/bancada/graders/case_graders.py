"""The graders that cases bring along, in `Case.graders`."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

import msgspec

from bancada.errors import InputError
from bancada.graders.base import Grader
from bancada.graders.function import as_part
from bancada.graders.spec import from_spec
from bancada.records.cases import Case
from bancada.records.grades import GraderInfo
from bancada.values import digest, to_jsonable

_PLACEHOLDER = re.compile(rb"\{\{-?\s*([\w\x80-\xff]+)")


class CaseGraders:
    """Builds each different grader once, when it is first asked for, since a cluster's worker sees one case at a time.

    Args:
        bind: Makes a grader ready to grade.
        taken: The names of the eval's own graders.
    """

    def __init__(self, bind: Callable[[Grader], Grader], taken: Iterable[str]) -> None:
        self._bind = bind
        self._taken = frozenset(taken)
        # By spelling, or by the id of what the author wrote, which is held so that its id is not reused.
        self._built: dict[bytes | int, tuple[Any, Grader]] = {}
        self._digests: dict[int, str] = {}
        self._names: dict[tuple[str, int], str] = {}

    def of(self, case: Case) -> list[tuple[str, Grader]]:
        """The case's graders, each with the name of its measure."""
        counts: dict[str, int] = {}
        named = []
        for written in case.graders:
            grader = self._grader(written, case)
            counts[grader.name] = number = counts.get(grader.name, 0) + 1
            named.append((self._name(grader.name, number), grader))
        return named

    def built(self) -> list[Grader]:
        return [grader for _, grader in list(self._built.values())]

    def info(self, name: str, graders: Collection[Grader]) -> GraderInfo:
        """For all the graders of one name. Its digest leaves their arguments out, so a new case does not change it."""
        kind, number = next(key for key, value in self._names.items() if value == name)
        return GraderInfo(
            name,
            digest(["of cases", kind, number]),
            f"{kind}(...)",
            judge=any(grader.is_judge for grader in graders),
            partial=True,
            of_cases=True,
            revision=max(grader.revision for grader in graders),
        )

    def digest_of(self, grader: Grader) -> str:
        if id(grader) not in self._digests:
            self._digests[id(grader)] = digest(grader.identity())
        return self._digests[id(grader)]

    def _name(self, kind: str, number: int) -> str:
        """`contains`, `contains#2`, ..., less the names that the eval's graders have."""
        if (kind, number) not in self._names:
            candidates = [kind, *(f"{kind}#{place}" for place in range(2, number + len(self._taken) + 1))]
            self._names[kind, number] = [name for name in candidates if name not in self._taken][number - 1]
        return self._names[kind, number]

    def _grader(self, written: Any, case: Case) -> Grader:
        is_data = not callable(written)
        key = _spelling(written, case) if is_data else id(written)
        found = self._built.get(key)
        if found is None:
            grader = as_part(from_spec(written, data_only=True) if is_data else written, "a case", judges=True)
            found = self._built.setdefault(key, (written, self._bind(grader)))
        return found[1]


def _spelling(written: Any, case: Case) -> bytes:
    try:
        text = msgspec.json.encode(written)
    except (TypeError, ValueError):
        raise InputError(f"{str(to_jsonable(written))[:60]} holds more than plain data. Call the grader.") from None
    if b"{{" in text:
        for name in map(bytes.decode, _PLACEHOLDER.findall(text)):
            if name in case.extra or name in ("input", "expected"):
                raise InputError(
                    f"a case's graders are no templates, so {{{{ {name} }}}} would not be filled in. "
                    "Write the value itself, or put that grader in the eval."
                )
    return text

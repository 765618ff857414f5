"""A rule against outputs that give away personal data."""

from __future__ import annotations

import copy
import dataclasses
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from bancada.graders.base import Grader, Sample, built_in, graded, require
from bancada.graders.texts import no_answer
from bancada.messages import say
from bancada.records.grades import Grade
from bancada.values import to_jsonable

if TYPE_CHECKING:
    from bancada.privacy.rules import MaskRules


class _NoPersonalData(Grader):
    _rules: MaskRules | None = None

    def __init__(self, allowed: Sequence[str], names: bool) -> None:
        self._allowed = allowed
        self._names = names

    def bound(self, folder: Path) -> Self:
        from bancada.privacy.rules import MaskRules

        ready = copy.copy(self)
        rules = MaskRules.of_project(folder).plus({}, allow=self._allowed)
        # `keep` is about what goes into case files, and excuses no output.
        ready._rules = dataclasses.replace(rules, names=self._names or bool(rules.names_model), keep=())
        ready.blocking = bool(rules.names_model or rules.patterns)
        return ready

    def grade(self, sample: Sample) -> Grade:
        from bancada.privacy.masking import Masker
        from bancada.privacy.rules import MaskRules

        if (empty := no_answer(sample)) is not None:
            return empty
        masker = Masker(self._rules or MaskRules(allow=tuple(self._allowed), names=self._names))
        if masker.rules.columns or self._names:
            masker.learn(to_jsonable({"input": sample.case.input, "extra": sample.case.extra}))
        kinds = Counter(found.kind for _, found in masker.findings(to_jsonable(sample.output)))
        # The reason goes into reports, so it names the kinds and not the values.
        held = [f"{count} {kind}" for kind, count in kinds.items()]
        return graded(False, say("privacy.in_output", kinds=held)) if held else Grade(True)

    def identity(self) -> Any:
        rules = self._rules
        if rules is None:
            return super().identity()
        patterns = {name: pattern.pattern for name, pattern in rules.patterns.items()}
        model = rules.names_model and Path(rules.names_model).name
        return [super().identity(), patterns, list(rules.columns), list(rules.allow), model]


@built_in
def no_personal_data(allowed: Sequence[str] = (), *, names: bool = False) -> Grader:
    """Pass when the output holds nothing that masking would hide, apart from people's names.

    Args:
        allowed: Values that the output may hold, such as your own phone or address.
        names: Fail on people's names too. By default they pass, since greeting a customer is no leak.
    """
    allowed = [allowed] if isinstance(allowed, str) else allowed
    require(
        isinstance(allowed, list | tuple) and all(isinstance(text, str) for text in allowed),
        'no_personal_data: allowed is a list of texts, such as ["sac@loja.com.br"].',
    )
    require(isinstance(names, bool), "no_personal_data: names is true or false.")
    return _NoPersonalData(allowed, names)

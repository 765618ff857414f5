"""`no_invented_numbers`: each price, percentage, period and number of instalments in an output has a source."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from bancada.errors import InputError
from bancada.graders.base import PASSED, Grader, Sample, built_in, graded, is_number, objection, require
from bancada.graders.context import instructions_in, texts_given, texts_sent
from bancada.graders.reading.amounts import amounts
from bancada.graders.reading.figures import Figure, claims_in, facts_in
from bancada.graders.reading.picking import structured
from bancada.graders.replies import Reply
from bancada.graders.texts import WithTexts, decoded, no_answer
from bancada.graders.wording import brief, several
from bancada.messages import say
from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.values import to_jsonable


@built_in
def no_invented_numbers(allowed: Iterable[Any] = ()) -> Grader:
    """Pass when every price, percentage, period of time and number of instalments in the output has a source.

    The sources are the input, the context and the tools' results. In a conversation, they are what the system had
    before each reply: the user's messages, and not the goal behind them.

    Args:
        allowed: More figures, such as `"5%"`, `"30 dias"` or 10. A text may use a case's columns.
    """
    one = isinstance(allowed, str) or not isinstance(allowed, Iterable)
    return NoInventedNumbers([allowed] if one else list(allowed))


class NoInventedNumbers(WithTexts):
    reads = "whole"
    revision = 1

    def __init__(self, allowed: Sequence[Any]) -> None:
        for item in allowed:
            require(
                is_number(item) or isinstance(item, str | Decimal),
                f'no_invented_numbers: allowed takes amounts such as "R$ 9,90", "5%" or 10, not {item!r}.',
            )
        super().__init__("no_invented_numbers", [item for item in allowed if isinstance(item, str)])
        self.constants = [float(item) for item in allowed if not isinstance(item, str)]
        for template in self.templates:
            if "{{" not in template.source and not any(amount.readings for amount in amounts(template.source)):
                raise InputError(f"no_invented_numbers: {template.name} in allowed holds no number.")

    def check(self, case: Case) -> None:
        self.texts(case)

    def grade(self, sample: Sample) -> Grade:
        sources = _Sources(sample, [*self.texts(sample.case), *self.constants])
        replies = sample.replies()
        if replies is None:
            return self._graded(sample, Reply(sample.output), sources)
        return objection([(reply, self._graded(sample, reply, sources)) for reply in replies])

    def _graded(self, sample: Sample, reply: Reply, sources: _Sources) -> Grade:
        if (empty := no_answer(Sample(sample.case, reply.value, is_field=sample.is_field))) is not None:
            return empty
        claims = list(claims_in(to_jsonable(decoded(reply.value))))
        known = sources.before(reply.step) if claims else set()
        invented = dict.fromkeys(brief(text, 24) for text, meanings in claims if known.isdisjoint(meanings))
        return graded(False, say("grades.invented", figures=several(list(invented)))) if invented else PASSED


class _Sources:
    """The figures that the system had been given, read step by step, so that nothing later bears out a reply."""

    def __init__(self, sample: Sample, allowed: list[Any]) -> None:
        self._sample = sample
        self._steps = sample.all_steps()
        self._calls = [call for call in sample.calls if call.generates]
        self._known: set[Figure] = set()
        self._waiting = [*allowed, *(sample.context or ()), *instructions_in(sample.output)]
        # With a simulated user, the input is a goal that the system never saw.
        if not sample.conversation and not any(step.kind == "user" for step in self._steps):
            self._waiting.append(sample.case.input)
        self._steps_read = self._calls_read = 0
        self._messages_read: set[int] = set()
        self._texts_read: set[str] = set()
        self._drafts: list[str] = []

    def before(self, step: int | None) -> set[Figure]:
        """The figures up to this step, or all of them. It is asked in the order of the steps."""
        end = len(self._steps) if step is None else step
        calls = self._calls_read
        for earlier in self._steps[self._steps_read : end]:
            calls += earlier.kind == "model"
            self._waiting += texts_given(earlier)
        if step is None or not any(each.kind == "model" for each in self._steps):
            calls = len(self._calls)
        if self._sample.context is None:
            for call in self._calls[self._calls_read : calls]:
                self._read_call(call)
        self._steps_read, self._calls_read = end, calls
        for source in self._waiting:
            self._known.update(facts_in(to_jsonable(structured(source))))
        self._waiting = []
        return self._known

    def _read_call(self, call: Call) -> None:
        """A draft that one call wrote and a later one was asked to revise is no source for itself."""
        for text in texts_sent(call, self._messages_read):
            if text not in self._texts_read:
                self._texts_read.add(text)
                for draft in self._drafts:
                    text = text.replace(draft, "")
                self._waiting.append(text)
        # A reply of a word or two, such as a label, may be in any source by chance.
        if call.text and len(call.text.split()) > 2:
            self._drafts.append(call.text.strip())

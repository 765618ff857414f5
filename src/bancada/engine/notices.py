"""What the engine has to say about a run's trials, beside their grades."""

from __future__ import annotations

from collections.abc import Sequence

from bancada.analysis.pairing import earlier
from bancada.analysis.report import Notice
from bancada.analysis.wording import command
from bancada.engine.rejections import last_call_error
from bancada.messages import say
from bancada.models.mending import none_succeeded
from bancada.records.baselines import Baseline
from bancada.records.cases import CaseKey
from bancada.records.runs import Run
from bancada.records.trials import Trial


def going_on(run: Run) -> str:
    """The command that finishes a run that stopped."""
    if run.kind == "regrade":
        return command(run, "regrade")
    return command(run, run.kind, f"--model {run.model} --resume" if run.model else "--resume")


class _Occurrences:
    """The trials in which one thing happened, and what the earliest case said of it."""

    def __init__(self) -> None:
        self.trials = 0
        self._details: dict[int, str] = {}

    def add(self, trial: Trial, detail: str = "") -> None:
        self.trials += 1
        self._details.setdefault(trial.position, detail.partition("\n")[0][:300].rstrip(". "))

    @property
    def detail(self) -> str:
        return self._details[min(self._details)]

    def cases(self, keys: Sequence[CaseKey]) -> list[str]:
        return [keys[position].id for position in sorted(self._details)]


class TrialNotices:
    def __init__(self, run: Run, keys: Sequence[CaseKey], baseline: Baseline | None) -> None:
        self._run = run
        self._baseline = baseline
        self._keys = keys
        self._teardowns = _Occurrences()
        self._capped = _Occurrences()
        # Scored first-look trials with calls, and those of them that answered though no call succeeded.
        self._with_calls = 0
        self._rejected = _Occurrences()
        # Those that passed all the same, on a case whose calls the model used to answer.
        self._newly_rejected = _Occurrences()

    def add(self, trial: Trial) -> None:
        if trial.teardown_error:
            self._teardowns.add(trial, trial.teardown_error)
        if trial.phase != "first" or trial.status == "unscored":
            return
        if trial.ended == "max_turns":
            self._capped.add(trial)
        if trial.calls:
            self._with_calls += 1
            if trial.answered and none_succeeded(trial.calls):
                self._rejected.add(trial, last_call_error(trial))
                before = earlier(self._baseline, self._keys[trial.position]) if self._baseline else None
                if trial.status == "passed" and before and before.called and self._run.kind != "approve":
                    self._newly_rejected.add(trial, last_call_error(trial))

    @property
    def _mostly_rejected(self) -> bool:
        """A few cases may be there to test what the system does with a rejected request. Most of them are not."""
        return self._rejected.trials * 2 > self._with_calls

    def incomplete(self) -> list[Notice]:
        if not self._mostly_rejected:
            return self._about_newly_rejected()
        said = say(
            "engine.mostly_rejected",
            n=self._rejected.trials,
            of=self._with_calls,
            error=self._rejected.detail,
            command=command(self._run, self._run.kind if self._run.fresh else "run"),
        )
        return [Notice.of("unscored", said, cases=self._rejected.cases(self._keys))]

    def _about_newly_rejected(self) -> list[Notice]:
        found = self._newly_rejected
        if not found.trials:
            return []
        commands = {"run": command(self._run, "run"), "approve": command(self._run, "approve")}
        said = say("engine.newly_rejected", n=found.trials, error=found.detail, **commands)
        return [Notice.of("unscored", said, cases=found.cases(self._keys))]

    def warnings(self) -> list[Notice]:
        found = []
        if self._rejected.trials and not self._mostly_rejected and not self._newly_rejected.trials:
            said = say("engine.rejected", n=self._rejected.trials, error=self._rejected.detail)
            found.append(Notice.of("rejected_calls", said, cases=self._rejected.cases(self._keys)))
        if self._teardowns.trials:
            said = say("engine.teardown", n=self._teardowns.trials, error=self._teardowns.detail)
            found.append(Notice.of("teardown", said, cases=self._teardowns.cases(self._keys)))
        if self._capped.trials:
            said = say("engine.max_turns", n=self._capped.trials)
            found.append(Notice.of("max_turns", said, cases=self._capped.cases(self._keys)))
        return found

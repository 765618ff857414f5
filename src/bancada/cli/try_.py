"""`bancada try`."""

from __future__ import annotations

import itertools
import sys
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from bancada.cli.cases_add import check_flags, one_of, say_added
from bancada.cli.cases_options import (
    PATH,
    Masking,
    choose_eval,
    drop_option,
    eval_option,
    file_of,
    masking_options,
    pairs,
    say,
)
from bancada.config.plan import Plan, prepare
from bancada.curation import inbox
from bancada.curation.adding import add_case
from bancada.errors import InputError
from bancada.files import command_line, display_path
from bancada.privacy.masking import Masker
from bancada.records.cases import Case
from bancada.reports.text import count, one_line
from bancada.values import as_text, to_jsonable
from bancada.workflows.try_ import ask


class _Try(click.Command):
    """A bare `--keep` keeps the question. With a column's or a field's name, it leaves that unmasked, as elsewhere."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        pairs_given = (value for flag, value in itertools.pairwise(args) if flag in ("--extra", "--expected-field"))
        names = {"input", "expected", *(pair.partition("=")[0] for pair in pairs_given)}
        for at, (flag, value) in enumerate(itertools.pairwise(list(args))):
            if flag == "--keep" and value in names:
                args[at] = "--keep-column"
        return super().parse_args(ctx, args)


@click.command("try", cls=_Try)
@click.argument("path", type=PATH)
@click.argument("question", required=False)
@click.option("--expected", metavar="TEXT", help="Keep it as a case at once, with this right answer.")
@click.option("--expected-field", multiple=True, metavar="NAME=VALUE", help="The same, with one field of the answer.")
@click.option("--keep", is_flag=True, help="Keep it with no expected value, where the graders need none.")
@click.option("--category", metavar="NAME", help="The kept case's category.")
@click.option("--dismiss", is_flag=True, help="Take it out of the inbox, without calling the system.")
@click.option("--id", "waiting_id", metavar="ID", help="Instead of QUESTION: one that waits in the inbox.")
@click.option("--extra", multiple=True, metavar="NAME=VALUE", help="Another column that the template uses.")
@eval_option
@click.option(
    "--keep-column", "keep_columns", multiple=True, metavar="NAME", help="Leave it unmasked. Also --keep NAME."
)
@drop_option
@masking_options
def command(
    path: Path,
    question: str | None,
    expected: str | None,
    expected_field: tuple[str, ...],
    keep: bool,
    category: str | None,
    dismiss: bool,
    waiting_id: str | None,
    extra: tuple[str, ...],
    eval_name: str | None,
    masking: Masking,
) -> None:
    """Ask the real system of the eval at PATH one question, and keep that as a case.

    A question that no case covers waits, masked, in NAME.inbox.jsonl, and `bancada check` fails until it is kept or
    dismissed. Without a question, this goes through the inbox.
    """
    answer = one_of("expected", expected, expected_field)
    keep = keep or answer is not None
    if question is not None and (waiting_id is not None or not question.strip()):
        raise InputError("Give a question that is not empty, or the --id of a waiting one, but not both.")
    if (keep and dismiss) or (category and not keep):
        raise InputError("To keep it, use --expected (and --category). To drop it, use --dismiss alone.")
    if (keep or dismiss) and question is None and waiting_id is None:
        raise InputError("Say which question: give its text, or its --id.")
    plan = prepare(choose_eval(path, eval_name), calls=question is not None and not dismiss)
    questions = _Questions(plan, masking, path, eval_name)
    if dismiss:
        questions.dismiss(waiting_id or questions.id_of(Case(question, extra=pairs(extra, "--extra"))))
    elif question is not None:
        questions.ask(Case(to_jsonable(question), answer, category=category, extra=pairs(extra, "--extra")), keep)
    elif waiting_id is not None and keep:
        questions.keep_waiting(waiting_id, answer, category)
    else:
        questions.review(waiting_id)


def _at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


class _Questions:
    """One eval's questions: asking one, and keeping or dismissing those that wait."""

    def __init__(self, plan: Plan, masking: Masking, path: Path, eval_name: str | None) -> None:
        self.plan = plan
        self.masking = masking
        self.masker = masking.masker(plan.folder)
        self.rules = self.masker.rules
        self.inbox = plan.beside("inbox.jsonl")
        self.again = command_line("bancada", "try", str(path), *(["--eval", eval_name] if eval_name else []))

    def id_of(self, case: Case) -> str:
        masked = Masker(self.rules).value({"input": case.input, "extra": case.extra})
        return inbox.id_of(masked["input"], masked["extra"])

    def ask(self, case: Case, keep: bool) -> None:
        plan = self.plan
        if not plan.system.fresh:
            raise InputError(f'"{plan.eval.name}" grades recorded outputs, so there is no system to ask.')
        check_flags(case, self.masking)
        if keep:
            self.check(case)
        trial = ask(plan, replace(case, id="tried", expected=None))
        answered = trial.answered and trial.status == "passed"
        say(as_text(trial.output) if answered else f"No answer: {trial.error}")
        say("")
        case = self.masking.flags.without_dropped(case, self.masker)
        coverage = inbox.Coverage(plan.cases, self.masker)
        if (position := coverage.covering(case.input, case.extra)) is not None:
            self.say_covered(position, case)
        elif keep:
            self.keep(case)
        else:
            # Into the inbox before any prompt, so that Ctrl-C loses nothing.
            waiting = inbox.put(self.inbox, case, self.masker, output=trial.output, version=plan.version.id)
            similar = coverage.similar(case.input)
            say("No case covers this question." if similar is None else "No case covers this question. The nearest:")
            if similar is not None:
                say(f"  {self.described(similar[0])}")
            if not (_at_a_terminal() and self.offer(waiting, case)):
                say(f"It waits in {display_path(self.inbox)}, and `bancada check` fails until you keep or dismiss it:")
                self.say_how(waiting.id)
        if not answered:
            click.get_current_context().exit(1 if trial.status == "crashed" else 3)

    def described(self, position: int) -> str:
        case = self.plan.cases[position]
        expects = "" if case.expected is None else f", which expects {one_line(case.expected, 60)}"
        return f'case {case.id} ({self.plan.case_set.where(position)}): "{one_line(case.input)}"{expects}'

    def say_covered(self, position: int, case: Case) -> None:
        say(f"Already covered: it is a duplicate of {self.described(position)}.")
        if case.expected is not None and not inbox.agree(self.plan.cases[position], case, self.masker):
            raise InputError(
                f"{self.plan.case_set.where(position)}: that case's label is not what --expected says. "
                "If it is wrong, correct it there. Nothing was added."
            )
        self.drop(self.id_of(case))

    def check(self, case: Case) -> None:
        """A case that the graders refuse would stop every run."""
        file_of(self.plan.eval)
        self.plan.suite.check([replace(case, id="tried")], lambda _: "the new case")

    def for_adding(self) -> dict[str, Any]:
        variables = self.plan.system.variables | self.plan.suite.columns
        return {"flags": self.masking.flags, "variables": variables}

    def keep(self, case: Case) -> None:
        added = add_case(file_of(self.plan.eval), self.plan.folder, case, self.masker, **self.for_adding())
        say_added(added, self.masker)
        self.drop(self.id_of(case))

    def keep_waiting(self, id: str, expected: Any, category: str | None) -> None:
        question = inbox.find(self.inbox, id)
        self.check(Case(question.input, expected, extra=question.extra))
        file = file_of(self.plan.eval)
        added = inbox.keep(
            self.inbox, id, file, self.plan.folder, expected, category=category, masker=self.masker, **self.for_adding()
        )
        say_added(added, self.masker)

    def drop(self, id: str) -> None:
        if any(question.id == id for question in inbox.waiting(self.inbox)):
            inbox.dismiss(self.inbox, id)

    def dismiss(self, id: str) -> None:
        say(f'Dismissed "{one_line(inbox.dismiss(self.inbox, id).input)}".')

    def offer(self, question: inbox.Question, unmasked: Case | None = None) -> bool:
        """Ask what to do with the question, and say whether it left the inbox."""
        choice = click.prompt(
            "Keep it as a case? (y)es, (n)o, (l)ater",
            type=click.Choice(["y", "n", "l"]),
            default="l",
            show_choices=False,
        )
        if choice == "n":
            self.dismiss(question.id)
        elif choice == "y":
            labelled = any(case.expected is not None for case in self.plan.cases)
            # No default: pressing Enter must not turn the system's answer into the label.
            expected = click.prompt("The right answer") if labelled else None
            category = None
            if "category" in self.plan.case_set.roles:
                category = click.prompt("Category", default="", show_default=False).strip() or None
            if unmasked is None:
                self.keep_waiting(question.id, expected, category)
            else:
                self.check(case := replace(unmasked, expected=expected, category=category))
                self.keep(case)
        return bool(choice != "l")

    def review(self, only: str | None) -> None:
        questions = inbox.waiting(self.inbox, self.plan.cases) if only is None else [inbox.find(self.inbox, only)]
        say(
            f"{count(len(questions), 'question')} waiting in {display_path(self.inbox)}."
            if questions
            else "The inbox is empty."
        )
        for question in questions:
            say(f"\n{question.id}  {one_line(question.input, 200)}")
            if question.output is not None:
                say(f"  answered: {one_line(question.output, 200)}")
            if _at_a_terminal():
                self.offer(question)
        if questions and not _at_a_terminal():
            say("")
            self.say_how("ID")

    def say_how(self, id: str) -> None:
        labelled = any(case.expected is not None for case in self.plan.cases)
        say(f"  {self.again} --id {id} {'--expected ANSWER' if labelled else '--keep'}")
        say(f"  {self.again} --id {id} --dismiss")

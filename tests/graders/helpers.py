from pathlib import Path

from bancada.graders.base import Sample
from bancada.graders.suite import GraderSuite
from bancada.records.cases import Case
from bancada.threads import wait_for


def grades(graders, output, expected=None, *, input="pergunta", extra=None, kept=None, **sample):
    """What a run would store, after the checks that a run would make."""
    suite = GraderSuite(graders, Path.cwd())
    case = Case(input, expected, id="c1", extra=extra or {})
    suite.check([case], lambda position: f"cases.csv, line {position + 2}")
    if not suite.is_async:
        return suite.grade(Sample(case, output, **sample))
    try:
        return wait_for(suite.agrade(Sample(case, output, **sample), kept or {}))
    finally:
        wait_for(suite.aclose())


def grade(grader, *args, **options):
    return grades([grader], *args, **options)[0]


def status(grader, *args, **options):
    return grade(grader, *args, **options).status

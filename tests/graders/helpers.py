from pathlib import Path

from bancada.graders.grading import Grading, Sample
from bancada.records import Case
from bancada.threads import wait_for


def grades(graders, output, expected=None, *, input="pergunta", extra=None, kept=None, **sample):
    """What a run would store, after the checks that a run would make."""
    grading = Grading(graders, Path.cwd())
    case = Case(input, expected, id="c1", extra=extra or {})
    grading.check([case], lambda position: f"cases.csv, line {position + 2}")
    if not grading.is_async:
        return grading.grade(Sample(case, output, **sample))
    try:
        return wait_for(grading.agrade(Sample(case, output, **sample), kept or {}))
    finally:
        wait_for(grading.aclose())


def grade(grader, *args, **options):
    return grades([grader], *args, **options)[0]


def status(grader, *args, **options):
    return grade(grader, *args, **options).status

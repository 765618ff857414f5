"""A system whose every answer the test decides, and short ways to run it in this process."""

import itertools
import threading
from collections import Counter

from bancada import Case, Eval


class Scripted:
    """Answers "ok", but for the inputs in `script`: each of those gives its answers in turn, the last one for ever.

    An answer that is an exception is raised.
    """

    def __init__(self):
        self.calls = Counter()
        self._answers = {}
        self._lock = threading.Lock()

    def script(self, **answers):
        self.calls.clear()
        lists = {name: given if isinstance(given, list) else [given] for name, given in answers.items()}
        self._answers = {name: itertools.chain(given, itertools.repeat(given[-1])) for name, given in lists.items()}
        return self

    def __call__(self, text):
        with self._lock:
            self.calls[text] += 1
            answer = next(self._answers[text]) if text in self._answers else "ok"
        if isinstance(answer, BaseException):
            raise answer
        return answer


def cases_in(**sizes):
    """`cases_in(a=2)` gives the cases a0 and a1, in category a."""
    return [
        Case(f"{name}{n}", "ok", id=f"{name}{n}", category=name) for name, size in sizes.items() for n in range(size)
    ]


def wrong(name, numbers):
    return {f"{name}{n}": "bad" for n in numbers}


def eval_of(folder, cases, system, **settings):
    return Eval("t", cases=cases, system=system, baseline=folder / "t.baseline.jsonl", **settings)


def codes(notices):
    return [notice["code"] for notice in notices]

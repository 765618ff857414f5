"""A small project in a git repository, whose cases, system and settings a test changes."""

import subprocess

APP = """
import pathlib
WRONG = {}

def f(text):
    with pathlib.Path("calls.log").open("a") as log:
        log.write("x")
    if text == "q0" and pathlib.Path("down").exists():
        raise ConnectionError
    return "bad" if text in WRONG else "ok"
"""


def git(*arguments, check=True):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.test"]
    return subprocess.run(["git", *identity, *arguments], check=check, capture_output=True).returncode


class Shop:
    """Its cases are q0, q1 and so on, in the categories a and b by turns."""

    def __init__(self, project, size=8):
        self.project, self.root = project, project.root
        self.bancada, self.write, self.read = project.bancada, project.write, project.read
        self.rows = [self.row(n) for n in range(size)]
        self.write(".gitignore", "*.log\n__pycache__\n")
        self.write("calls.log", "")
        self.cases(self.rows)
        self.settings()
        self.breaks()

    @staticmethod
    def row(n, **more):
        return {"id": f"q{n}", "input": f"q{n}", "expected": "ok", "category": "ab"[n % 2], **more}

    def cases(self, rows):
        self.project.jsonl("c.jsonl", rows)

    def settings(self, text=""):
        self.write("t_eval.yaml", f"cases: c.jsonl\nsystem: app:f\n{text}\n")

    def breaks(self, *wrong):
        self.write("app.py", APP.format(list(wrong)))

    def calls(self):
        """How often the system was called since this was last asked."""
        made = len(self.read("calls.log"))
        self.write("calls.log", "")
        return made

    def commit(self):
        git("init", "-q", "-b", "main")
        git("add", ".")
        git("commit", "-qm", "Change")

    def approved(self):
        assert self.bancada("approve").code == 0
        self.commit()
        self.calls()
        return self

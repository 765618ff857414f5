"""A review queue as a person works it."""

from pathlib import Path

from playwright.sync_api import expect

from bancada.curation import inbox
from bancada.privacy.masking import Masker
from bancada.records.cases import Case

CPF, OTHER_CPF = "529.982.247-25", "111.444.777-35"


def write_eval(graders, system="str", cases="cases.jsonl", name="nf"):
    Path(f"{name}_eval.py").write_text(
        "from bancada import Eval, Recorded\nfrom bancada.graders import *\n"
        f"it = Eval({name!r}, cases={cases!r}, system={system}, graders={graders})\n",
        encoding="utf-8",
    )


def tried(*questions, output=None, name="support"):
    for question in questions:
        inbox.put(Path(f"{name}.inbox.jsonl").resolve(), Case(question), Masker(), output=output)


class Queue:
    def __init__(self, page):
        self.page = page
        self.node = page.locator(".queue")

    def shows(self, text):
        expect(self.node).to_contain_text(text)

    def press(self, *keys):
        """Each key once the queue takes it."""
        for key in keys:
            self.page.locator(".queue:not([aria-busy])").wait_for()
            self.page.keyboard.press(key)

    def box(self, name="The right answer"):
        return self.page.locator(".box", has=self.page.locator("label", has_text=name)).locator("input, textarea")

    def save(self, **texts):
        for name, text in texts.items():
            self.box(name).fill(text)
        self.press("Enter")

    def saved(self):
        expect(self.node.get_by_role("status")).to_contain_text("Saved")

"""Real runs, made in this process, for the tests of report files."""

from pathlib import Path

from bancada import Case, Eval
from bancada.evals.launch import Launch, Options
from bancada.evals.plan import prepare
from bancada.reports.files import write_reports

ENDINGS = ("md", "xml", "csv", "json", "html")


def outcome(cases, system=str, name="support", model=None, options=None, **settings):
    built = Eval(name, cases=cases, system=system, **settings)
    built._file, built._folder = None, Path.cwd()
    return Launch(prepare(built, model=model), Options(**options or {})).go()


def good(number, category="servico"):
    """Cases that the default system, which echoes its input, gets right."""
    return [Case(f"{category} {n}", f"{category} {n}", id=f"{category}-{n}", category=category) for n in range(number)]


def bad(number, category="desconto"):
    return [Case(f"bruto {n}", "liquido", id=f"{category}-{n}", category=category) for n in range(number)]


def written(ending, *outcomes, unmasked=False):
    write_reports(outcomes, [f"report.{ending}"], unmasked=unmasked)
    return Path(f"report.{ending}").read_bytes().decode("utf-8-sig")

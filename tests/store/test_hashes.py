"""Hashes and field names are in users' baselines, calibrations and stores. golden.json was written by 59d7392."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import msgspec
import pytest

from bancada import graders
from bancada.analysis.report import Report
from bancada.config.plan import prepare
from bancada.graders.suite import GraderSuite
from bancada.records.cases import Case
from bancada.records.runs import Run
from bancada.records.trials import Trial

FIXTURE = Path(__file__).parent.parent / "fixtures" / "hashes"
GOLDEN = json.loads((FIXTURE / "golden.json").read_text(encoding="utf-8"))


@pytest.fixture
def pinned(tmp_path, monkeypatch):
    shutil.copytree(FIXTURE, tmp_path, dirs_exist_ok=True)
    monkeypatch.syspath_prepend(tmp_path)
    yield runpy.run_path(str(tmp_path / "pinned.py"))
    del sys.modules["systems"]


def grader_hashes(pinned):
    return {name: GraderSuite([grader], Path.cwd()).info[0].digest for name, grader in pinned["GRADERS"].items()}


def version_hashes(pinned):
    # These two cover the file that pins them. The text files that it names now count too, unless they are left out.
    for name in ("partial", "object"):
        pinned["VERSIONS"][name].watch = ["!*.txt", "!*.md"]
    return {name: prepare(each, calls=False).version.id for name, each in pinned["VERSIONS"].items()}


def case_hashes(pinned):
    return {key.id: key.hash for key in prepare(pinned["CASES"], calls=False).keys}


def field_paths(kind, path):
    """Every field of a record and of the records inside it, as "trial.grades.status"."""
    if isinstance(kind, msgspec.inspect.StructType):
        for field in kind.fields:
            yield f"{path}.{field.encode_name}"
            yield from field_paths(field.type, f"{path}.{field.encode_name}")
        return
    inner = [getattr(kind, name, None) for name in ("type", "item_type", "value_type")]
    for each in filter(None, [*inner, *getattr(kind, "types", ())]):
        yield from field_paths(each, path)


def stored_fields():
    records = {"case": Case, "run": Run, "trial": Trial, "report": Report}
    return [path for name, record in records.items() for path in field_paths(msgspec.inspect.type_info(record), name)]


def test_graders_keep_their_digests(pinned):
    assert grader_hashes(pinned) == GOLDEN["graders"]


def test_no_two_pinned_graders_share_a_digest_unless_they_grade_alike():
    alike = {"judge, file"}
    digests = [digest for name, digest in GOLDEN["graders"].items() if name not in alike]
    assert len(set(digests)) == len(digests)


def test_every_built_in_of_that_release_is_pinned_and_still_there():
    assert len(set(graders.__all__) & GOLDEN["graders"].keys()) == 19


def test_systems_keep_their_versions(pinned):
    assert version_hashes(pinned) == GOLDEN["versions"]


def test_cases_keep_their_ids_and_hashes(pinned):
    assert case_hashes(pinned) == GOLDEN["cases"]


def test_stored_fields_keep_their_names():
    assert set(GOLDEN["fields"]) - set(stored_fields()) == set()

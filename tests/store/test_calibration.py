from pathlib import Path

import pytest
from msgspec.structs import replace

from bancada.analysis.calibration import summarise
from bancada.errors import InputError
from bancada.records.grades import GraderInfo
from bancada.store.calibration import read_calibrations, save_calibrations

FIXTURE = Path(__file__).parent.parent / "fixtures/formats/calibration-1.json"
DIGEST = "0123456789ab"


def test_format_1_opens_and_corrects_a_rate():
    calibration = read_calibrations(FIXTURE)[DIGEST]
    summary = summarise(GraderInfo("judge", DIGEST, "", True), calibration, 0.8, 200)
    assert (summary.status, summary.corrected) == ("not_trusted", pytest.approx(6 / 7))
    assert summarise(GraderInfo("judge", "another", "", True), calibration, 0.8, 200).status == "uncalibrated"
    assert summarise(GraderInfo("judge", DIGEST, "", True), calibration, None, 0).corrected is None


def test_saving_keeps_the_other_judges():
    path, first = Path("e.calibration.json"), read_calibrations(FIXTURE)[DIGEST]
    assert read_calibrations(path) == {}
    save_calibrations(path, [first])
    assert path.read_text() == FIXTURE.read_text()
    save_calibrations(path, [replace(first, digest="b")])
    save_calibrations(path, [replace(first, true_pass=50)])
    assert {key: judge.true_pass for key, judge in read_calibrations(path).items()} == {DIGEST: 50, "b": 45}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 2, "other": []}', "Upgrade Bancada"),
        ("<<<<<<< HEAD\n{}", "merge-conflict"),
        ("", "is damaged"),
        (FIXTURE.read_text().replace("45", "-45"), "is damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_and_left_untouched(text, message):
    path = Path("e.calibration.json")
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        save_calibrations(path, [])
    assert path.read_text() == text

import json

import pytest

from bancada import Eval, Output
from bancada.graders import exact, fields, label

KEY = "Zx81-a-key-that-must-not-be-stored"


@pytest.mark.parametrize(
    ("output", "expected", "grader"),
    [
        (f"refused {KEY}", "ok", exact()),
        (f"refused {KEY}", "ok", label()),
        (f"{'x' * 50} {KEY}", "ok", label()),
        ({"total": KEY}, {"total": "1"}, fields()),
        (Output("no", context=[f"key: {KEY}"]), "ok", exact()),
    ],
)
def test_a_key_that_the_system_gives_back_is_in_no_grade_report_or_store(
    tmp_path, monkeypatch, output, expected, grader
):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    report = Eval("t", cases=[("a", expected)], system=lambda text: output, graders=[grader]).run().to_dict()
    stored = b"".join(path.read_bytes() for path in (tmp_path / ".bancada").glob("runs.*"))
    assert report["overall"]["rate"] == 0
    assert KEY[:8].lower() not in (json.dumps(report) + stored.decode("latin-1")).lower()

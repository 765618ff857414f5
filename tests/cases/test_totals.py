import io
import zipfile

import pytest


def with_saved_results(path):
    """As Excel saves it: openpyxl leaves each formula's result empty."""
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            for empty in (b"<v></v>", b"<v/>", b"<v />"):
                content = content.replace(empty, b"<v>6</v>")
            new.writestr(name, content)


@pytest.mark.parametrize(
    ("last", "is_case"),
    [
        (["Total", "=SUM(B2:B3)"], False),
        (["TOTAL GERAL", "=SUBTOTAL(109,Tabela1[esperado])"], False),
        (["Total", 6], True),
        (["Total da nota?", "=SUM(C4:D4)"], True),
        (["Quanto deu tudo?", "=SUM(B2:B3)"], True),
    ],
)
def test_a_row_of_totals_is_no_case(bancada, project, workbook, load, last, is_case):
    workbook("c.xlsx", Casos=[["entrada", "esperado"], ["1+1", 2], ["2+2", 4], last])
    with_saved_results(project.root / "c.xlsx")
    inputs = ["1+1", "2+2", last[0]] if is_case else ["1+1", "2+2"]
    assert [case.input for case in load("c.xlsx")] == inputs
    assert bancada("cases", "add", "c.xlsx", "--input", "3+4", "--expected", "7").code == 0
    assert [case.input for case in load("c.xlsx")] == [*inputs, "3+4"]

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrsr.io import table


@pytest.mark.parametrize(
    "text", ["\ufeffPath;Split\r\na.nii;train\r\n", "My scans\n\npath\tsplit\n a.nii \ttrain\n\n"]
)
def test_tables_read_as_people_save_them(text, tmp_path):
    (tmp_path / "m.csv").write_bytes(text.encode())
    assert table.read(tmp_path / "m.csv", ["path"]).rows == [{"path": "a.nii", "split": "train"}]


@given(st.text("=+-@'\",;a é", min_size=1).map(str.strip).filter(bool))
def test_text_survives_a_table_and_is_never_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "t.csv"
    table.write([{"subject": text, "score": -1.5}], path)
    assert list(csv.reader(path.read_text().splitlines()))[1][0][0] not in "=+-@"
    assert table.read(path, ["subject"]).rows == [{"subject": text, "score": "-1.5"}]

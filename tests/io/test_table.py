import csv
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrsr.io import table
from mrsr.utils.errors import InputError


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


@pytest.mark.parametrize("row", [b"b,high", b'b,"1,234"', b"b,1,2", b"\xe9,1"])
def test_an_error_names_the_row(row, tmp_path):
    (tmp_path / "t.csv").write_bytes(b"Title\nsubject,psnr\na,1\n\n" + row)
    with pytest.raises(InputError, match="row 5"):
        table.read(tmp_path / "t.csv", ["subject"]).numbers("psnr")


def test_a_name_that_is_not_utf8_survives_a_utf8_table(tmp_path):
    table.write(rows := [{"path": os.fsdecode(b"caf\xe9.nii")}], tmp_path / "t.csv")
    assert table.read(tmp_path / "t.csv", ["path"]).rows == rows


def test_with_semicolons_a_comma_is_the_decimal_mark(tmp_path):
    (tmp_path / "t.csv").write_text("subject;psnr\na;31,234\n")
    assert table.read(tmp_path / "t.csv", ["subject"]).numbers("psnr") == [31.234]

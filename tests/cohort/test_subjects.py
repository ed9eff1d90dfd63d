import pytest

from mrsr.cohort import subjects


@pytest.mark.parametrize(
    "column", ["subject", "subject_id", "participant_id", "patient id", "subjid", "ptid"]
)
def test_a_persons_column_has_many_names(column):
    assert subjects.from_row({"path": "a.nii", "id": "7", "patient": "yes", column: "p1"}) == "p1"


def test_other_columns_name_no_one():
    assert subjects.from_row({"path": "a.nii", "scan_id": "7", "case": "1", "subject_age": "40"}) == ""


def test_scans_that_any_clue_connects_get_one_name():
    assert subjects.unified(["P1", "b", "sub-p1", "c", "d"], [[], [1], [1, 2], [2], [3]]) == ["P1"] * 4 + [
        "d"
    ]


def test_a_missing_value_names_no_one():
    assert subjects.from_row({"participant_id": "n/a"}) == ""

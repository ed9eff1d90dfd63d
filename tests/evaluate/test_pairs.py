import pytest

from mrsr.evaluate import pairs
from mrsr.utils.errors import InputError

COMMON = pairs.Pair("truth.nii", "", None, None, None, {"site": "a", "factor": "2"})


def test_methods_are_named_by_whole_paths_only_if_their_files_names_clash():
    assert [pair.method for pair in pairs.against(["a/x.nii", "b/y.nii"], COMMON)] == [None, None]
    assert [pair.method for pair in pairs.against(["a/x.nii", "b/x.nii"], COMMON)] == ["a/x.nii", "b/x.nii"]


def test_a_tables_paths_start_from_it_and_its_other_columns_are_tags(tmp_path):
    (tmp_path / "p.csv").write_text("reference,estimate,site,psnr\nt.nii,lean/sub-1/anat/sub-1_T1w.nii,b,9\n")
    (pair,) = pairs.read(str(tmp_path / "p.csv"), COMMON)
    assert (pair.reference, pair.method) == (str(tmp_path / "t.nii"), "lean")
    assert pair.tags == {"site": "b", "factor": "2"}


@pytest.mark.parametrize(
    ("rows", "cause"), [("", "no rows"), ("a.nii,\n", "lacks"), ("a/t.nii,x.nii\nb/t.nii,y.nii\n", "several")]
)
def test_an_unusable_table_is_refused(rows, cause, tmp_path):
    (tmp_path / "p.csv").write_text("reference,estimate\n" + rows)
    with pytest.raises(InputError, match=cause):
        pairs.read(str(tmp_path / "p.csv"), COMMON)

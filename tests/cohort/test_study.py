import pytest

from mrsr.cohort import manifests, study
from mrsr.cohort.manifests import Entry
from mrsr.utils.errors import InputError


def test_a_study_has_plain_links_and_a_manifest_for_each_contrast(tmp_path):
    listed = [("a b$.nii", "T1w", "train"), ("c.mgz", "T1", "val"), ("d.nii", "", "test")]
    entries = [Entry(tmp_path / name, name[0], contrast, split) for name, contrast, split in listed]
    for entry in entries:
        entry.path.touch()
    study.lay_out(entries, tmp_path / "study")
    whole = manifests.read(tmp_path / "study/all.csv")
    assert [entry.path.resolve() for entry in whole] == [entry.path for entry in entries]
    assert whole[0].path == tmp_path / "study/train/T1/0001-a-b.nii.gz"
    assert manifests.read(tmp_path / "study/T1.csv") == whole[:2]


def test_a_missing_scan_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match="a.nii is missing"):
        study.lay_out([Entry(tmp_path / "a.nii", "a", "", "test")], tmp_path / "study")
    assert not list(tmp_path.iterdir())

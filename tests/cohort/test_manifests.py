from collections import Counter

import pytest

from mrsr.cohort import manifests
from mrsr.utils.errors import InputError


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.mark.parametrize(
    "layout", ["IXI{0:03}-Guys-0{0}-{1}.nii.gz", "sub-{0}/ses-1/anat/sub-{0}_ses-1_{1}w.nii.gz"]
)
def test_subjects_are_split_70_12_18_across_contrasts(layout, tmp_path):
    names = [layout.format(n, contrast) for n in range(100) for contrast in ("T1", "T2")]
    entries = manifests.load(touch(tmp_path, [*names, "derivatives/x.nii", ".hidden.nii"]), seed=0)
    assert Counter(e.split for e in entries) == {"train": 140, "val": 24, "test": 36}
    assert len({(e.subject, e.split) for e in entries}) == 100
    assert len({e.contrast for e in entries}) == 2


@pytest.mark.parametrize(
    "layout", ["{1}/p{0}.nii", "p{0}/anat/{1}.nii", "raw/p{0}_{1}w.nii.gz", "site/sub-{0}/{1}.mgz"]
)
def test_one_persons_scans_are_one_subject(layout, tmp_path):
    entries = manifests.load(
        touch(tmp_path, [layout.format(n, c) for n in range(5) for c in ("T1", "T2")]), 0
    )
    assert (
        len({(e.subject, e.split) for e in entries})
        == len({(e.subject, e.contrast) for e in entries}) / 2
        == 5
    )


def test_a_resumed_run_keeps_its_split_whatever_the_seed(tmp_path):
    first = manifests.load(touch(tmp_path / "scans", [f"{n}.nii" for n in range(9)]), seed=5)
    manifests.save(first, tmp_path / "split.csv")
    assert manifests.as_before(manifests.load(tmp_path / "scans", seed=0), tmp_path / "split.csv") == first


def test_a_saved_split_reads_back(tmp_path):
    entries = manifests.load(touch(tmp_path / "scans", ["=a,1.nii", "b.nii.gz", "c.mgz"]), seed=3)
    manifests.save(entries, tmp_path / "split.csv")
    assert manifests.load(tmp_path / "split.csv", seed=9) == entries


def test_a_subject_in_two_splits_is_refused(tmp_path):
    (tmp_path / "m.csv").write_text("path,subject,split\na.nii,s,train\nb.nii,s,val\n")
    with pytest.raises(InputError, match="subject s is in two splits"):
        manifests.load(tmp_path / "m.csv", seed=0)

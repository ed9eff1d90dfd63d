from helpers import mrsr, put_scan, refusal

from mrsr.cohort import manifests


def test_a_subjects_scans_stay_in_one_split_and_an_earlier_study_is_kept(tmp_path):
    for subject in range(6):
        for contrast in ("T1w", "T2w"):
            put_scan(tmp_path / f"in/sub-{subject}_{contrast}.nii", subject)
    mrsr("split", tmp_path / "in", tmp_path / "study")
    entries = manifests.read(tmp_path / "study/all.csv")
    assert len(entries) == 12 and len({(entry.subject, entry.split) for entry in entries}) == 6
    assert {entry.split for entry in entries} == {"train", "val", "test"}
    assert "it exists" in refusal("split", "--test-only", tmp_path / "in", tmp_path / "study")
    assert manifests.read(tmp_path / "study/all.csv") == entries


def test_every_scan_can_be_a_test_scan(scans, tmp_path):
    mrsr("split", "--test-only", scans, tmp_path / "study")
    assert sorted(link.resolve() for link in tmp_path.glob("study/test/T1/*")) == sorted(scans.iterdir())


def test_the_subjects_found_are_noted(tmp_path):
    for name in ("pre/p1", "pre/p2", "post/p1", "post/p2"):
        put_scan(tmp_path / f"in/{name}.nii")
    note = mrsr("split", tmp_path / "in", tmp_path / "study").stderr.decode()
    assert "found 2 subjects in 4 scans; one has post/p1.nii, pre/p1.nii; another" in note

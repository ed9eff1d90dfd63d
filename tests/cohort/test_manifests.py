import uuid
from collections import Counter
from dataclasses import replace

import pytest

from mrsr.cohort import manifests
from mrsr.cohort.manifests import Entry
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


def listed(path, header, rows):
    path.write_text("\n".join([header, *rows]))
    return path


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("path,Subject ID", "{0}{1}.nii,p{0}"),
        ("path,id", "{0}{1}.nii,p{0}"),
        ("path,id", "sub-{0}_run-{1}_T1w.nii,{0}{1}"),
        ("path", "data/p{0}/T{1}.nii"),
        ("path", "visit{1}/p{0}_run-{1}_T1.nii"),
        ("path", "sub-{0}/scan{1}.nii"),
        ("path,subject", "{0}.nii,{0}{1}"),
    ],
)
def test_a_manifest_keeps_one_person_in_one_split(header, row, tmp_path):
    rows = [row.format(person, scan) for person in range(6) for scan in (1, 2)]
    entries = manifests.load(listed(tmp_path / "m.csv", header, rows), seed=0)
    assert [(e.subject, e.split) for e in entries[::2]] == [(e.subject, e.split) for e in entries[1::2]]
    assert len({entry.subject for entry in entries}) == 6


def test_a_row_without_its_subject_is_not_split_by_chance(tmp_path):
    with pytest.raises(InputError, match="c.nii has no subject"):
        manifests.read(listed(tmp_path / "m.csv", "path,subject", ["a.nii,p1", "b.nii,p2", "c.nii,"]))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("path,split", "{0}.nii,{1}"),
        ("path,Set", "{0}.nii,{1}"),
        ("path", "{1}/{0}.nii"),
        ("", "T1/{1}/{0}.nii"),
    ],
)
def test_a_split_is_heeded_however_it_is_given(header, row, tmp_path):
    rows = [row.format(*each) for each in enumerate(["Testing", "training", "validation"])]
    source = listed(tmp_path / "m.csv", header, rows) if header else touch(tmp_path, rows)
    assert {e.path.stem: e.split for e in manifests.read(source)} == {"0": "test", "1": "train", "2": "val"}


def test_a_test_and_a_retest_are_not_splits(tmp_path):
    names = [f"sub-{n}/{visit}/T1.nii" for n in range(3) for visit in ("test", "retest")]
    assert {entry.split for entry in manifests.read(touch(tmp_path, names))} == {""}


def test_a_resumed_run_keeps_its_split_whatever_the_scans_are_now_called(tmp_path):
    first = manifests.load(touch(tmp_path / "scans", [f"{n}.nii" for n in range(9)]), seed=5)
    manifests.save(first, tmp_path / "split.csv")
    renamed = listed(tmp_path / "m.csv", "path,subject", [f"scans/{n}.nii,p{n}" for n in range(9)])
    for source in (tmp_path / "scans", renamed):
        entries, absent = manifests.as_before(manifests.read(source), tmp_path / "split.csv")
        assert [(e.path, e.split) for e in entries] == [(e.path, e.split) for e in first] and not absent


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        (None, "test", "test"),
        (None, "val", "val"),
        (None, "", "train"),
        ("test", "train", "test"),
        ("train", "val", None),
        ("val", "test", None),
    ],
)
def test_a_resumed_run_learns_nothing_from_a_held_out_subject(before, now, expected, tmp_path):
    others = [Entry(tmp_path / f"{split}.nii", split, "", split) for split in ("train", "val")]
    scan = Entry(tmp_path / "c.nii", "c", "", now)
    manifests.save(others + [replace(scan, split=before)] * bool(before), tmp_path / "split.csv")
    if expected:
        assert manifests.as_before([*others, scan], tmp_path / "split.csv")[0][-1].split == expected
    else:
        with pytest.raises(InputError, match=f"subject c in {before}"):
            manifests.as_before([*others, scan], tmp_path / "split.csv")


def test_a_saved_split_reads_back(tmp_path):
    entries = manifests.load(touch(tmp_path / "scans", ["=a,1.nii", "b.nii.gz", "c.mgz"]), seed=3)
    manifests.save(entries, tmp_path / "split.csv")
    assert manifests.load(tmp_path / "split.csv", seed=9) == entries


@pytest.mark.parametrize("other", ["b.nii,s,val", "b.nii,sub-S,validation", "./a.nii,t,val"])
def test_a_subject_in_two_splits_is_refused(other, tmp_path):
    with pytest.raises(InputError, match="subject s is in two splits"):
        manifests.read(listed(tmp_path / "m.csv", "path,subject,split", ["a.nii,s,train", other]))


@pytest.mark.parametrize("listing", [False, True])
@pytest.mark.parametrize(
    ("layout", "variants", "people"),
    [
        ("{1}/p{0:02}.nii", "baseline followup", 2),
        ("{1}/P{0:02}.nii", "T1 T2 DWI T1c", 3),
        ("{1}/p{0}/t2.nii", "2019 2020", 12),
        ("{1}/{0:03}.nii", "T1 DWI pre post", 15),
        ("BraTS_{0:02}_{1}.nii", "t1 t1ce t2 flair", 3),
        ("OAS2_{0:04}_{1}/mpr-1.nii", "MR1 MR2", 6),
        ("P{0:02}_t2_tse_{1}.nii", "tra cor", 6),
        ("P{0:02}/{1}.nii", "03 04 05 06 07 08 09 10 11 12", 2),
        ("{0:03}/t2_tse_{1}.nii", "p2 p3", 3),
        ("{1}_{0:03}.nii", "axial coronal", 6),
        ("{2}_{1}.nii", "t1ce dwi", 3),
        ("{2}/2020{0:02}{1}.nii", "01 02 03 04 05 06", 3),
    ],
)
def test_people_are_told_from_visits_and_sequences(layout, variants, people, listing, tmp_path):
    names = ["ann", "bob", "cy"] * 5
    whose = {layout.format(n + 1, each, names[n]): n for n in range(people) for each in variants.split()}
    source = listed(tmp_path / "m.csv", "path", whose) if listing else touch(tmp_path, whose)
    found = {(whose[e.path.relative_to(tmp_path).as_posix()], e.subject) for e in manifests.load(source, 0)}
    assert len(found) == len({subject for _, subject in found}) == people


@pytest.mark.parametrize("layout", ["{1}/scan{0}.nii", "{1}/{0:03}.nii"])
def test_folders_that_may_be_people_or_visits_are_refused(layout, tmp_path):
    touch(tmp_path, [layout.format(n, word) for n in range(4) for word in ("ann", "bob")])
    with pytest.raises(InputError, match="columns path and subject"):
        manifests.load(tmp_path, 0)


def test_a_guess_does_not_overrule_a_given_split(tmp_path):
    names = [
        f"{split}/{group}_{n:02}.nii" for split, group in [("train", "hc"), ("val", "ms")] for n in range(3)
    ]
    assert len({entry.subject for entry in manifests.read(touch(tmp_path, names))}) == 6


def test_names_that_are_hashes_stay_apart(tmp_path):
    names = [f"{uuid.uuid5(uuid.NAMESPACE_OID, str(n))}.nii" for n in range(100)]
    assert len({entry.subject for entry in manifests.read(touch(tmp_path, names))}) == 100

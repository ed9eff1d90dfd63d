import os
from itertools import permutations
from pathlib import Path

import pytest

from mrsr.cohort import folders


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.touch()


def found():
    return [path.as_posix() for path in folders.search(Path("in"))]


def test_a_scan_with_many_names_is_found_once_under_its_own():
    touch("in/z/t2.nii", *(f"in/{n}/notes" for n in "abcdefghijkl"))
    for here, there in permutations("abcdefghijklz", 2):
        Path(f"in/{here}/{there}").symlink_to(f"../{there}")
    Path("in/latest.nii").symlink_to("z/t2.nii")
    assert found() == ["z/t2.nii"]


def test_links_to_folders_outside_are_left_out_but_linked_files_are_not(caplog):
    touch("in/t2.nii", "other/t1.nii")
    for name, target in [("up", ".."), ("aside", "../other"), ("t1.nii", "../other/t1.nii")]:
        Path("in", name).symlink_to(target)
    assert found() == ["t1.nii", "t2.nii"] and "2 links" in caplog.text


def test_a_collection_of_links_is_followed_but_never_upwards():
    touch("in/notes", "store/a/t2.nii", "store/b/t2.nii")
    for name, target in [
        ("in/a", "../store/a"),
        ("in/c", "../store/a"),
        ("in/up", ".."),
        ("store/a/b", "../b"),
    ]:
        Path(name).symlink_to(target)
    assert found() == ["a/t2.nii"]


def test_pairs_are_found_once_and_pipes_never():
    touch(
        *(f"in/{n}" for n in ("a.hdr", "a.img", "b+orig.HEAD", "b+orig.BRIK.gz", "c.mnc", "d.dcm", ".e.nii"))
    )
    os.mkfifo("in/f.nii")
    assert found() == ["a.hdr", "b+orig.HEAD", "c.mnc"]


def test_scans_of_formats_that_are_not_read_are_noted(caplog):
    touch("in/p1/t2.nii", "in/p2/t2.nrrd", "in/p3/t2.MHA", "in/notes.txt")
    assert found() == ["p1/t2.nii"] and "left out 2 files" in caplog.text and "t2.nrrd" in caplog.text

import os
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from helpers import held_under, put_scan

HALVE = "downsample --factor 2"


@pytest.mark.parametrize(
    "line", [f"{HALVE} a.nii b.nii", "denoise --method patch-pca --residual b.nii a.nii c.nii"]
)
@pytest.mark.parametrize("content", [slice(None), slice(400), slice(9)], ids=["scan", "cut short", "no scan"])
def test_a_users_file_is_replaced_only_by_force(line, content, run):
    put_scan("a.nii")
    Path("b.nii").write_bytes(put_scan("b.nii", 1).read_bytes()[content])
    before = held_under(".")
    assert "--force" in run(line, 1) and held_under(".") == before
    run(f"{line} --force")
    assert nib.load("b.nii").header["descrip"].item().startswith(b"mrsr")


def test_an_empty_file_an_output_and_the_input_itself_are_replaced(run):
    put_scan("a.nii")
    Path("b.nii").touch()
    for line in ("a.nii b.nii", "a.nii ./a.nii", "a.nii b.nii"):
        run(f"{HALVE} {line}")
    assert nib.load("b.nii").shape == (2, 2, 2)


@pytest.mark.parametrize("option", ["", "--skip-existing"])
def test_another_scans_output_is_neither_skipped_nor_replaced(option, run):
    run(f"{HALVE} --out-dir out {put_scan('a/t2.nii')}")
    before = held_under("out")
    assert "other voxels" in run(f"{HALVE} {option} --out-dir out {put_scan('b/t2.nii', 1)}", 1)
    assert held_under("out") == before
    run(f"{HALVE} {option} --force --out-dir out b")
    run(f"{HALVE} --out-dir fresh b")
    assert held_under("out") == held_under("fresh")


@pytest.mark.parametrize(("ending", "text"), [("json", '{"EchoTime": 1}'), ("bval", "0")])
def test_an_output_is_stale_by_content_and_not_by_date(ending, text, run):
    line = f"{HALVE} --skip-existing --out-dir out in"
    put_scan("in/t2.nii")
    run(line)
    os.utime("out/t2.nii", (1, 1))
    run(line)
    assert Path("out/t2.nii").stat().st_mtime == 1
    put_scan("in/t2.nii", **{ending: text})
    run(line)
    assert Path(f"out/t2.{ending}").exists()


def test_an_output_without_a_digest_is_still_mrsrs(run):
    for line in ("in/low.nii.gz out/low.nii.gz", "--out-dir out in"):
        put_scan("in/low.nii.gz")
        Path("out").mkdir(exist_ok=True)
        shutil.copy(Path(__file__).parents[1] / "data/0.2.0/low.nii.gz", "out")
        run(f"{HALVE} {line}")
        assert nib.load("out/low.nii.gz").shape == (4, 4, 5)


@pytest.mark.parametrize("command", ["infer", "uncertainty"])
@pytest.mark.parametrize(
    "option", ["--guide {}", "--like {}", "--like grid.nii --transform {}", "--guide T1w", "--guide link.nii"]
)
def test_not_even_force_replaces_a_file_that_an_option_reads(command, option, run):
    for name in ("sub-1_T2w.nii", "grid.nii", kept := "sub-1_T1w.nii"):
        put_scan(name)
    if "--transform" in option:
        np.savetxt(kept, np.eye(4))
    Path("link.nii").symlink_to(kept)
    before = held_under(".")
    run(f"{command} --force {option.format(kept)} sub-1_T2w.nii ./{kept}", 2)
    assert held_under(".") == before


def edit(path):
    """As a script does, keeping the header."""
    image = nib.load(path, mmap=False)
    nib.Nifti1Image(
        image.get_fdata() * (np.arange(image.shape[2]) > 2), image.affine, image.header
    ).to_filename(path)


@pytest.mark.parametrize("ending", ["nii", "nii.gz"])
@pytest.mark.parametrize("place", ["in/a.{0} out/a.{0}", "--out-dir out in"])
def test_an_output_that_the_user_edited_is_replaced_only_by_force(place, ending, run):
    put_scan(f"in/a.{ending}")
    run(f"{HALVE} --out-dir out in")
    first, line = held_under("out"), f"{HALVE} {place.format(ending)}"
    edit(f"out/a.{ending}")
    edited = held_under("out")
    assert "another tool" in run(line, 1)
    run(f"{HALVE} --skip-existing --out-dir out in")
    assert held_under("out") == edited
    run(f"{line} --force")
    assert held_under("out") == first


@pytest.mark.parametrize(
    "options",
    ["infer --model spline --out-dir out", "denoise --method patch-pca --out-dir more --residual out"],
)
def test_another_sort_of_output_in_a_plain_folder_is_replaced_only_by_force(options, run):
    put_scan("in/a.nii")
    run("denoise --method patch-pca --out-dir out in")
    before = held_under("out")
    assert "it is an output of denoise" in run(f"{options} in", 1) and held_under("out") == before
    run(f"{options} --force in")
    assert held_under("out") != before


@pytest.mark.parametrize("ending", ["json", "bval"])
def test_resuming_brings_back_a_lost_companion(ending, run):
    put_scan("in/a.nii", json='{"EchoTime": 1}', bval="0")
    run(line := f"{HALVE} --skip-existing --out-dir out in")
    before = held_under("out")
    Path(f"out/a.{ending}").unlink()
    run(line)
    assert held_under("out") == before


def test_resuming_brings_back_the_sidecar_of_a_bids_output_whose_scan_has_none(run):
    put_scan("in/sub-1/anat/sub-1_T1w.nii")
    run(line := f"{HALVE} --skip-existing --out-dir out in")
    before = held_under("out")
    next(Path("out/sub-1").rglob("*.json")).unlink()
    run(line)
    assert held_under("out") == before


def test_an_output_that_was_moved_in_its_header_is_kept_too(run):
    run(line := f"{HALVE} {put_scan('a.nii')} b.nii")
    image = nib.load("b.nii", mmap=False)
    nib.Nifti1Image(image.get_fdata(), image.affine + np.eye(4, k=3), image.header).to_filename("b.nii")
    assert "another tool" in run(line, 1)

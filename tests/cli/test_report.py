import base64
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import stacks
from helpers import MRSR, image_of, mrsr, phantom, put_scan, refusal, rician, rigid, rows, save
from PIL import Image

from mrsr import api
from mrsr.io import images

OLD = Path(__file__).parents[1] / "data" / "0.2.0"
SIDECAR = '{"MRAcquisitionType": "3D"}'


def table(*arguments):
    return {row["output"] or row["input"]: row for row in rows(mrsr("report", *arguments, "-"))}


def restore(scans, out):
    mrsr("infer", "--model", "wiener", "--out-dir", out, scans)


def test_a_bids_data_set_with_its_side_outputs(tmp_path):
    def anat(subject, rest):
        return f"sub-{subject}/anat/sub-{subject}_{rest}.nii.gz"

    for subject in (1, 2):
        (path := tmp_path / anat(subject, "T2w")).parent.mkdir(parents=True)
        save(path, rician(phantom((24, 26, 14), subject), 20), np.diag([1, 1, 3, 1]))
    put_scan(tmp_path / anat(1, "T1w"))
    out, t2 = tmp_path / "derivatives/mrsr", ["--match", "*_T2w.*"]
    mrsr("denoise", *t2, "--residual", out, "--noise-map", out, "--out-dir", out, tmp_path)
    fine = tmp_path / "derivatives/sr"
    mrsr("uncertainty", "--match", "*denoised*", "--mean", fine, "--out-dir", fine, out)
    put_scan(tmp_path / anat(3, "T2w"))
    found = table("--inputs", tmp_path, tmp_path)
    expected = {anat(3, "T2w"): anat(3, "T2w")}
    for subject in (1, 2):
        expected[clean := f"derivatives/mrsr/{anat(subject, 'desc-denoised_T2w')}"] = anat(subject, "T2w")
        expected[f"derivatives/sr/{anat(subject, 'res-hi_desc-denoisedSr_T2w')}"] = clean
    assert {name: row["input"] for name, row in found.items()} == expected
    assert found.pop(anat(3, "T2w"))["flags"] == "no output"
    for row in found.values():
        assert row["status"] in ("ok", "note")
        assert float(row["error_percent" if row["command"] == "infer" else "misfit_percent"]) > 0


def test_each_mishap_is_a_flagged_row(tmp_path):
    scans, out = tmp_path / "in", tmp_path / "out"
    mishaps = ["fine", "changed", "gone", "edited", "renamed", "broken", "cut", "empty", "resaved", "failed"]
    for seed, name in enumerate([*mishaps, "defaced"]):
        put_scan(scans / name / "t2.nii", seed, json=SIDECAR)
    restore(scans, out)
    before = {name: row["flags"] for name, row in table("--inputs", scans, out).items()}
    put_scan(scans / "changed/t2.nii", 20)
    (scans / "gone/t2.nii").unlink()
    (scans / "edited/t2.json").write_text("{}")
    (scans / "renamed").rename(scans / "elsewhere")
    os.truncate(scans / "broken/t2.nii", 400)
    os.truncate(out / "cut/t2.nii", 5000)
    os.truncate(out / "empty/t2.nii", 0)
    save(out / "resaved/t2.nii", np.zeros((16, 18, 20), np.float32))
    with (out / "defaced/t2.nii").open("r+b") as stream:
        stream.seek(-4, os.SEEK_END)
        stream.write(np.float32(0.5).tobytes())
    shutil.rmtree(out / "failed")
    found = table("--inputs", scans, out)
    gained = {n[:-7]: {*row["flags"].split("; ")} - {"", *before[n].split("; ")} for n, row in found.items()}
    assert gained == {
        "fine": set(),
        "changed": {"input changed"},
        "gone": {"input missing"},
        "edited": {"input edited"},
        "renamed": set(),
        "broken": {"input damaged"},
        "cut": {"damaged"},
        "empty": {"damaged"},
        "resaved": {"blank", "rewritten"},
        "defaced": {"rewritten"},
        "failed": {"no output"},
    }
    assert found["renamed/t2.nii"]["input"] == "elsewhere/t2.nii"
    assert [row["status"] for row in found.values()][:8] == ["fault"] * 5 + ["warning"] * 3
    mrsr("report", "--inputs", scans, out, tmp_path / "r.html")
    assert str(tmp_path) not in (tmp_path / "r.html").read_text()


def test_fused_stacks(tmp_path):
    (anat := tmp_path / "in/sub-1/anat").mkdir(parents=True)
    for axis, name in enumerate(["sag", "cor"]):
        stacks.cut(axis).to_filename(anat / f"sub-1_acq-{name}_T1w.nii.gz")
    out = tmp_path / "out"
    fuse = ["fuse", "--motion", "none", "--voxel", 2, "--uncertainty", out, "--report", "-"]
    each = rows(mrsr(*fuse, "--out-dir", out, tmp_path / "in"))
    (row,) = table("--inputs", tmp_path / "in", out).values()
    assert (row["input"], row["stacks"]) == ("sub-1/anat/sub-1_acq-cor_T1w.nii.gz", "2")
    assert (row["flags"], row["assumed_from"]) == ("guessed profile", "the voxels")
    assert row["stack_agreement"] == min(stack["agreement"] for stack in each)
    assert float(row["error_percent"]) > 0
    stacks.cut(0, noise=0.02).to_filename(anat / "sub-1_acq-sag_T1w.nii.gz")
    assert "input edited" in table("--inputs", tmp_path / "in", out)[row["output"]]["flags"]


def test_an_output_of_0_2_0_is_matched_by_its_name(tmp_path):
    shutil.copy(OLD / "low.nii.gz", tmp_path / "t2.nii.gz")
    shutil.copy(OLD / "high.nii.gz", tmp_path / "t2_1mm.nii.gz")
    (row,) = table("--inputs", tmp_path, tmp_path).values()
    assert (row["input"], row["version"], row["status"]) == ("t2.nii.gz", "0.2.0", "ok")
    assert row["assumed"] and not row["misfit_percent"]


def test_a_registered_output_is_shown_beside_the_same_anatomy(tmp_path):
    scan = save(tmp_path / "scan.nii", phantom(), np.diag([2, 2, 2, 1]))
    moved = rigid((0, 0, 40), (30, -50, 10))
    like = image_of(np.zeros((60, 68, 76)), np.linalg.inv(moved))
    api.Infer("spline", like=like, transform=moved)(nib.load(scan)).to_filename(tmp_path / "fine.nii")
    mrsr("report", "--inputs", tmp_path, tmp_path, tmp_path / "r.html")
    jpegs = re.findall(r'image/jpeg;base64,([^"]+)', (tmp_path / "r.html").read_text())
    before, after = (np.ravel(Image.open(io.BytesIO(base64.b64decode(text)))) for text in jpegs)
    assert np.corrcoef(before, after)[0, 1] > 0.97


def test_a_record_that_makes_no_sense_is_a_flagged_row(tmp_path):
    (volume,) = api.Infer("spline", factor=2).run(images.read(put_scan(tmp_path / "a.nii")), None)
    images.write(volume.noting(command="fuse", stacks=[{"agreement": "high"}]), tmp_path / "b.nii")
    assert table(tmp_path)["b.nii"]["flags"] == "damaged"
    mrsr("report", tmp_path, tmp_path / "r.html")


def test_names_stay_text_and_torch_is_not_loaded(tmp_path):
    for name in ("=1+1.nii", os.fsdecode(b"caf\xe9.nii")):
        put_scan(tmp_path / "in" / name)
    restore(tmp_path / "in", tmp_path / "out")
    assert {*table(tmp_path / "out")} == {"'=1+1.nii", "caf\\udce9.nii"}
    line = [sys.executable, "-X", "importtime", *MRSR[1:], "report", tmp_path / "out", tmp_path / "r.html"]
    imported = subprocess.run(line, capture_output=True, text=True, check=True).stderr.split()
    assert "jinja2" in imported and "torch" not in imported
    assert "caf\\udce9.nii" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("{0} {0}/r.html", "no output of infer"),
        ("{0}/absent {0}/r.html", "no such folder"),
        ("{0} {0}/absent/r.csv", "does not exist"),
        (f"--inputs {{0}}/absent {OLD} {{0}}/r.html", "no such folder"),
    ],
)
def test_bad_input_gets_one_line_and_no_page(words, cause, scan):
    assert cause in refusal("report", *words.format(scan.parent).split())
    assert list(scan.parent.iterdir()) == [scan]


def test_it_never_writes_over_a_scan(scan):
    assert b".html" in mrsr("report", OLD, scan, status=2).stderr


def test_a_piped_output_is_no_fault_but_one_of_a_changed_mrsr_file_is(tmp_path):
    scans, out = tmp_path / "in", tmp_path / "out"
    clean = mrsr("denoise", "--method", "patch-pca", put_scan(scans / "piped.nii"), "-").stdout
    out.mkdir()
    mrsr("infer", "--model", "wiener", "-", out / "piped.nii", stdin=clean)
    coarse = api.Downsample(factor=(1, 1, 2))
    api.Infer("wiener")(coarse(image_of(phantom()))).to_filename(out / "changed.nii")
    coarse(image_of(phantom(seed=1))).to_filename(scans / "changed.nii")
    found = table("--inputs", scans, out)
    assert found["piped.nii"]["status"] != "fault" and "second step" in found["piped.nii"]["flags"]
    assert found["piped.nii"]["input"] == "piped.nii"
    assert "input changed" in found["changed.nii"]["flags"]


def test_a_series_is_not_blank_for_opening_with_a_volume_of_background(tmp_path):
    series = np.stack([np.full((8, 9, 10), -1000), phantom((8, 9, 10))], -1)
    api.Infer("spline", factor=2)(image_of(series)).to_filename(tmp_path / "a.nii")
    assert "blank" not in table(tmp_path)["a.nii"]["flags"]


def test_only_what_could_have_been_an_input_lacks_an_output(tmp_path):
    for name in ("done", "failed"):
        put_scan(tmp_path / name / "scan.nii", len(name))
    for folder in ("restored", "earlier"):
        (tmp_path / folder / "done").mkdir(parents=True)
        api.Infer("spline")(nib.load(tmp_path / "done/scan.nii")).to_filename(
            tmp_path / folder / "done/scan.nii"
        )
    put_scan(tmp_path / "restored/done/segmented.nii", 9)
    found = table("--inputs", tmp_path, tmp_path / "restored")
    assert [name for name, row in found.items() if row["flags"] == "no output"] == ["failed/scan.nii"]


def test_it_replaces_its_own_table_but_no_other(tmp_path):
    for _ in range(2):
        mrsr("report", OLD, path := tmp_path / "r.csv")
    heading, *lines = path.read_text().splitlines()
    for text in ("subject,method,psnr\n", "\n".join([f"{heading},my verdict", *lines])):
        path.write_text(text)
        assert "another name" in refusal("report", OLD, path)
        assert path.read_text() == text

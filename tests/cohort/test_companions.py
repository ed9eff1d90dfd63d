import json
from pathlib import Path

import numpy as np
import pytest
from helpers import FLIPPED, held_under, put_scan

HALVE, TURN = "downsample --factor 2", "infer --model linear --like grid.nii"
DWI = {"frames": 2, "bval": "0 1000\n", "bvec": "0 1\n0 0\n0 0\n"}
SIDECAR = json.dumps({"EchoTime": 0.1, "SliceThickness": 2, "PatientName": "private"})


@pytest.fixture(autouse=True)
def inputs(run):
    put_scan("dwi.nii", json=SIDECAR, **DWI)
    put_scan("t2.nii")
    put_scan("grid.nii", affine=FLIPPED @ np.diag([2, 2, 2, 1]))


def beside(stem):
    return {path.suffix: path.read_text() for path in Path().glob(f"{stem}.*") if ".nii" not in path.suffixes}


def test_a_named_output_gets_what_a_folders_does(run):
    run(f"{TURN} dwi.nii out.nii")
    run(f"{TURN} --out-dir all dwi.nii")
    assert beside("out") == beside("all/dwi") and beside("out")[".bval"] == DWI["bval"]
    assert np.loadtxt("out.bvec")[:, 1].tolist() == [0, 0, 1]
    assert json.loads(beside("out")[".json"])["EchoTime"] == 0.1 and "private" not in beside("out")[".json"]


def test_an_earlier_outputs_files_are_replaced_or_removed(run):
    run(f"{TURN} dwi.nii out.nii")
    run(f"{HALVE} dwi.nii out.nii")
    assert beside("out")[".bvec"] == DWI["bvec"]
    run(f"{HALVE} t2.nii out.nii")
    assert beside("out") == {}


@pytest.mark.parametrize(("scan", "ending"), [("dwi", ".bvec"), ("t2", ".bvec"), ("dwi", ".json")])
def test_a_file_that_the_user_wrote_needs_force(scan, ending, run):
    run(f"{HALVE} dwi.nii out.nii")
    Path(f"out{ending}").write_text("mine")
    before = held_under(".")
    assert f"out{ending}: it is a file that mrsr did not make" in run(f"{TURN} {scan}.nii out.nii", 1)
    assert held_under(".") == before
    run(f"{TURN} --force {scan}.nii out.nii")
    assert "mine" not in beside("out").values()


def test_in_place_a_sidecar_loses_only_what_is_no_longer_true(run):
    run(f"{HALVE} dwi.nii dwi.nii")
    fields = json.loads(beside("dwi")[".json"])
    assert fields["PatientName"] == "private" and "SliceThickness" not in fields


def test_files_shared_with_the_input_are_left_alone(run):
    before = beside("dwi")
    assert "give it another name" in run(f"{TURN} dwi.nii dwi.nii.gz", 1)
    run(f"{HALVE} dwi.nii dwi.nii.gz")
    assert beside("dwi") == before


def test_a_name_may_be_too_long_to_have_files_beside_it(run):
    name = put_scan("x" * 251 + ".nii")
    run(f"{HALVE} --out-dir out {name}")
    assert [*held_under("out")] == [name.name]


def test_a_corrected_asl_context_replaces_its_copy(run):
    for text in ("volume_type\nlabel\n", "volume_type\ncontrol\n"):
        Path("sub-1_aslcontext.tsv").write_text(text)
        run(f"{HALVE} --out-dir out {put_scan('sub-1_asl.nii')}")
        assert Path("out/sub-1_aslcontext.tsv").read_text() == text


def test_a_noise_map_has_no_gradient_tables(run):
    run("denoise --method patch-pca --residual noise.nii --noise-map sigma.nii dwi.nii out.nii")
    assert [*beside("sigma")] == [".json"] and beside("noise")[".bvec"] == DWI["bvec"]


def test_fsls_folder_gets_its_tables_turned(run):
    put_scan("data.nii", frames=2)
    Path("bvals").write_text(DWI["bval"])
    Path("bvecs").write_text(DWI["bvec"])
    run(f"{TURN} data.nii out.nii")
    run(f"{TURN} --out-dir all data.nii t2.nii")
    assert np.loadtxt("out.bvec")[:, 1].tolist() == [0, 0, 1] and Path("bvecs").read_text() == DWI["bvec"]
    assert sorted(held_under("all")) == ["bvals", "bvecs", "data.nii", "t2.nii"]
    run(f"{TURN} data.nii data.nii")
    assert Path("bvecs").read_text() == Path("all/bvecs").read_text() == beside("out")[".bvec"]
    run(f"{HALVE} dwi.nii all/data.nii --force")
    assert Path("all/bvecs").read_text() == DWI["bvec"]


def test_an_image_of_directions_is_refused_a_turned_grid(run):
    put_scan("dti_V1.nii", frames=3)
    assert "vecreg" in run(f"{TURN} dti_V1.nii out.nii", 1)
    run("infer --model linear --factor 2 dti_V1.nii out.nii")

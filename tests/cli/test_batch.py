import json
import os
import random
import re
import resource
import shutil
import subprocess
import time
from pathlib import Path

import forked
import nibabel as nib
import numpy as np
import pytest
from helpers import MRSR, mrsr, phantom, refusal, rows, save

from mrsr import __version__
from mrsr.io import bids, images

CLUSTER = Path(__file__).parents[2] / "bin" / "cluster"
HALVE = ["downsample", "--factor", "2"]
COARSE = np.diag([2, 2, 2, 1])


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def put(path, seed=0, affine=COARSE):
    path.parent.mkdir(parents=True, exist_ok=True)
    return save(path, phantom((8, 9, 10), seed), affine)


@pytest.fixture
def cohort(tmp_path):
    for number in range(7):
        put(tmp_path / "in" / f"s {{}} $x '{number}.nii.gz", number)
    return tmp_path / "in"


def test_50_scans_killed_twice_end_as_an_unbroken_run(tmp_path):
    scans = [put(tmp_path / "in" / f"{number:03}.nii.gz", number) for number in range(50)]
    scans[17].write_bytes(scans[17].read_bytes()[:-20])
    scans[22].write_bytes(b"")
    scans[49].write_text("not a scan")
    whole, broken, rng = tmp_path / "whole", tmp_path / "broken", random.Random(0)
    mrsr("infer", "--out-dir", whole, tmp_path / "in", status=1)

    words = ["infer", "--skip-existing", "--out-dir", broken, tmp_path / "in"]
    for count in (rng.randrange(5, 15), rng.randrange(20, 30)):
        process = forked.start(words)
        while process.is_alive() and len(list(broken.glob("*.nii.gz"))) < count:
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
        process.join()
        assert process.exitcode == -9
    kept = (broken / "000.nii.gz").stat().st_mtime_ns
    (broken / "001.nii.gz").write_bytes((whole / "001.nii.gz").read_bytes()[:-1])

    *failures, last = mrsr(*words, "--quiet", status=1).stderr.decode().splitlines()
    assert [name in line for name, line in zip(("017", "022", "049"), failures, strict=True)] == [True] * 3
    assert "3 of 50" in last
    assert len(contents(broken)) == 47 and contents(broken) == contents(whole)
    assert (broken / "000.nii.gz").stat().st_mtime_ns == kept


def test_a_full_disk_leaves_inputs_and_earlier_outputs_whole(cohort, tmp_path):
    mrsr(*HALVE, "--out-dir", tmp_path / "out", cohort)
    before = contents(tmp_path)
    for words in (["--out-dir", tmp_path / "out", cohort], [next(cohort.iterdir())] * 2):
        done = subprocess.run(
            [*MRSR, "infer", "--force", "--model", "spline", *words],
            capture_output=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
        )
        assert done.returncode == 1 and b"too large" in done.stderr and b"Traceback" not in done.stderr
        assert contents(tmp_path) == before


def test_a_bids_data_set_becomes_a_derivative(tmp_path):
    root, out = tmp_path / "bids", tmp_path / "bids/derivatives/mrsr"
    put(root / "sub-01/ses-a/anat/sub-01_ses-a_T2w.nii.gz", affine=np.diag([1, 1, 5, 1]))
    put(root / "sub-01/ses-a/anat/sub-01_ses-a_desc-brain_mask.nii.gz")
    put(root / "sub-02/dwi/sub-02_dwi.nii.gz").with_name("sub-02_dwi.bval").write_text("0\n")
    (root / "dataset_description.json").write_text("{}")
    (root / "T2w.json").write_text('{"MRAcquisitionType": "2D", "SliceThickness": 4, "EchoTime": 0.1}')
    (root / "sub-01/ses-a/anat/sub-01_ses-a_T2w.json").write_text('{"PatientName": "private"}')
    for _ in range(2):
        mrsr("infer", "--voxel", 1, "--out-dir", out, root)

    t2, dwi = "sub-01/ses-a/anat/sub-01_ses-a_res-hi_desc-sr_T2w", "sub-02/dwi/sub-02_res-hi_desc-sr_dwi"
    made = contents(out)
    endings = [".nii.gz", ".json"]
    assert {*made} == {bids.DESCRIPTION, dwi + ".bval", *(name + e for name in (t2, dwi) for e in endings)}
    assert json.loads(made[bids.DESCRIPTION])["DatasetType"] == "derivative"
    fields = json.loads(made[t2 + ".json"])
    assert {*fields} == {"SkullStripped", "EchoTime", "Resolution", "mrsr"}
    record = images.read(out / f"{t2}.nii.gz").provenance.to_record()
    assert (record["version"], record["model"], len(record["weights"])) == (__version__, "lean", 64)
    assert record["acquisition"]["thickness"][2] == 0.8
    assert "private" not in f"{made}{record}" and tmp_path.name not in f"{made}{record}"


def test_subject_folders_keep_their_names_and_match_chooses(tmp_path):
    for name in ("sub-1/anat/sub-1_T1w", "sub-1/anat/sub-1_T2w", "sub-2/anat/sub-2_T2w"):
        put(tmp_path / f"{name}.nii")
    mrsr(
        *HALVE, "--match", "*_T2w.*", "--out-dir", tmp_path / "o", tmp_path / "sub-1", tmp_path / "sub-2/anat"
    )
    assert {name for name in contents(tmp_path / "o") if name.endswith(".nii")} == {
        f"sub-{n}/anat/sub-{n}_res-lo_T2w.nii" for n in (1, 2)
    }


@pytest.mark.parametrize("names", [("a.nii.gz", "a.mgz"), ("a.nii.gz", "A.nii.gz"), ("a.nii", "a.nii.gz")])
def test_two_inputs_never_share_an_output(names, tmp_path):
    for name in names:
        put(tmp_path / "in" / name)
    assert "both" in refusal(*HALVE, "--out-dir", tmp_path / "out", tmp_path / "in")
    assert not (tmp_path / "out").exists()


def test_a_folder_that_links_to_itself_is_read_once(cohort, tmp_path):
    (cohort / "loop").symlink_to(cohort)
    mrsr(*HALVE, "--out-dir", cohort / "out", cohort)
    mrsr(*HALVE, "--out-dir", cohort / "out", cohort)
    assert len(contents(cohort / "out")) == 7


def with_mrsr(**variables):
    return os.environ | {"PATH": f"{CLUSTER.parent}:{os.environ['PATH']}"} | variables


def test_the_array_recipes_tasks_share_the_cohort(cohort, tmp_path):
    array = {"SLURM_ARRAY_TASK_COUNT": "3", "SLURM_ARRAY_TASK_MIN": "0", "SLURM_ARRAY_TASK_MAX": "2"}
    for task, total in enumerate((3, 5, 7)):
        command = [CLUSTER / "array.sbatch", *HALVE, "--out-dir", tmp_path / "out", cohort]
        subprocess.run(command, env=with_mrsr(**array, SLURM_ARRAY_TASK_ID=str(task)), check=True)
        assert len(contents(tmp_path / "out")) == total


@pytest.mark.skipif(not shutil.which("parallel"), reason="needs GNU parallel")
def test_the_parallel_recipe_equals_one_process(cohort, tmp_path):
    command = [CLUSTER / "parallel", "2", *HALVE, "--out-dir", tmp_path / "a", *cohort.iterdir()]
    subprocess.run(command, env=with_mrsr(), check=True)
    mrsr(*HALVE, "--out-dir", tmp_path / "b", cohort)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_metrics_scores_a_table_of_pairs_past_a_bad_one(tmp_path):
    for name, seed in [("truth/a", 0), ("truth/b", 1), ("lean/a", 2), ("lean/b", 3)]:
        put(tmp_path / f"{name}.nii", seed)
    lines = ["Reference;Estimate;site", *(f"truth/{s}.nii;lean/{s}.nii;=1" for s in "axb")]
    (tmp_path / "pairs.csv").write_text("\r\n".join(lines), "utf-8-sig")
    done = mrsr("metrics", "--pairs", tmp_path / "pairs.csv", status=1)
    assert b"x.nii" in done.stderr
    assert [(r["subject"], r["method"], r["site"]) for r in rows(done)] == [(s, "lean", "'=1") for s in "ab"]
    (alone,) = rows(mrsr("metrics", "--reference", tmp_path / "truth/b.nii", tmp_path / "lean/b.nii"))
    assert rows(done)[1]["psnr"] == alone["psnr"]


def test_other_results_and_raw_scans_are_never_mistaken_or_replaced(tmp_path):
    scan, out = put(tmp_path / "in/t1.nii"), tmp_path / "out"
    mrsr(*HALVE, "--out-dir", out, scan)
    before = contents(tmp_path)
    assert "other options" in refusal("downsample", "--factor", 4, "--skip-existing", "--out-dir", out, scan)
    assert "did not make" in refusal(*HALVE, "--out-dir", scan.parent, out / "t1.nii")
    mrsr("denoise", "--residual", scan, scan, tmp_path / "o.nii", status=2)
    mrsr("uncertainty", "--shard", "1/2", "--report", tmp_path / "r.csv", "--out-dir", out, scan, status=2)
    assert contents(tmp_path) == before


def test_labels_and_functional_runs_are_left_out_with_a_note(tmp_path):
    for name in ("T1_roi", "mask", "aparc+aseg", "gre_ph", "func/bold"):
        put(tmp_path / f"in/{name}.nii")
    notes = mrsr("infer", "--model", "spline", "--out-dir", tmp_path / "out", tmp_path / "in").stderr
    assert [*contents(tmp_path / "out")] == ["T1_roi.nii"]
    assert b"3 masks" in notes and b"func/bold.nii" in notes


@pytest.mark.parametrize("name", ["t1.nii", "t1.json", "t1.bval"])
def test_a_users_file_in_the_output_folder_is_never_replaced(name, tmp_path):
    scan, out = put(tmp_path / "in/t1.nii"), tmp_path / "out"
    scan.with_suffix(".json").write_text('{"EchoTime": 0.1}')
    scan.with_suffix(".bval").write_text("0")
    out.mkdir()
    unreadable = nib.Nifti1Image(np.ones((4, 4, 4), np.complex64), COARSE).to_bytes()
    (out / name).write_bytes(unreadable if name == scan.name else b"{}")
    before = contents(out)
    assert f"{name}: it is a file that mrsr did not make" in refusal(*HALVE, "--out-dir", out, scan.parent)
    assert contents(out)[name] == before[name]


def test_a_folder_without_out_dir_is_told_of_it(cohort, out):
    assert re.search("--out-dir.*dcm2niix", refusal("infer", cohort, out))

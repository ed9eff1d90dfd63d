import json

import numpy as np
from helpers import load, mrsr, refusal

SMALL = ["--patch", "16", "--validation-patches", "2", "--threads", "1"]


def test_the_papers_recipe_trains_a_network_that_infer_runs(scans, scan, out, tmp_path):
    model = tmp_path / "m.safetensors"
    mrsr(
        "train",
        "--recipe",
        "paper",
        "--model",
        "rrdb",
        *SMALL,
        "--epochs",
        2,
        "--patches-per-volume",
        11,
        "--out",
        model,
        scans,
    )
    metadata = json.loads(mrsr("info", "--json", model).stdout)
    assert (metadata["step"], metadata["recipe"]["loss"], metadata["recipe"]["batch"]) == (2, "ssim", 22)
    mrsr("infer", "--model", model, "--voxel", "1,1,0.8", scan, out)
    assert load(out).shape == (30, 34, 48) and np.isfinite(load(out)).all()


def test_lean_needs_its_wrapper_and_shuffleunet_its_training(scans, scan, out):
    assert "--wrapper residual" in refusal("train", "--recipe", "paper", "--out", out, scans)
    assert "mrsr train --model shuffleunet" in refusal("infer", "--model", "shuffleunet", scan, out)

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import load, mrsr, phantom, refusal, save
from safetensors.torch import load_file

from mrsr.cohort import manifests
from mrsr.neural.data import datasets, scans
from mrsr.neural.training.recipe import RECIPES
from mrsr.neural.training.schedule import Schedule
from mrsr.neural.training.state import Progress

CPU = torch.device("cpu")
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
    card = json.loads(mrsr("info", "--json", model).stdout)
    assert (card["step"], card["recipe"]["loss"], card["recipe"]["batch"]) == (2, "ssim", 22)
    mrsr("infer", "--model", model, "--voxel", "1,1,0.8", scan, out)
    assert load(out).shape == (30, 34, 48) and np.isfinite(load(out)).all()


def test_lean_needs_its_wrapper_and_shuffleunet_its_training(scans, scan, out):
    assert "--wrapper residual" in refusal("train", "--recipe", "paper", "--out", out, scans)
    assert "mrsr train --model shuffleunet" in refusal("infer", "--model", "shuffleunet", scan, out)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_patch_depends_only_on_its_number(recipe, scans):
    settings = replace(RECIPES[recipe], patch=16, patches_per_volume=3)
    a, b = (datasets.build(manifests.load(scans, 0), settings, CPU) for _ in range(2))
    patches = [a.patch(number) for number in range(14)]
    assert all(torch.equal(b.patch(number).start, patches[number].start) for number in (13, 2, 7))
    assert len({patch.target.sum().item() for patch in patches}) == 14


def test_the_pool_stays_bounded_and_reaches_every_scan(tmp_path, monkeypatch):
    monkeypatch.setattr(scans, "POOL", 4)
    for number in range(10):
        save(tmp_path / f"{number}.nii", phantom((12, 12, 12), number))
    pool, seen = scans.Pool(manifests.load(tmp_path, 0), CPU, seed=0), set()
    for turn in range(7):
        pool.turn(turn)
        assert len(pool.held) == 4
        seen |= set(pool.held)
    assert len(seen) == 10


def test_the_plateau_schedule_is_torchs(rng):
    recipe, progress = replace(RECIPES["paper"], validate_every=1), Progress(log=[{"step": 0, "val_loss": 9}])
    schedule = Schedule.of(recipe, 10, progress, None)
    optimiser = torch.optim.SGD([torch.zeros(1)], recipe.rate)
    reference = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=3, threshold=0, eps=0)
    for step, loss in enumerate(rng.random(20), 1):
        progress.log.append({"step": step, "val_loss": loss})
        reference.step(loss)
        assert schedule.rate(progress) == pytest.approx(optimiser.param_groups[0]["lr"], abs=0)
    assert schedule.rate(progress) < recipe.rate


def test_two_processes_take_the_same_steps_as_one(scans, tmp_path):
    words = [
        "train",
        *SMALL,
        "--batch",
        "5",
        "--micro-batch",
        "1",
        "--steps",
        "4",
        "--optimiser",
        "adam",
        scans,
        "--out",
    ]
    mrsr(*words, tmp_path / "one")
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        "2",
        "--rdzv-backend",
        "c10d",
    ]
    local = ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    subprocess.run([*torchrun, *local, "-m", "--", "mrsr", *words, tmp_path / "two"], check=True, timeout=120)
    one, two = (load_file(tmp_path / f"{name}.state.safetensors") for name in ("one", "two"))
    for name in ("out.weight", "optimiser.0.6.exp_avg"):
        assert (one[name] - two[name]).norm() < 0.02 * one[name].norm()

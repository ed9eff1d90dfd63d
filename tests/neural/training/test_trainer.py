import csv
import json
import shutil
import signal
import subprocess
import sys
import time

import forked
import pytest
import torch
from helpers import load, mrsr, psnr, refusal
from safetensors.torch import load_file

from mrsr.neural.training.step import Stepper
from mrsr.neural.training.validation import Validation

QUICK = ["--patch", "16", "--batch", "2", "--validation-patches", "6", "--threads", "1"]


@pytest.fixture(scope="module")
def trained(scans, tmp_path_factory):
    out = tmp_path_factory.mktemp("run") / "a.safetensors"
    mrsr("train", *QUICK, "--steps", 150, "--validate-every", 50, "--out", out, scans)
    return out


def log_of(out):
    return list(csv.DictReader(out.with_suffix(".log.csv").read_text().splitlines()))


def test_training_learns_and_keeps_the_best_weights(trained, scan, out):
    log, metadata = log_of(trained), json.loads(mrsr("info", "--json", trained).stdout)
    assert [row["step"] for row in log] == ["0", "50", "100", "150"]
    assert metadata["network"] == "lean"
    assert metadata["val_loss"] == pytest.approx(min(float(row["val_loss"]) for row in log))
    low, scores = mrsr("downsample", "--factor", 2, scan, "-").stdout, []
    for model in ("wiener", trained):
        mrsr("infer", "--model", model, "-", out, stdin=low)
        scores.append(psnr(load(out), load(scan)))
    assert scores[1] > scores[0]
    assert metadata["val_loss"] < 0.99 * float(log[0]["val_loss"])


def test_an_interrupted_run_resumes_to_the_same_weights(scans, tmp_path):
    out, unbroken = tmp_path / "b.safetensors", tmp_path / "a.safetensors"
    words = ["train", *QUICK, "--steps", 18, "--validate-every", 6, scans, "--out"]
    mrsr(*words, unbroken)
    process = forked.start([*words, out, "--resume"])
    while process.is_alive() and not out.with_suffix(".log.csv").exists():
        time.sleep(0.02)
    time.sleep(0.2)
    process.terminate()
    process.join()
    assert process.exitcode == 128 + signal.SIGTERM
    mrsr(*words, out, "--resume")
    broken, whole = (load_file(path.with_suffix(".state.safetensors")) for path in (out, unbroken))
    assert all(torch.equal(broken[name], whole[name]) for name in whole)


def test_max_time_ends_a_fine_tuning_run(scans, tmp_path):
    out = tmp_path / "c.safetensors"
    mrsr("train", *QUICK, "--init", "lean", "--max-time", "1s", "--out", out, scans)
    assert float(log_of(out)[0]["val_gain_db"]) > 0.5
    assert float(log_of(out)[-1]["seconds"]) >= 1


def test_a_checkpoint_is_never_overwritten_by_a_new_run(trained, scans):
    before = trained.read_bytes()
    assert "--resume" in refusal("train", "--steps", 1, "--out", trained, scans)
    assert trained.read_bytes() == before


def test_a_diverging_run_stops_with_a_message(scans, tmp_path):
    assert "not finite" in refusal(
        "train", *QUICK, "--rate", 1e20, "--steps", 40, "--out", tmp_path / "e.safetensors", scans
    )


def test_a_kill_while_saving_loses_no_earlier_checkpoint(trained, scans, tmp_path):
    for path in trained.parent.iterdir():
        shutil.copy(path, tmp_path)
    out = tmp_path / trained.name
    words = ["train", *QUICK, "--steps", "152", "--resume", "--out", str(out), str(scans)]
    # The process dies with a file written out but not yet renamed.
    dying = "import os; from mrsr.cli.main import run; os.fsync = lambda _: os.kill(os.getpid(), 9); run()"
    assert subprocess.run([sys.executable, "-c", dying, *words]).returncode == -9
    assert all((tmp_path / path.name).read_bytes() == path.read_bytes() for path in trained.parent.iterdir())
    mrsr(*words)
    assert log_of(out)[-1]["step"] == "152"


def test_slow_validation_keeps_within_the_time_allowed(train, run, monkeypatch, caplog):
    now = [0.0]

    def taking(seconds, result):
        now[0] += seconds
        return result

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(Validation, "score", lambda self, *_: taking(2.0 * self.count, (1.0, 0.0)))
    monkeypatch.setattr(Stepper, "__call__", lambda *_: taking(1.0, 1.0))
    train(max_time=100, validation_patches=192)
    assert "validating on 5 of the 192 patches" in caplog.text
    assert log_of(run)[-1]["step"] == "80" and now[0] < 105


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("task", ["super-resolve", "denoise"])
def test_cuda_learns_as_the_cpu_does(task, scans, tmp_path):
    def losses(device):
        out = tmp_path / f"{device}.safetensors"
        mrsr("train", *QUICK, "--task", task, "--device", device, "--steps", 60, "--out", out, scans)
        return [float(row["val_loss"]) for row in log_of(out)]

    first, last = on_gpu = losses("cuda")
    assert last < first
    assert on_gpu == pytest.approx(losses("cpu"), rel=0.1)

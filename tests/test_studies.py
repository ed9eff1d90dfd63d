"""The Make rules, in a small setting, on generated scans."""

import csv
import os
import subprocess
from pathlib import Path

import pytest
from helpers import phantom, save

ROOT = Path(__file__).parents[1]


@pytest.fixture
def study(scripts):
    def study(name, data, out, *settings, **variables):
        environment = os.environ | {"DATA": str(data), "OUT": str(out), "MAKEFLAGS": ""} | variables
        command = [scripts / "study", name, "-j2", *settings]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return study


def column(path, name):
    return [row[name] for row in csv.DictReader(path.read_text().splitlines())]


def generated(folder, subjects, contrasts):
    folder.mkdir()
    for number in range(subjects):
        for shift, contrast in enumerate(contrasts):
            save(
                folder / f"IXI{number:03}-Guy's site-{contrast}.nii.gz",
                phantom((18, 20, 22), 9 * number + shift),
            )
    return folder


def test_reproduce_makes_every_table_and_figure_and_resumes(study, tmp_path):
    data, out = generated(tmp_path / "my scans", 9, ["T1", "T2"]), tmp_path / "my results"
    done = study("reproduce", data, out, SIZE="small")
    assert done.returncode == 0, done.stderr
    assert column(out / "tables/ssim.csv", "method") == ["nearest", "spline", "sinc", "rrdb", "unet"]
    assert column(out / "tables/losses.csv", "method") == ["unet", "unet+l1"]
    assert column(out / "tables/parameters.csv", "parameters") == ["246865", "5418177"]
    assert {*column(out / "tables/contrasts.csv", "contrast")} == {"T1", "T2"}
    assert len(column(out / "tables/ttests.csv", "p")) == 10
    assert all(float(seconds) > 0 for seconds in column(out / "tables/seconds.csv", "mean"))
    assert len(list(out.glob("figures/*.pdf"))) == 7

    (out / "tables/nrmse.csv").unlink()
    assert study("reproduce", data, out, SIZE="small").stdout.count("mrsr ") == 1
    assert "other DATA" in study("reproduce", tmp_path, out, SIZE="small").stderr


@pytest.mark.parametrize(
    ("name", "settings", "table", "methods"),
    [
        # Its other rules are those of `reproduce`.
        (
            "evaluate",
            "NETWORKS=lean BASELINES=spline FACTORS=2 tables/psnr.csv sample/uncertainty.nii.gz",
            "psnr",
            ["spline", "lean"],
        ),
        (
            "reproduce-unsupervised",
            "UPSAMPLERS=lrtv DENOISERS=noisy FACTORS=2 NOISES=2 LEVELS=5",
            "upsampling-fsim",
            ["lrtv"],
        ),
    ],
)
def test_the_other_studies_run(name, settings, table, methods, study, tmp_path):
    done = study(name, generated(tmp_path / "in", 2, ["T1"]), tmp_path / "out", *settings.split())
    assert done.returncode == 0, done.stderr
    assert column(tmp_path / f"out/tables/{table}.csv", "method") == methods
    assert column(tmp_path / f"out/tables/{table}.csv", "n") == ["2"] * len(methods)

    more = ["BASELINES=nearest", "UPSAMPLERS=nearest", f"tables/{table}.csv"]
    assert study(name, tmp_path / "in", tmp_path / "out", *settings.split(), *more).returncode == 0
    assert column(tmp_path / f"out/tables/{table}.csv", "method")[0] == "nearest"


def test_the_weights_study_makes_every_file_that_ships():
    rules = ROOT / "bin" / "studies" / "weights.mk"
    plan = subprocess.run(
        ["make", "--dry-run", "--no-print-directory", "-f", rules], capture_output=True, text=True, check=True
    )
    *commands, copy = [line.split() for line in plan.stdout.splitlines()]
    shipped = {path.name for path in (ROOT / "mrsr" / "weights").glob("*.safetensors")}
    assert {word for word in copy if word.endswith(".safetensors")} == shipped
    assert shipped <= {word for command in commands for word in command}

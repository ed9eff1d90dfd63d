import gzip
import os
import tracemalloc
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from helpers import held_under, put_scan

from mrsr.io import table


@pytest.mark.parametrize("pipe", ["in/b.nii", "out/b.nii", "out/b.json"])
def test_a_named_pipe_fails_its_scan_and_no_other(pipe, run):
    put_scan("in/a.nii")
    put_scan("in/b.nii")
    Path("out").mkdir()
    Path(pipe).unlink(missing_ok=True)
    os.mkfifo(pipe)
    assert f"{pipe}: it is a" in run("downsample --factor 2 --out-dir out in/a.nii in/b.nii", 1)
    assert [*held_under("out")] == ["a.nii"]


def test_two_outputs_appear_together_or_not_at_all(run):
    put_scan("a.nii", json='{"EchoTime": 1}')
    run("denoise --method patch-pca --residual noise.nii a.nii /dev/full", 1)
    assert {*held_under(".")} == {"a.nii", "a.json"}


@pytest.mark.parametrize(
    "line",
    [
        "infer big.nii.gz out.nii",
        "infer --out-dir out big.nii.gz",
        "infer big.hdr out.nii",
        "uncertainty --reference big.nii.gz --report r.csv a.nii out.nii",
    ],
)
def test_a_scan_past_the_memory_limit_is_refused_from_its_header(line, run):
    put_scan("a.nii")
    for name, header in [("big.nii.gz", nib.Nifti1Header()), ("big.hdr", nib.AnalyzeHeader())]:
        header.set_data_dtype(np.uint8)
        header.set_data_shape((500, 500, 500))
        header.set_data_offset(352)
        Path(name).write_bytes(header.binaryblock)
    Path("big.nii.gz").write_bytes(
        gzip.compress(Path("big.nii.gz").read_bytes()) + gzip.compress(bytes(2**20)) * 120
    )
    Path("big.img").touch()
    tracemalloc.start()
    errors = run(f"{line} --model linear --max-memory 500M", 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "big." in errors and "allow more memory" in errors and peak < 2**26


def test_a_name_that_is_not_utf8_passes_through_a_study(run, caplog):
    caplog.set_level("WARNING", "mrsr")  # pytest's workers cannot send a note that holds the name
    name = os.fsdecode(b"caf\xe9")
    for seed in range(3):
        put_scan(f"in/{name}{seed}.nii", seed, json='{"EchoTime": 1}')
    table.write([{"subject": name, "method": name, "psnr": 30}], "t.csv")
    for line in ("downsample --factor 2 --out-dir out in", "split in study", "plot violin t.csv a.svg"):
        run(line)
    run(f"plot slices out/{name}0.nii b.svg")
    assert all(r"caf\udce9" in Path(figure).read_text() for figure in ("a.svg", "b.svg"))
    assert [Path("study", row["path"]).is_file() for row in table.read("study/all.csv", ["path"]).rows] == [
        True
    ] * 3

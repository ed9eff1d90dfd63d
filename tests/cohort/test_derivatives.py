import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import OBLIQUE, put_scan, save

from mrsr.cohort import derivatives
from mrsr.io import images

SLICES = {"MRAcquisitionType": "2D", "SliceTiming": [n / 20 for n in range(10)], "EchoTime": 0.02}
ENCODING = {"PhaseEncodingDirection": "j-", "TotalReadoutTime": 0.05, "EffectiveEchoSpacing": 0.006}
PERFUSION = SLICES | {"RepetitionTimePreparation": 4, "MagneticFieldStrength": 3}
LABELLING = {"ArterialSpinLabelingType": "PCASL", "PostLabelingDelay": 1.8, "LabelingDuration": 1.8}
PAIRS = {"BackgroundSuppression": False, "M0Type": "Separate", "TotalAcquiredPairs": 1}
SCANS = {
    "dwi/sub-1_dwi": (2, SLICES | ENCODING),
    "func/sub-1_task-a_bold": (2, SLICES | ENCODING | {"TaskName": "a", "RepetitionTime": 1}),
    "func/sub-1_task-b_bold": (2, SLICES | {"TaskName": "b", "VolumeTiming": [0, 5]}),
    "perf/sub-1_asl": (2, PERFUSION | LABELLING | PAIRS),
    "perf/sub-1_m0scan": (0, PERFUSION | {"IntendedFor": "perf/sub-1_asl.nii"}),
    "anat/sub-1_flip-1_mt-on_MTS": (0, {"FlipAngle": 6, "MTState": True, "RepetitionTimeExcitation": 0.03}),
    "anat/sub-1_mt-off_MTR": (0, {"MTState": False}),
}


@pytest.fixture
def raw(run):
    for name, (frames, fields) in SCANS.items():
        put_scan(f"raw/sub-1/{name}.nii", frames=frames, json=json.dumps(fields))
    Path("raw/dataset_description.json").write_text('{"Name": "raw", "BIDSVersion": "1.10.0"}')
    Path("raw/dwi.bval").write_text("0 1000\n")
    Path("raw/dwi.bvec").write_text("0 1\n0 0\n0 0\n")
    Path("raw/sub-1/perf/sub-1_aslcontext.tsv").write_text("volume_type\ncontrol\nlabel\n")


def test_perfusion_keeps_what_quantifying_it_needs(raw, run):
    run("infer --model linear --factor 2 --out-dir out raw")
    asl, m0 = (json.loads(p.read_text()) for p in sorted(Path("out/sub-1/perf").glob("*.json")))
    assert asl.items() >= (LABELLING | PAIRS).items()
    assert asl["SliceTiming"] == np.repeat(SLICES["SliceTiming"], 2).tolist()
    assert [Path("out/sub-1", name).is_file() for name in m0["IntendedFor"]] == [True]
    assert Path("out/sub-1/perf/sub-1_aslcontext.tsv").read_text().split()[1:] == ["control", "label"]


@pytest.mark.skipif(not shutil.which("bids-validator-deno"), reason="needs bids-validator-deno")
def test_derivatives_pass_the_validator(raw, run):
    put_scan("grid.nii", affine=OBLIQUE)
    run("infer --model linear --like grid.nii --out-dir out raw")
    run("downsample --factor 2,2,1 --out-dir out raw")
    run("denoise --method patch-pca --out-dir out raw")
    report = subprocess.run(["bids-validator-deno", "--format", "json", "out"], capture_output=True).stdout
    assert [issue for issue in json.loads(report)["issues"]["issues"] if issue["severity"] == "error"] == []


@pytest.mark.parametrize(("outside", "stripped"), [(0, True), (1, False)])
def test_a_brain_among_zeros_is_skull_stripped(outside, stripped, tmp_path):
    scan = images.read(save(tmp_path / "a.nii", np.pad(np.full((4, 4, 4), 9.0), 2, constant_values=outside)))
    assert derivatives.required(scan, scan, "sub-1_T1w") == {"SkullStripped": stripped}

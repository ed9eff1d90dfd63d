"""What release 0.2.0 stored still opens. tests/data/README.md says how the files were made."""

import hashlib
import json
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
from helpers import image_of, load, mrsr, phantom, rician, voxels

from mrsr import api
from mrsr.cohort import manifests
from mrsr.io import descrip, images
from mrsr.neural.inference import checkpoint

OLD = Path(__file__).parent / "data" / "0.2.0"


def test_a_checkpoint_gives_the_image_that_it_gave():
    low, then = nib.load(OLD / "low.nii.gz"), load(OLD / "high.nii.gz")
    now, linear = (voxels(api.Infer(model)(low)) for model in (OLD / "run.safetensors", "wiener"))
    assert np.std(now - then) < 0.3 * np.std(linear - then)


def test_a_denoiser_still_denoises():
    truth = phantom((16, 20, 24)) + 200
    noisy = rician(truth, 40)
    assert np.std(voxels(api.Denoise(OLD / "denoiser.safetensors")(image_of(noisy))) - truth) < np.std(
        noisy - truth
    )


def test_a_run_resumes_with_its_weights_moments_and_split(scans, tmp_path):
    for path in OLD.glob("run.*"):
        shutil.copy(path, tmp_path)
    mrsr("train", "--resume", "--steps", 202, "--out", tmp_path / "run.safetensors", scans)
    (_, before), (metadata, after) = (checkpoint.read(p / "run.state.safetensors") for p in (OLD, tmp_path))
    assert [row["step"] for row in metadata.training["progress"]["log"]] == [0, 100, 200, 202]
    assert after.keys() == before.keys() and after["optimiser.1.0.step"] == 202
    assert 0 < (after["stem.weight"] - before["stem.weight"]).norm() < 0.01 * before["stem.weight"].norm()
    assert [e.split for e in manifests.read(tmp_path / "run.split.csv")] == ["test", "train", "train", "val"]
    assert metadata.training["init"] == "checkpoint"


def test_an_outputs_record_opens_whole():
    header, volume = nib.load(OLD / "high.nii.gz").header, images.read(OLD / "high.nii.gz")
    stored = json.loads(header.extensions[0].content.rstrip(b"\0"))["mrsr"]
    del stored["shape"], stored["voxel"]
    assert stored.items() <= volume.provenance.to_record().items()
    assert stored["weights"] == hashlib.sha256((OLD / "run.safetensors").read_bytes()).hexdigest()
    brief = descrip.decode(header["descrip"].item(), volume.grid)
    assert (brief.version, brief.command, brief.acquisition) == (
        "0.2.0",
        "infer",
        volume.provenance.acquisition,
    )

"""Time whole commands beside their peers, .nii.gz to .nii.gz: python speed.py SCAN

SCAN is put on the first paper's grid, 256x256x150 with sagittal slices, and halved on every axis.
mrsr is told nothing about the acquisition. Each time is the median of its runs.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import nibabel as nib
import numpy as np

MRSR = [sys.executable, "-m", "mrsr"]
PAPER = [sys.executable, Path(__file__).with_name("paper_pipeline.py")]
FSLPY = """
import sys, numpy
from fsl.data.image import Image
from fsl.utils.image.resample import resample
image = Image(sys.argv[1])
data, affine = resample(image, [n // 2 for n in image.shape], dtype=numpy.float32, origin="corner")
Image(data, xform=affine).save(sys.argv[2])
"""
SCIPY = """
import sys, nibabel
from nibabel.processing import resample_from_to
source, grid = map(nibabel.load, sys.argv[1:3])
resample_from_to(source, grid, mode="nearest").to_filename(sys.argv[3])
"""
SKIMAGE = """
import sys, nibabel, numpy
from skimage import metrics
a, b = (nibabel.load(path).get_fdata(dtype=numpy.float32) for path in sys.argv[1:])
print(metrics.peak_signal_noise_ratio(a, b, data_range=numpy.ptp(a)))
print(metrics.structural_similarity(a, b, data_range=numpy.ptp(a)))
"""


def measure(command, runs):
    """Return the seconds and the peak gigabytes."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        seconds.append(time.perf_counter() - start)
        if status:
            sys.exit(f"failed: {command}")
    return median(seconds), usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def prepare(scan, fine, coarse):
    image, shape = nib.load(scan), (256, 256, 150)
    axes = np.array([[0, 0, 1.2], [0.9375, 0, 0], [0, 0.9375, 0]])
    centre = nib.affines.apply_affine(image.affine, np.array(image.shape[:3]) / 2)
    nib.Nifti1Image(
        np.zeros(shape, np.uint8), nib.affines.from_matvec(axes, centre - axes @ shape / 2)
    ).to_filename(fine)
    subprocess.run([*MRSR, "infer", "--model", "spline", "--like", fine, scan, fine], check=True)
    subprocess.run([sys.executable, "-c", FSLPY, fine, coarse], check=True)


def main(scan):
    with tempfile.TemporaryDirectory() as folder:
        fine, coarse, out = (f"{folder}/{name}.nii.gz" for name in ("fine", "coarse", "out"))
        prepare(scan, fine, coarse)
        python, infer = [sys.executable, "-c"], ["--like", fine, coarse, out]
        races = {
            "the paper's pipeline": (
                [*PAPER, coarse, fine, out],
                {"infer": infer, "infer --model unet": infer},
            ),
            "scipy": ([*python, SCIPY, coarse, fine, out], {"infer --model spline": infer}),
            "scikit-image": ([*python, SKIMAGE, fine, out], {"metrics --quiet": ["--reference", fine, out]}),
            "fslpy": ([*python, FSLPY, fine, out], {"downsample": ["--factor", "2", fine, out]}),
        }
        print("command,seconds,peak_gb,peer,peer_seconds,times_faster")
        for peer, (command, ours) in races.items():
            theirs, _ = measure(command, runs=1 if "paper" in peer else 3)
            for words, arguments in ours.items():
                seconds, memory = measure(
                    [*MRSR, *words.split(), *arguments], runs=1 if "unet" in words else 5
                )
                print(
                    f"{words},{seconds:.2f},{memory:.2f},{peer},{theirs:.2f},{theirs / seconds:.1f}",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Time `denoise` beside MRtrix3's `dwidenoise` on a diffusion series, and print CSV: python series.py SCAN

The head in SCAN is given fibres that curve at random, 64 volumes and Rician noise. Without `dwidenoise` on
the PATH, only mrsr is timed.
"""

import argparse
import os
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage
from speed import MRSR, measure

from mrsr.physics import noise

SHAPE, UNWEIGHTED, DIRECTIONS, SNR = (96, 96, 60), 4, 60, 15


def prepare(scan):
    image, rng = nib.load(scan), np.random.default_rng(0)
    zoom = np.divide(SHAPE, image.shape)
    head = ndimage.zoom(ndimage.gaussian_filter(image.get_fdata(dtype="f4"), 0.4 / zoom), zoom, order=1)
    fibres = ndimage.gaussian_filter(rng.normal(size=(*SHAPE, 3)), 2, axes=(0, 1, 2))
    gradients = rng.normal(size=(DIRECTIONS, 3))
    fibres, gradients = (x / np.linalg.norm(x, axis=-1, keepdims=True) for x in (fibres, gradients))
    bright = np.median(head[head > head.mean()])
    radial = np.interp(head, [0.6 * bright, 1.3 * bright], [0.75, 0.35])[..., None]
    decay = np.exp(-radial - (2.4 - 3 * radial) * (fibres @ gradients.T) ** 2)
    truth = np.float32(head[..., None] * np.concatenate([np.ones((*SHAPE, UNWEIGHTED)), decay], 3))
    for name, data in {"truth": truth, "noisy": noise.add(truth, bright / SNR, "rician", rng)}.items():
        nib.Nifti1Image(data, image.affine @ np.diag([*1 / zoom, 1])).to_filename(f"{name}.nii")


def gain():
    """In dB over the noisy series, inside the head."""
    truth, noisy, out = (
        nib.load(name).get_fdata(dtype="f4") for name in ("truth.nii", "noisy.nii", "out.nii.gz")
    )
    head = truth[..., 0] > truth[..., 0].mean()
    return 10 * np.log10(np.square(noisy - truth)[head].mean() / np.square(out - truth)[head].mean())


def apart(function, *arguments):
    """In another process, since a child's peak memory would start from this one's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=lambda name: Path(name).absolute())
    scan, commands = parser.parse_args().scan, {"denoise": f"{MRSR} denoise --quiet"}
    if shutil.which("dwidenoise"):
        commands["dwidenoise"] = "dwidenoise -quiet"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        apart(prepare, scan)
        print("command,seconds,peak_gb,gain_db")
        for name, command in commands.items():
            seconds, memory = measure(f"{command} noisy.nii out.nii.gz")
            print(f"{name},{seconds:.2f},{memory:.2f},{apart(gain):.2f}", flush=True)


if __name__ == "__main__":
    main()

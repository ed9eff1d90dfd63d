"""The first paper's inference, as published: python paper_pipeline.py IN GRID OUT

Fourier zero-filling, then the U-Net in float32 on 64³ tiles that overlap by 10 and are averaged.
The weights are random, which changes nothing about the time.
"""

import sys
from itertools import product

import nibabel as nib
import numpy as np
import torch
from scipy import signal

from mrsr.neural.networks.unet import UNet

TILE, OVERLAP = 64, 10


def main(source, like, target):
    data, grid = nib.load(source).get_fdata(dtype=np.float32), nib.load(like)
    for axis, length in enumerate(grid.shape):
        data = signal.resample(data, length, axis=axis)
    image = torch.from_numpy((data - data.min()) / np.ptp(data)).float()
    network, total, count = UNet().eval(), torch.zeros_like(image), torch.zeros_like(image)
    starts = [[*range(0, n - TILE, TILE - OVERLAP), n - TILE] for n in image.shape]
    with torch.inference_mode():
        for corner in product(*starts):
            box = tuple(slice(c, c + TILE) for c in corner)
            total[box] += network(image[box][None, None].contiguous())[0][0, 0]
            count[box] += 1
    nib.save(nib.Nifti1Image((total / count).numpy(), grid.affine), target)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Brightness that alternates between odd and even slices, as interleaved 2D scans have."""

import numpy as np

from mrsr.image import kernels, separable
from mrsr.image.grid import Sampling
from mrsr.image.intensity import AIR

BLOCKS = 6  # the gain may vary across a slice, by up to this many steps a side
MIN_SLICES = 8


def removed(scan: np.ndarray, axis: int) -> np.ndarray:
    """Return a scan on the unit intensity scale with its banding along `axis` divided out.

    Anatomy also differs from slice to slice, but does not keep in step with them. So only
    alternation that holds through the stack is removed, and a scan without any is left as it is.
    """
    stack = np.moveaxis(scan, axis, 0)
    if len(stack) < MIN_SLICES:
        return scan
    parity = (1 - 2 * (np.arange(len(stack)) % 2)).astype(np.float32)[:, None, None]
    stride = max(1, min(stack.shape[1:]) // 96)
    sample = stack[:, ::stride, ::stride]
    middle, around = sample[1:-1], (sample[:-2] + sample[2:]) / 2
    tissue = np.minimum(middle, np.minimum(sample[:-2], sample[2:])) > 2 * AIR
    contrast = parity[1:-1] * (middle - around) / np.maximum(middle + around, AIR)
    if tissue.any(axis=(1, 2)).sum() < MIN_SLICES - 2:
        return scan

    slices = np.array([np.median(c[t]) for c, t in zip(contrast, tissue, strict=True) if t.any()])
    overall = np.median(slices)
    # Neighbouring contrasts share two slices of three, so about half of them are independent.
    error = 1.86 * np.median(np.abs(slices - overall)) / np.sqrt(len(slices) / 2)
    if abs(overall) <= max(2.5 * error, 0.002):
        return scan

    # Reweighting towards the local median keeps edges from passing for banding.
    blurs = [None, *(kernels.smoothing(n, n / BLOCKS / 2) for n in sample.shape[1:])]
    gain = np.full((1, *sample.shape[1:]), overall, np.float32)
    for _ in range(4):
        weights = tissue / (np.abs(contrast - gain) + np.float32(0.01))
        total = separable.apply(blurs, weights.sum(axis=0, keepdims=True))
        prior = 0.05 * total.max()
        gain = (separable.apply(blurs, (weights * contrast).sum(axis=0, keepdims=True)) + prior * overall) / (
            total + prior
        )
    enlarge = [
        None,
        *(
            kernels.linear(Sampling(m, n, 0, 1 / stride))
            for m, n in zip(sample.shape[1:], stack.shape[1:], strict=True)
        ),
    ]
    return np.moveaxis(stack / (1 + parity * separable.apply(enlarge, gain.clip(-0.3, 0.3))), 0, axis)

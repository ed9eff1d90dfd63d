"""Training scans in memory, a bounded number at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from scipy import fft
from torch import Tensor

from mrsr.cohort.manifests import Entry
from mrsr.image.intensity import AIR, Scale
from mrsr.io import images
from mrsr.utils.errors import InputError

POOL = 48  # scans held at once: about 1.5 GB of 1 mm heads
# A contrast is picked in proportion to this power of its count of scans, so T2 and FLAIR hold their own.
CONTRAST_POWER = 0.5


@dataclass(frozen=True)
class SharpnessRule:
    """How a scan's true resolution is read from its spectrum. Frequencies are shares of the Nyquist one."""

    #: The band ends where the power has fallen by this many dB from that at the `reference` frequency.
    fall: float = 16.0
    reference: float = 0.25
    #: Where a sharp scan's band ends.
    sharp: float = 0.9
    #: Steps under the first are not worth an interpolation, and none exceeds the second.
    steps: tuple[float, float] = (1.08, 1.6)
    #: The spectrum is that of a central box of this side, averaged over this many bands.
    side: int = 96
    bands: int = 12


SHARPNESS = SharpnessRule()


@dataclass(frozen=True)
class Scan:
    """A scan on the unit intensity scale, in float16 on the training device."""

    data: Tensor
    voxel: np.ndarray
    tissue: np.ndarray  # indices of some of the voxels that are not air
    resolution: np.ndarray  # along each axis, in voxels: over 1 where the scan is soft

    @classmethod
    def load(cls, entry: Entry, device: torch.device) -> Scan:
        volume = images.read(entry.path)
        data = volume.frames[0]
        data = Scale.from_data(data).to_unit(data, "C").clip(0, 8)
        tissue = 4 * np.argwhere(data[::4, ::4, ::4] > 2 * AIR)
        if not len(tissue) or min(data.shape) < 8:
            raise InputError(f"{entry.path}: it is blank or under 8 voxels thick; leave it out of training")
        resolution = true_resolution(data, np.median(tissue, axis=0).astype(int))
        return cls(torch.from_numpy(data).to(device, torch.float16), volume.grid.voxel, tissue, resolution)


def true_resolution(data: np.ndarray, centre: np.ndarray, rule: SharpnessRule = SHARPNESS) -> np.ndarray:
    """By how much each axis must be reduced for the scan to be sharp around `centre`."""
    box = data[tuple(slice(max(c - rule.side // 2, 0), c + rule.side // 2) for c in centre)]
    steps, (least, most) = np.ones(3), rule.steps
    for axis, length in enumerate(box.shape):
        power = np.square(fft.dct(np.moveaxis(box, axis, -1)[::3, ::3])).mean(axis=(0, 1))
        bands = np.array_split(np.arange(length), min(rule.bands, length))
        frequencies = np.array([band.mean() / length for band in bands])
        levels = np.minimum.accumulate([10 * np.log10(power[band].mean() + 1e-12) for band in bands])
        end = np.interp(
            rule.fall - np.interp(rule.reference, frequencies, levels), -levels, frequencies, right=1
        )
        steps[axis] = rule.sharp / end
    return np.where(steps < least, 1, steps.clip(max=most))


class Pool:
    """Holds up to POOL of the scans. Each turn swaps a quarter of them for the next in line."""

    def __init__(self, entries: Sequence[Entry], device: torch.device, seed: int) -> None:
        self.entries = [entries[i] for i in np.random.default_rng(seed).permutation(len(entries)).tolist()]
        self.device = device
        self.first = 0
        self.held: dict[Entry, Scan] = {}
        self.counts = Counter(entry.contrast for entry in entries)

    def check(self) -> None:
        """Read every scan once, so that a bad one is named now and not hours into a run."""
        self.turn(0)
        for entry in self.entries[POOL:]:
            Scan.load(entry, self.device)

    def turn(self, number: int) -> None:
        total = len(self.entries)
        first = number * (POOL // 4) if total > POOL else 0
        if self.held and first == self.first:
            return
        self.first = first
        wanted = [self.entries[(first + i) % total] for i in range(min(POOL, total))]
        kept = {entry: self.held[entry] for entry in wanted if entry in self.held}
        self.held.clear()
        self.held = {entry: kept.get(entry) or Scan.load(entry, self.device) for entry in wanted}

    def pick(self, rng: Generator) -> Scan:
        """Pick a scan; those of a rare contrast come up more often."""
        weights = np.array([self.counts[e.contrast] ** (CONTRAST_POWER - 1) for e in self.held])
        return list(self.held.values())[rng.choice(len(weights), p=weights / weights.sum())]

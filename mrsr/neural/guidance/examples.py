"""Coarse scans with their guides, for training: from two contrasts of one subject, or one scan recoloured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import torch
from numpy.random import Generator, default_rng
from scipy import ndimage
from torch import Tensor

from mrsr.cohort.manifests import Entry
from mrsr.image import kernels, resampling, separable
from mrsr.image.grid import Sampling
from mrsr.image.intensity import AIR, Scale
from mrsr.io import images
from mrsr.neural.data import crops, random_acquisitions
from mrsr.neural.data.crops import Crop
from mrsr.neural.data.distributions import Choice, LogNormal, LogUniform, Share, Uniform
from mrsr.neural.data.draws import Draws
from mrsr.neural.data.random_acquisitions import AcquisitionRanges
from mrsr.neural.data.scans import Pool, Scan
from mrsr.neural.guidance.evidence import Evidence
from mrsr.neural.guidance.translation import Translation
from mrsr.neural.networks.conditioning import AcquisitionConditioning
from mrsr.physics import noise
from mrsr.physics.inverse_problem import Solver
from mrsr.registration.guides import AlignedGuide

SIDE = 80  # voxels: enough to fit a translation to
CPU = torch.device("cpu")


@dataclass(frozen=True)
class GuideRanges:
    """Lengths are in voxels, and intensities on the unit scale."""

    acquisitions: AcquisitionRanges = AcquisitionRanges(thick=0.88)
    #: The two are a subject's own contrasts, if there are any such.
    real: Share = 0.55
    voxel: Choice = Choice(1.0, Uniform(1, 1.4))
    #: A made-up contrast is a curve through these levels, and partly another one. It has another's texture.
    level: Uniform = Uniform(0.1, 1.1)
    second_curve: Choice = Choice(0.0, Uniform(0.2, 1))
    texture: Uniform = Uniform(0.1, 0.7)
    #: What may be wrong with a guide. It may even show another place.
    noise: LogUniform = LogUniform(0.004, 0.04)
    blur: Choice = Choice(0.2, Uniform(0.3, 0.8), weights=(2, 1))
    shift: Choice = Choice(Uniform(0, 0.25), Uniform(0.25, 1.2), weights=(5, 1))
    shading: Uniform = Uniform(0, 0.25)
    exponent: LogNormal = LogNormal(0.15)
    unrelated: Share = 0.04
    #: Spots that only the guide shows, and lesions that only the scan does.
    spots: int = 110
    lesions: Choice = Choice(0, 10, 40)
    radius: Choice = Choice(2.0, Uniform(1.3, 4.5))
    ratio: Choice = Choice(0.5, 1.5, Uniform(0.35, 0.75), Uniform(1.25, 1.8))
    #: The scan was restored by a linear method, and not by a network.
    linear: Share = 0.06


@dataclass(frozen=True, eq=False)
class Example:
    truth: Tensor
    lesions: Tensor  # 1 in bright ones, and -1 in dark ones
    tissue: np.ndarray  # indices of some of its voxels
    conditioning: AcquisitionConditioning
    evidence: Evidence
    spotted: Evidence  # from the same guide, with spots that the scan lacks


class Examples:
    def __init__(self, entries: Sequence[Entry], solver: Solver, device: torch.device) -> None:
        self.solver, self.device, self.ranges = solver, device, GuideRanges()
        self.pool = Pool(entries, CPU, seed=0)
        self.pool.check()
        self.pairs = [
            _aligned(a, b)
            for a, b in combinations(entries, 2)
            if a.subject == b.subject and a.contrast != b.contrast
        ]

    def draw(self, rng: Generator) -> Example:
        ranges = self.ranges
        truth, guide = self._contrasts(rng)
        if rng.random() < ranges.unrelated:
            (guide,) = self._crops([self.pool.pick(rng)], rng)
        clean, truth = truth, truth * _spots(ranges.lesions(rng), ranges, rng)
        acquisition = random_acquisitions.draw(SIDE, ranges.acquisitions, rng)
        operator, scan = acquisition.assumed, separable.apply(acquisition.actual, truth)
        scan = noise.add(scan, acquisition.noise, "rician", rng)
        solution = operator.wiener(scan) if rng.random() < ranges.linear else self.solver(scan, operator)
        guide = _spoilt(guide, ranges, rng)
        translation, spotted = Translation(guide, scan, operator), guide * _spots(ranges.spots, ranges, rng)
        return Example(
            torch.from_numpy(truth).to(self.device),
            torch.from_numpy(np.sign(truth - clean) * (np.abs(truth - clean) > 0.15 * clean)).to(self.device),
            4 * np.argwhere(truth[::4, ::4, ::4] >= min(2 * AIR, truth[::4, ::4, ::4].max())),
            AcquisitionConditioning.from_operator(operator, False, self.device),
            Evidence(guide, translation.image, scan, solution, operator, self.device),
            Evidence(spotted, translation(spotted), scan, solution, operator, self.device),
        )

    def _contrasts(self, rng: Generator) -> list[np.ndarray]:
        if self.pairs and rng.random() < self.ranges.real:
            both = self._crops(self.pairs[rng.integers(len(self.pairs))], rng)
        else:
            (scan,), (other,) = (self._crops([self.pool.pick(rng)], rng) for _ in range(2))
            both = [scan, _recoloured(scan, other, self.ranges, rng)]
        return [both[n] ** np.float32(self.ranges.exponent(rng)) for n in rng.permutation(2)]

    def _crops(self, scans: Sequence[Scan], rng: Generator) -> list[np.ndarray]:
        """The same cube of each."""
        steps = np.maximum(scans[0].resolution, crops.steps_for(scans[0], self.ranges.voxel(rng), 2.5))
        seed = rng.integers(2**32)
        draws = Draws([[Crop.draw(scan, SIDE, default_rng(seed), steps)] for scan in scans], CPU)
        return list(draws[Crop]().numpy())


def _aligned(first: Entry, second: Entry) -> tuple[Scan, Scan]:
    """Both on the grid of the first."""
    scan, volume = Scan.load(first, CPU), images.read(first.path)
    other, _ = AlignedGuide(images.read(second.path), volume).on(volume.grid)
    return scan, replace(scan, data=torch.from_numpy(other).half())


def _recoloured(scan: np.ndarray, other: np.ndarray, ranges: GuideRanges, rng: Generator) -> np.ndarray:
    """In another contrast. As in a real one, some structures are its own: they come from the `other` scan."""
    # Noise that both shared would give the answer away.
    smooth, texture = resampling.blurred(scan, 0.55), other - resampling.blurred(other, 1.5)
    knots = np.r_[0, np.linspace(0.2, 0.8, 3) + rng.uniform(-0.1, 0.1, 3), 1.2]
    first, second = (np.float32(np.interp(smooth, knots, [0, *ranges.level(rng, 4)])) for _ in range(2))
    share = (6 * (resampling.blurred(other, 1.0) - np.median(other)) + 0.5).clip(0, 1)
    image = first + (second - first) * share * ranges.second_curve(rng)
    image = (image + ranges.texture(rng) * texture * (smooth / 0.2).clip(0, 1)).clip(0)
    return Scale(0, Scale.from_data(image).span).to_unit(image)


def _spoilt(guide: np.ndarray, ranges: GuideRanges, rng: Generator) -> np.ndarray:
    shifts, blur = ranges.shift(rng) * rng.normal(size=3) / 3**0.5, kernels.smoothing(SIDE, ranges.blur(rng))
    guide = separable.apply([blur @ kernels.spline(Sampling(SIDE, SIDE, by, 1)) for by in shifts], guide)
    cells = np.float32(ranges.shading(rng) * rng.normal(size=(3, 3, 3)))
    shading = separable.apply([kernels.spline(Sampling(3, SIDE, 0, 2 / SIDE))] * 3, cells)
    return noise.add(guide * np.exp(shading), ranges.noise(rng), "rician", rng)


def _spots(count: int, ranges: GuideRanges, rng: Generator) -> np.ndarray:
    """A gain for each voxel: 1, but for `count` balls."""
    gains, reach = np.ones((SIDE,) * 3, np.float32), 6
    offsets = np.indices((2 * reach,) * 3) - reach
    for corner in rng.integers(SIDE - 2 * reach + 1, size=(count, 3)):
        distance = np.linalg.norm(offsets - rng.uniform(-0.5, 0.5, (3, 1, 1, 1)), axis=0)
        ball = ndimage.gaussian_filter(np.float32(distance <= ranges.radius(rng)), rng.uniform(0, 0.7))
        gains[*map(slice, corner, corner + 2 * reach, strict=True)] *= 1 + (ranges.ratio(rng) - 1) * ball
    return gains

"""Endless numbered patches. A patch depends only on its number, so any process can resume anywhere."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import torch
from numpy.random import Generator, default_rng

from mrsr.cohort.manifests import Entry
from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.neural import filters
from mrsr.neural.data import augmentation, noisy_pairs, pairs, random_acquisitions
from mrsr.neural.data.augmentation import TargetRanges
from mrsr.neural.data.crops import Crop
from mrsr.neural.data.draws import Draws
from mrsr.neural.data.noisy_pairs import NoiseRanges
from mrsr.neural.data.pairs import Batch, Mask, Scanner
from mrsr.neural.data.random_acquisitions import Acquisition, AcquisitionRanges
from mrsr.neural.data.scans import Pool, Scan
from mrsr.neural.inference.wrappers import WRAPPERS
from mrsr.neural.training.recipe import Recipe
from mrsr.physics.operators import SeparableOperator
from mrsr.utils import parallel

# Acquisitions are drawn from a fixed list, since making their matrices takes longer than using them.
ACQUISITIONS = 4096
PATCHES_PER_TURN = 4000  # of the pool of scans
VALIDATION_PATCH = 32  # whatever the training patch, so that runs compare
QUEUE = 2  # volumes whose patches are shuffled together


class PatchDataset(Protocol):
    def batch(self, numbers: Sequence[int]) -> Batch:
        """The training patches with these numbers."""

    def held_out(self, scan: Scan, count: int, rng: Generator) -> Iterator[Batch]:
        """Validation patches of `scan`, one to a batch."""


def build(entries: Sequence[Entry], recipe: Recipe, device: torch.device) -> PatchDataset:
    """Also reads every scan once, so that a bad one is named now and not hours into a run."""
    kind = NoisyPatches if recipe.task == "denoise" else Volumes if recipe.factors else Patches
    return kind(entries, recipe, device)


class Patches:
    """Each patch is varied, then scanned on its own by a random acquisition."""

    targets = TargetRanges()
    acquisitions = AcquisitionRanges()

    def __init__(self, entries: Sequence[Entry], recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.scanners: dict[tuple[int, int], Scanner] = {}
        self.pool = Pool(entries, device, recipe.seed)
        self.pool.check()

    def batch(self, numbers: Sequence[int]) -> Batch:
        side, scanners, patches = self.recipe.patch, [], []
        for scan, rng in map(self._source, numbers):
            scanners.append(scanner := self._scanner(side, rng))
            patch = [
                augmentation.sharp_crop(scan, side, self.targets, rng),
                *augmentation.draw(side, scanner.acquisition.thick, self.targets, rng),
                *scanner.draw(rng),
            ]
            if rng.random() < self.acquisitions.stripped:
                patch.append(Mask.draw(side, self.acquisitions.mask_radius, rng))
            patches.append(patch)
        draws = Draws(patches, self.device)
        targets, lesions = augmentation.targets(draws)
        return pairs.scanned(targets, scanners, draws, lesions)

    def held_out(self, scan: Scan, count: int, rng: Generator) -> Iterator[Batch]:
        for _ in range(count):
            scanner = self._scanner(VALIDATION_PATCH, rng)
            draws = Draws([[Crop.draw(scan, VALIDATION_PATCH, rng), *scanner.draw(rng)]], self.device)
            yield pairs.scanned(draws[Crop](), [scanner], draws)

    def _source(self, number: int) -> tuple[Scan, Generator]:
        self.pool.turn(number // PATCHES_PER_TURN)
        rng = default_rng([self.recipe.seed, 1, number])
        return self.pool.pick(rng), rng

    def _scanner(self, side: int, rng: Generator) -> Scanner:
        key = side, int(rng.integers(ACQUISITIONS))
        if key not in self.scanners:
            with parallel.one_blas_thread():
                rng = default_rng([self.recipe.seed, key[1]])
                acquisition = random_acquisitions.draw(side, self.acquisitions, rng)
                self.scanners[key] = Scanner(acquisition, WRAPPERS[self.recipe.wrapper])
        return self.scanners[key]


class NoisyPatches(Patches):
    """Each patch is varied, then given noise of a random kind."""

    noise = NoiseRanges()

    def batch(self, numbers: Sequence[int]) -> Batch:
        sources = map(self._source, numbers)
        patches = [noisy_pairs.draw(scan, self.recipe.patch, self.noise, rng) for scan, rng in sources]
        return noisy_pairs.simulate(Draws(patches, self.device))

    def held_out(self, scan: Scan, count: int, rng: Generator) -> Iterator[Batch]:
        for _ in range(count):
            patch = noisy_pairs.draw(scan, VALIDATION_PATCH, self.noise, rng)
            yield noisy_pairs.simulate(Draws([patch], self.device))


class Volumes:
    """The first paper's way: each epoch scans each whole volume by fslpy's blur at one of the factors."""

    def __init__(self, entries: Sequence[Entry], recipe: Recipe, device: torch.device) -> None:
        self.entries, self.recipe, self.device = entries, recipe, device
        self.key: tuple[int, int] | None = None
        self.queue: list[Batch] = []
        for entry in entries:
            Scan.load(entry, device)

    def batch(self, numbers: Sequence[int]) -> Batch:
        return Batch.join([self._patch(number) for number in numbers])

    def _patch(self, number: int) -> Batch:
        each, seed = self.recipe.patches_per_volume, self.recipe.seed
        epoch, rest = divmod(number, each * len(self.entries))
        group, place = divmod(rest, each * QUEUE)
        if self.key != (epoch, group):
            order = default_rng([seed, 3, epoch]).permutation(len(self.entries)).tolist()
            rng = default_rng([seed, 4, epoch, group])
            scans = (Scan.load(self.entries[i], self.device) for i in order[group * QUEUE :][:QUEUE])
            patches = [patch for scan in scans for patch in self.held_out(scan, each, rng)]
            self.key, self.queue = (epoch, group), [patches[i] for i in rng.permutation(len(patches))]
        return self.queue[place]

    def held_out(self, scan: Scan, count: int, rng: Generator) -> Iterator[Batch]:
        side = self.recipe.patch
        shape = np.maximum(scan.data.shape, side)
        fine = Grid(tuple(shape), np.eye(4))
        operator = SeparableOperator(fine, fine.scaled(rng.choice(self.recipe.factors)), [Profile("fsl")] * 3)
        scanner = Scanner(
            Acquisition(operator, operator.sampling.dense(fine.shape)), WRAPPERS[self.recipe.wrapper]
        )
        target = filters.reflect_pad(scan.data, shape).float()
        whole = pairs.scanned(target[None], [scanner], Draws([scanner.draw(rng)], self.device))
        for _ in range(count):
            yield whole.cube(rng.integers(shape - side + 1).tolist(), side)

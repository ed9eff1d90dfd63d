"""Endless numbered patches. A patch depends only on its number, so any process can resume anywhere."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import torch
from numpy.random import Generator, default_rng

from mrsr.cohort.manifests import Entry
from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.neural.data import augmentation, noisy_pairs, random_acquisitions
from mrsr.neural.data.pairs import Batch, Scanner
from mrsr.neural.data.scans import Pool, Scan
from mrsr.neural.inference.wrappers import WRAPPERS
from mrsr.neural.training.recipe import Recipe
from mrsr.physics.operators import SeparableOperator
from mrsr.utils import parallel

# Acquisitions are drawn from a fixed list, since making their matrices takes longer than using them.
ACQUISITIONS = 4096
STRIPPED = 0.025  # the share of patches masked after scanning
PENALTY_RAMP = 20_000  # patches over which overshoot comes to count; at once, it would drown a short run
PATCHES_PER_TURN = 4000  # of the pool of scans
VALIDATION_PATCH = 32  # whatever the training patch, so that runs compare
QUEUE = 2  # volumes whose patches are shuffled together


class PatchDataset(Protocol):
    def patch(self, number: int) -> Batch: ...

    def held_out(self, scan: Scan, count: int, rng: Generator) -> Iterator[Batch]: ...


def build(entries: Sequence[Entry], recipe: Recipe, device: torch.device) -> PatchDataset:
    """Also reads every scan once, so that a bad one is named now and not hours into a run."""
    kind = NoisyPatches if recipe.task == "denoise" else Volumes if recipe.factors else Patches
    return kind(entries, recipe, device)


class Patches:
    """Each patch is varied, then scanned on its own by a random acquisition."""

    def __init__(self, entries: Sequence[Entry], recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.scanners: dict[tuple[int, int], Scanner] = {}
        self.pool = Pool(entries, device, recipe.seed)
        self.pool.check()

    def patch(self, number: int) -> Batch:
        (scan, rng), side = self._source(number), self.recipe.patch
        target, shapes = augmentation.augmented(scan, side, rng)
        pair = self._scanner(side, rng).pair(target, rng, stripped=rng.random() < STRIPPED)
        return replace(pair, shapes=shapes[None, None] * min(number / PENALTY_RAMP, 1))

    def held_out(self, scan: Scan, count: int, rng: Generator) -> Iterator[Batch]:
        for _ in range(count):
            target = augmentation.turned(augmentation.plain(scan, VALIDATION_PATCH, rng), rng).contiguous()
            yield self._scanner(VALIDATION_PATCH, rng).pair(target, rng)

    def _source(self, number: int) -> tuple[Scan, Generator]:
        self.pool.turn(number // PATCHES_PER_TURN)
        rng = default_rng([self.recipe.seed, 1, number])
        return self.pool.pick(rng), rng

    def _scanner(self, side: int, rng: Generator) -> Scanner:
        key = side, int(rng.integers(ACQUISITIONS))
        if key not in self.scanners:
            with parallel.one_blas_thread():
                draw = random_acquisitions.draw(side, default_rng([self.recipe.seed, key[1]]))
                self.scanners[key] = Scanner(draw, WRAPPERS[self.recipe.wrapper], self.device)
        return self.scanners[key]


class NoisyPatches(Patches):
    """Each patch is varied, then given noise of a random kind."""

    def patch(self, number: int) -> Batch:
        scan, rng = self._source(number)
        return noisy_pairs.pair(scan, self.recipe.patch, rng)

    def held_out(self, scan: Scan, count: int, rng: Generator) -> Iterator[Batch]:
        for _ in range(count):
            yield noisy_pairs.pair(scan, VALIDATION_PATCH, rng)


class Volumes:
    """The first paper's way: each epoch scans each whole volume by fslpy's blur at one of the factors."""

    def __init__(self, entries: Sequence[Entry], recipe: Recipe, device: torch.device) -> None:
        self.entries, self.recipe, self.device = entries, recipe, device
        self.key: tuple[int, int] | None = None
        self.queue: list[Batch] = []
        for entry in entries:
            Scan.load(entry, device)

    def patch(self, number: int) -> Batch:
        each, seed = self.recipe.patches_per_volume, self.recipe.seed
        epoch, rest = divmod(number, each * len(self.entries))
        group, place = divmod(rest, each * QUEUE)
        if self.key != (epoch, group):
            order = default_rng([seed, 3, epoch]).permutation(len(self.entries))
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
        draw = random_acquisitions.Draw(operator, operator.sampling, noise=0, signed=False)
        whole = Scanner(draw, WRAPPERS[self.recipe.wrapper], self.device).pair(
            augmentation.cut(scan, shape // 2, shape), rng
        )
        for _ in range(count):
            yield whole.cube(rng.integers(shape - side + 1).tolist(), side)

"""The same held-out patches, scored again and again."""

from collections.abc import Iterator, Sequence
from itertools import islice

import torch
from numpy.random import default_rng

from mrsr.cohort.manifests import Entry
from mrsr.neural.data.datasets import PatchDataset
from mrsr.neural.data.pairs import Batch
from mrsr.neural.data.scans import Scan
from mrsr.neural.inference.wrappers import WRAPPERS
from mrsr.neural.networks.base import Network
from mrsr.neural.training.losses import Loss, patch_errors
from mrsr.neural.training.recipe import Recipe

KEPT_VOXELS = 2**26  # more patches than this are made afresh each time


class Validation:
    def __init__(
        self, entries: Sequence[Entry], dataset: PatchDataset, recipe: Recipe, device: torch.device
    ) -> None:
        self.entries, self.dataset, self.recipe, self.device = entries, dataset, recipe, device
        self.kept: list[Batch] = []
        voxels = 0
        for batch in self._batches():
            voxels += batch.initial.numel()
            self.kept = [*self.kept, batch] if voxels <= KEPT_VOXELS else []

    @torch.no_grad()
    def score(self, network: Network, loss: Loss) -> tuple[float, float]:
        """Return the mean loss, and the patches' mean gain over the linear start in dB."""
        wrapper, total, gains = WRAPPERS[self.recipe.wrapper], 0.0, []
        for batch in self.kept or self._batches():
            conditioning = wrapper.blind(network.eval(), batch.initial, batch.conditioning)
            output = wrapper.run(network, batch.initial, conditioning)[0]
            image = wrapper.to_image(batch.initial, output, batch.consistency_weight, conditioning)
            total += len(image) * loss(image, batch.target, batch.initial).item()
            before, after = (patch_errors(x, batch.target) + 1e-8 for x in (batch.initial, image))
            gains += (10 * (before / after).log10()).tolist()
        return total / len(gains), sum(gains) / len(gains)

    def _batches(self) -> Iterator[Batch]:
        patches = self._patches()
        while parts := list(islice(patches, self.recipe.micro_batch)):
            yield Batch.join(parts)

    def _patches(self) -> Iterator[Batch]:
        rng, scans = default_rng([self.recipe.seed, 2]), len(self.entries)
        total = self.recipe.validation_patches or 2 * self.recipe.patches_per_volume * scans
        for number, entry in enumerate(self.entries):
            yield from self.dataset.held_out(
                Scan.load(entry, self.device), len(range(number, total, scans)), rng
            )

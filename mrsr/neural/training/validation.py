"""The same held-out patches, scored again and again."""

import time
from collections.abc import Iterator, Sequence
from itertools import batched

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


def patches_asked(recipe: Recipe, scans: int) -> int:
    return recipe.validation_patches or 2 * recipe.patches_per_volume * scans


class Validation:
    """`count` patches, shared evenly among the scans. Every scan is read, so that a bad one is named now."""

    def __init__(
        self,
        entries: Sequence[Entry],
        dataset: PatchDataset,
        recipe: Recipe,
        device: torch.device,
        count: int,
    ) -> None:
        self.entries, self.dataset, self.recipe, self.device = entries, dataset, recipe, device
        self.count = count
        self.kept: list[Batch] = []
        self.checksum, voxels = 0.0, 0  # by which a resumed run knows that the patches have changed
        for batch in self._batches():
            self.checksum += batch.initial.double().sum().item()
            voxels += batch.initial.numel()
            self.kept = [*self.kept, batch] if voxels <= KEPT_VOXELS else []

    def seconds(self, network: Network, loss: Loss) -> float:
        """How long `score` takes."""
        began = time.monotonic()
        self.score(network, loss)
        return time.monotonic() - began

    @torch.no_grad()
    def score(self, network: Network, loss: Loss) -> tuple[float, float]:
        """Return the mean loss, and the patches' mean gain over the initial estimate in dB."""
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
        return map(Batch.join, batched(self._patches(), self.recipe.micro_batch, strict=False))

    def _patches(self) -> Iterator[Batch]:
        rng, scans = default_rng([self.recipe.seed, 2]), len(self.entries)
        for number, entry in enumerate(self.entries):
            scan = Scan.load(entry, self.device)
            if share := len(range(number, self.count, scans)):
                yield from self.dataset.held_out(scan, share, rng)

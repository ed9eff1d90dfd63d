"""Trains the gate.

Usage: python -m mrsr.neural.guidance.training MANIFEST OUT [STEPS]
"""

import sys
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mrsr import registry
from mrsr.cohort import manifests
from mrsr.image.intensity import AIR
from mrsr.io.checkpoint_metadata import CheckpointMetadata
from mrsr.neural import filters
from mrsr.neural.guidance.evidence import Evidence
from mrsr.neural.guidance.examples import SIDE, Example, Examples
from mrsr.neural.inference import checkpoint
from mrsr.neural.inference.super_resolution import SuperResolutionNetwork
from mrsr.neural.inference.tiling import Box
from mrsr.neural.inference.wrappers import Guided, consistency_weight
from mrsr.neural.networks import equivariance
from mrsr.neural.networks.conditioning import AcquisitionConditioning
from mrsr.neural.networks.gate import Gate
from mrsr.neural.training.losses import FLOOR, patch_errors
from mrsr.neural.training.optimiser import Optimiser
from mrsr.neural.training.schedule import linear_share
from mrsr.utils.progress import bar
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime

WRAPPER = Guided()
STEPS, RATE = 9000, 6e-3
PATCH, BATCH, SPOTTED = 28, 4, 2  # the first of the batch are run again, with spots in their guides
HELD, RENEWAL = 64, 6  # examples, and the steps after which the oldest is replaced
# Each pair is the share of the local mean that a spot in the guide may change, and the penalty past that.
# Falling back towards the unguided image does less harm than adding what the spot suggests.
CHANGED, INVENTED = (0.025, 1200.0), (0.012, 2500.0)
MARGIN, FADED = 0.004, 700.0  # the contrast that a lesion should gain, so that few lose any; and the penalty
SPOT = 1.2  # the sigma of those local means, in voxels


@dataclass(frozen=True)
class Patch:
    """Tensors are (1, channel, x, y, z)."""

    bands: Tensor
    solution: Tensor
    truth: Tensor
    lesions: Tensor
    consistency_weight: Tensor
    conditioning: AcquisitionConditioning

    @classmethod
    def cut(cls, example: Example, evidence: Evidence, box: Box) -> Patch:
        solution, truth, lesions = (
            x[box][None, None] for x in (evidence.solution, example.truth, example.lesions)
        )
        weight = consistency_weight(evidence.operator, lambda: solution) * torch.ones_like(solution)
        return cls(evidence.bands(box), solution, truth, lesions, weight, example.conditioning.tile(box))

    @classmethod
    def join(cls, parts: Sequence[Patch]) -> Patch:
        *tensors, conditionings = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(torch.cat, tensors), AcquisitionConditioning.join(conditionings))  # type: ignore[call-arg, arg-type]


def loss(gate: Gate, examples: Sequence[Example], rng: Generator) -> Tensor:
    corners = [(e.tissue[rng.integers(len(e.tissue))] - PATCH // 2).clip(0, SIDE - PATCH) for e in examples]
    places = [
        (e, tuple(map(slice, c, c + PATCH, strict=True))) for e, c in zip(examples, corners, strict=True)
    ]
    batch = Patch.join(
        [Patch.cut(e, e.evidence, box) for e, box in places]
        + [Patch.cut(e, e.spotted, box) for e, box in places[:SPOTTED]]
    )
    output = WRAPPER.run(gate, batch.bands, batch.conditioning)[0]
    image = WRAPPER.to_image(batch.solution, output, batch.consistency_weight, batch.conditioning)
    change, clean = image - batch.solution, slice(len(places))

    error = patch_errors(image, batch.truth) / (patch_errors(batch.solution, batch.truth) + FLOOR)
    kept = filters.smoothed(change * batch.lesions.abs(), SPOT) * batch.lesions
    faded = (MARGIN * batch.lesions.abs() - kept).relu()
    shares = filters.smoothed(change, SPOT) / (filters.smoothed(batch.solution, SPOT).abs() + AIR / 2)
    return (
        error[clean].mean() + FADED * faded[clean].mean() + _spot_penalty(shares[:SPOTTED], shares[-SPOTTED:])
    )


def _spot_penalty(without: Tensor, with_spots: Tensor) -> Tensor:
    """Each is the change that the guide makes."""
    harmless = with_spots.clamp(without.clamp(max=0), without.clamp(min=0))
    first, second = (
        penalty * ((with_spots - reference).abs() - tolerated).relu().mean()
        for reference, (tolerated, penalty) in ((without, CHANGED), (harmless, INVENTED))
    )
    return first + second


def main(manifest: str, target: str, steps: int | str = STEPS) -> None:
    entries = [entry for entry in manifests.load(Path(manifest), seed=0) if entry.split == "train"]
    solver = SuperResolutionNetwork(registry.locate(registry.DEFAULT), Runtime(quiet=True), Budget(None))
    source, rng = Examples(entries, solver, solver.device), np.random.default_rng(0)
    torch.manual_seed(0)
    gate, steps = Gate().place(solver.device), int(steps)
    equivariance.initialise(gate)
    for layer in gate.output_layers():
        for parameter in layer.parameters():
            torch.nn.init.zeros_(parameter)
    optimiser, held = Optimiser(gate, muon=True), deque([source.draw(rng) for _ in range(BATCH)], HELD)
    for step in bar(range(steps)):
        if len(held) < HELD or step % RENEWAL == 0:
            held.append(source.draw(rng))
        gate.zero_grad()
        loss(gate, [held[n] for n in rng.choice(len(held), BATCH, replace=False)], rng).backward()
        equivariance.constrain_gradients(gate)
        torch.nn.utils.clip_grad_norm_(gate.parameters(), 1.0, error_if_nonfinite=True)
        optimiser.step(RATE * linear_share(step, step / steps))
    checkpoint.save(
        Path(target), CheckpointMetadata("gate", gate.config, "guide", "guide", {"step": steps}), gate
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

"""From stacks to their placements, and from those to the image: arrays in, arrays out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
import torch

from mrsr.image.grid import Grid
from mrsr.neural import device
from mrsr.neural.fusion import matching, spectra
from mrsr.neural.fusion.prior import Prior
from mrsr.neural.fusion.restoration import Restoration
from mrsr.neural.fusion.singles import Upsample
from mrsr.physics import cut_stacks
from mrsr.physics.stack import Placement, Stack
from mrsr.registration import artefacts, summary

log = logging.getLogger(__name__)

NOTABLE_LOSS = 0.05  # of the first stack's tissue
# The least noise that stacks are taken to have. Those that needed a warp also differ in ways that none mends.
MIN_NOISE, MIN_NOISE_WARPED = 0.006, 0.015
WORKING_COPIES, COPIES_A_STACK = 16, 6  # of the volume


@dataclass(frozen=True, eq=False)
class Fusion:
    """On the unit scale. Where no stack lies, both volumes are zero."""

    image: np.ndarray
    deviation: np.ndarray | None
    weights: np.ndarray  # each stack's share


@torch.inference_mode()
@device.memory_errors()
def align(
    stacks: Sequence[Stack], voxel: float, motion: str, on: torch.device
) -> tuple[list[Placement], list[dict[str, Any]]]:
    """Return each stack's placement and summary. Refuse one that cannot be made to match the others."""
    stacks = [replace(stack, noise=max(stack.noise, MIN_NOISE_WARPED)) for stack in stacks]
    alignment = matching.matched(stacks, voxel, motion, on)
    each = zip(alignment.placements, alignment.pixels, alignment.agreements.tolist(), strict=True)
    return alignment.placements, [summary.row(*one) for one in each]


def working_grid(stacks: Sequence[Stack], target: Grid, extent: tuple[np.ndarray, np.ndarray]) -> Grid:
    """The target's voxels within the stacks' `extent`, and enough around them to hold a slice."""
    low, high = np.maximum(extent[0], 0), np.minimum(extent[1], np.subtract(target.shape, 1))
    return spectra.padded(target, low, high, 1 + 0.5 * max(s.thickness for s in stacks) / target.voxel)


def values(stacks: int, grid: Grid) -> int:
    """How many `restore` holds at once."""
    return (WORKING_COPIES + COPIES_A_STACK * stacks) * prod(grid.shape)


@torch.inference_mode()
@device.memory_errors()
def restore(
    stacks: Sequence[Stack],
    placements: Sequence[Placement],
    grid: Grid,
    upsample: Upsample,
    prior: Prior,
    with_deviation: bool,
) -> Fusion:
    least = MIN_NOISE_WARPED if any(placement.warp for placement in placements) else MIN_NOISE
    left, lost = artefacts.excluded(stacks, placements)
    if lost > NOTABLE_LOSS:
        log.warning(
            "%s: in places it is far darker than the other stacks, which stand in for it there; "
            "if it alone is fat-saturated or defaced, the output is not",
            stacks[0].name,
        )
    cut = all(stack.kept is not None for stack in stacks)
    reduced = [(cut_stacks.continued(stack) if cut else stack).reduced(grid.voxel.min()) for stack in left]
    found = Restoration(
        [replace(s, noise=max(s.noise, least)) for s in reduced], placements, grid, upsample, prior
    )
    if cut:
        found.covered &= torch.from_numpy(cut_stacks.outline(stacks, placements, grid)).to(prior.device)
    deviation = (found.deviation() * found.covered).cpu().numpy() if with_deviation else None
    return Fusion(found.image.mul_(found.covered).cpu().numpy(), deviation, found.weights)

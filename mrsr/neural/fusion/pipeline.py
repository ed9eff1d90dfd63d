"""From stacks to their placements, and from those to the image: arrays in, arrays out."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
import torch

from mrsr.image.grid import Grid
from mrsr.image.quality import DOUBTFUL_AGREEMENT
from mrsr.neural import device
from mrsr.neural.fusion import spectra
from mrsr.neural.fusion.alignment import Alignment
from mrsr.neural.fusion.prior import Prior
from mrsr.neural.fusion.restoration import Restoration
from mrsr.neural.fusion.singles import Upsample
from mrsr.physics.stack import Placement, Stack
from mrsr.registration import signal_loss, summary
from mrsr.registration.stacks import placed
from mrsr.utils.errors import InputError

log = logging.getLogger(__name__)

# Real stacks of one person and contrast agree by 0.7 or more; those of two people or contrasts, by about 0.3.
REFUSED, DOUBTFUL = 0.6, DOUBTFUL_AGREEMENT
AKIN = 0.45  # midway from a stranger's agreement to that needed, for stacks that are only roughly aligned
GAPPED = 0.7  # of their spacing: parallel slices this thin share little tissue, and need only be akin
MOVED = 0.85  # parallel stacks have moved, if aligning them leaves under this share of their disagreement
WARP_CREDIT = 0.3  # the most agreement that a warp may add, since it also makes strangers alike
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
    moved, starts = placed(stacks, voxel, motion != "none")
    alignment = _aligned(moved, starts, voxel, motion, on)
    if alignment.agreements.min() < REFUSED and motion != "none":
        # Strong shading can lead mutual information away from stacks that the headers had placed well.
        with suppress(InputError):
            second = _aligned(*placed(stacks, voxel, moves=False), voxel, motion, on)
            alignment = second if second.agreements.min() >= DOUBTFUL else alignment
    if motion == "auto" and not alignment.crossed:
        # Anatomy that slants from one slice to the next passes for movement.
        with suppress(InputError):
            still = _aligned(*placed(stacks, voxel, moves=False), voxel, "none", on)
            if 1 - alignment.agreements.mean() > MOVED * (1 - still.agreements.mean()):
                alignment = still
    if motion == "slice" and not alignment.crossed:
        log.warning("the stacks are parallel, so each slice's position is a guess; --motion stack is safer")

    def with_first(number: int) -> float:
        pair = Alignment([moved[0], moved[number]], [starts[0], starts[number]], 2 * voxel, on)
        pair.begin(motion != "none")
        pair.measure()
        return float(pair.agreements[1])

    # Two stacks disagree with each other alike, and then the first is not the one to blame.
    worst = int(np.argmin(alignment.agreements + 0.05 * (np.arange(len(stacks)) == 0)))
    found = np.floor(100 * alignment.agreements[worst]) / 100
    apart = not alignment.crossed and max(stack.profile.relative_width for stack in stacks) < GAPPED
    needed = AKIN if apart else REFUSED
    if len(stacks) > 2 and np.count_nonzero(alignment.agreements < needed) > 1:
        # A stranger drags down the stacks that were compared with it, so each gets a trial of its own.
        trials = [with_first(number) for number in range(1, len(stacks))]
        worst = 1 + int(np.argmin(trials)) if max(trials) >= AKIN else 0
    name = stacks[worst].name
    if found < needed:
        masks = "confine the alignment with --mask" if stacks[0].mask is None else "check the --mask"
        advice = masks if motion in ("auto", "slice") else "use --motion auto"
        raise InputError(
            f"{name}: it does not match the other stacks (agreement {found:.2f}, where {needed} is needed); "
            f"leave it out if it is of another person or contrast, or else {advice}"
        )
    if found < DOUBTFUL:
        log.warning(
            "%s: it agrees with the other stacks by only %.2f; check its contrast, and the output",
            name,
            found,
        )
    each = zip(alignment.placements, alignment.pixels, alignment.agreements.tolist(), strict=True)
    return alignment.placements, [summary.row(*one) for one in each]


def _aligned(
    stacks: Sequence[Stack], starts: Sequence[Placement], voxel: float, motion: str, on: torch.device
) -> Alignment:
    alignment = Alignment(signal_loss.excluded(stacks, starts), starts, 2 * voxel, on)
    alignment.begin(motion != "none")
    if motion == "slice" or (motion == "auto" and alignment.restless()):
        alignment.move_slices()
    alignment.measure()
    rigid = alignment.agreements.copy()
    if motion != "none" and rigid.min() + WARP_CREDIT >= REFUSED and alignment.warp():
        alignment.measure()
        alignment.agreements = np.minimum(alignment.agreements, rigid + WARP_CREDIT)
    return alignment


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
    reduced = [stack.reduced(grid.voxel.min()) for stack in signal_loss.excluded(stacks, placements)]
    found = Restoration(
        [replace(s, noise=max(s.noise, least)) for s in reduced], placements, grid, upsample, prior
    )
    deviation = (found.deviation() * found.covered).cpu().numpy() if with_deviation else None
    return Fusion(found.image.mul_(found.covered).cpu().numpy(), deviation, found.weights)

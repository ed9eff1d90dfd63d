"""Which alignment of the stacks to believe, and whether they show one anatomy in one contrast at all."""

import logging
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import torch

from mrsr.image.quality import DOUBTFUL_AGREEMENT
from mrsr.neural.fusion.alignment import Alignment
from mrsr.physics.stack import Placement, Stack
from mrsr.registration import artefacts
from mrsr.registration.stacks import placed
from mrsr.utils.errors import InputError

log = logging.getLogger(__name__)

# Real stacks of one person and contrast agree by 0.7 or more; those of two people or contrasts, by about 0.3.
REFUSED, DOUBTFUL = 0.6, DOUBTFUL_AGREEMENT
AKIN = 0.45  # midway from a stranger's agreement to that needed, for stacks that are only roughly aligned
GAPPED = 0.7  # of their spacing: parallel slices this thin share little tissue, and need only be akin
MOVED = 0.85  # parallel stacks have moved, if aligning them leaves under this share of their disagreement
WARP_CREDIT = 0.3  # the most agreement that a warp may add, since it also makes strangers alike
BRAIN_CREDIT = 0.1  # for a brain, which only the scanner distorts
TURNED = 7.0, 11.0  # degrees, over which those fall to nothing. A deformed prostate can seem to turn by 6


def matched(stacks: Sequence[Stack], voxel: float, motion: str, on: torch.device) -> Alignment:
    """Align the stacks. Refuse one that cannot be made to match the others."""
    moved, starts = placed(stacks, voxel, motion != "none")
    alignment = _aligned(moved, starts, voxel, motion, on)
    apart = not alignment.crossed and max(stack.profile.relative_width for stack in stacks) < GAPPED
    needed = AKIN if apart else REFUSED
    if alignment.agreements.min() < needed and motion != "none":
        # A thin slab gives mutual information little to hold, and it can slide from where its header put it.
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
    found = np.floor(100 * alignment.agreements.min()) / 100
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
    return alignment


def _aligned(
    stacks: Sequence[Stack], starts: Sequence[Placement], voxel: float, motion: str, on: torch.device
) -> Alignment:
    alignment = Alignment(artefacts.excluded(stacks, starts)[0], starts, 2 * voxel, on)
    alignment.begin(motion != "none")
    if motion == "slice" or (motion == "auto" and alignment.restless()):
        alignment.move_slices()
    alignment.measure()
    most = alignment.agreements + list(map(_warp_credit, stacks, alignment.placements, strict=True))
    if motion != "none" and most.min() >= REFUSED and alignment.warp():
        alignment.measure()
        alignment.agreements = np.minimum(alignment.agreements, most)
    return alignment


def _warp_credit(stack: Stack, placement: Placement) -> float:
    """Soft tissue deforms in a body that lies still, and a head that turns keeps its shape.

    What matches only when both turned and deformed is someone else, unless a mask says it moves by itself.
    """
    if stack.mask is not None:
        return WARP_CREDIT
    return float(np.interp(placement.degrees, TURNED, (BRAIN_CREDIT if stack.is_brain else WARP_CREDIT, 0)))

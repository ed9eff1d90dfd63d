"""Where one stack has lost the signal that another shows: by a saturation band, defacing or a mask."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from mrsr.image.field import Field
from mrsr.image.intensity import AIR
from mrsr.physics.stack import Placement, Stack
from mrsr.registration import coarse

# A stack's brightness over another's: below the first it is lost, and above the second it is surely not.
LOST, KEPT = 0.35, 1.5
BLANK = 1e-3  # on the unit scale: darker than noise
REACH = 4  # cells, by which a loss is widened to take in its rim


def excluded(
    stacks: Sequence[Stack], placements: Sequence[Placement], fields: Sequence[Field]
) -> list[Stack]:
    """Return the stacks, with such places no longer `measured`.

    What lies around a mask may move by itself, and so differ in any way. Masked stacks are left as they are.
    """
    if stacks[0].mask is not None:
        return list(stacks)
    cell = coarse.cell(stacks)
    losses = [_lost(own, [field for field in fields if field is not own], cell) for own in fields]
    left = [Field(field.values * ~lost, field.grid) for field, lost in zip(fields, losses, strict=True)]
    result = []
    for number, (stack, own, lost) in enumerate(zip(stacks, fields, losses, strict=True)):
        if lost.any():
            # Where the rims of two losses meet, their tissue is all that there is.
            lost &= _may_be_lost(own.values[0], _expected(own, left[:number] + left[number + 1 :]))
            stack = coarse.without(stack, lost, own.grid, placements[number])
        result.append(stack)
    return result


def share(whole: Stack, left: Stack) -> float:
    """What `excluded` took from a stack, over that and the tissue that is left."""
    if left is whole or left.measured is None:
        return 0.0
    lost = float(((1 if whole.measured is None else whole.measured) - left.measured).sum())
    return lost / (lost + float(left.measured[left.data > 2 * AIR].sum()) + 1)


def _lost(own: Field, others: Sequence[Field], cell: float) -> np.ndarray:
    values, expected = own.values[0], _expected(own, others)
    # Misalignment and thick slices leave dark rims too, but thin ones.
    cores = ndimage.minimum_filter((values < LOST * expected) & (expected > 2 * AIR), 3)
    sides = 2 * np.ceil(REACH * cell / own.grid.voxel).astype(int) + 1
    return ndimage.maximum_filter(cores, sides) & _may_be_lost(values, expected)


def _may_be_lost(values: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return values < np.maximum(KEPT * expected, 2 * AIR)


def _expected(own: Field, others: Sequence[Field]) -> np.ndarray:
    """The darkest that the others show, since one may have a ghost. Where `own` is blank, the brightest."""
    values = own.values[0]
    shown = np.stack([coarse.seen(other, own.grid) for other in others])
    for there in shown:
        there *= coarse.gain(values, there)
    return np.nan_to_num(np.where(values < BLANK, np.fmax.reduce(shown), np.fmin.reduce(shown)))

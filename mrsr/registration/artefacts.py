"""What one stack shows wrongly, by the others' account, is left out of it."""

from collections.abc import Sequence

from mrsr.physics.stack import Placement, Stack
from mrsr.registration import coarse, signal_loss, wrap_around


def excluded(stacks: Sequence[Stack], placements: Sequence[Placement]) -> tuple[list[Stack], float]:
    """Return the stacks without wrap-around or lost signal, and the share of the first that was lost."""
    fields, cell = coarse.fields(stacks, placements), coarse.cell(stacks)
    unwrapped = wrap_around.removed(stacks, placements, fields)
    for number, (stack, placement) in enumerate(zip(unwrapped, placements, strict=True)):
        if stack is not stacks[number]:
            fields[number] = coarse.field(stack, placement, cell)
    left = signal_loss.excluded(unwrapped, placements, fields)
    return left, signal_loss.share(unwrapped[0], left[0])

from dataclasses import replace

import numpy as np
import pytest
from stacks import as_stack, cut, rigid

from mrsr.image.orientation import Orientation
from mrsr.physics.interleaving import is_even, with_room
from mrsr.physics.stack import Placement


@pytest.mark.parametrize(
    ("shifts", "even"), [((2,), True), ((-6.3,), True), ((0,), False), ((0.6,), False), ((1.3, 2.7), True)]
)
def test_only_evenly_shifted_stacks_interleave(shifts, even):
    stack = as_stack(cut(2))
    flipped = replace(stack, grid=Orientation((0, 1, 2), (False, False, True)).grid(stack.grid))
    placements = [Placement.rigid(stack, rigid(shift=(1, 0, z))) for z in (0, *shifts)]
    assert is_even([stack, *[flipped] * len(shifts)], placements) == even


def test_stacks_that_cross_do_not():
    stacks = [as_stack(cut(2)), as_stack(cut(1))]
    assert not is_even(stacks, [Placement.rigid(s, np.eye(4)) for s in stacks])


def test_room_leaves_each_slice_where_it_was_and_as_thick():
    stack = as_stack(cut(2))
    closer, placement = with_room(stack, Placement.rigid(stack, np.eye(4)), 3)
    own = placement.weights > 0
    assert np.array_equal(closer.data[..., own], stack.data) and closer.thickness == pytest.approx(4)
    np.testing.assert_allclose(closer.grid.affine[:, 2:] * (3, 1), stack.grid.affine[:, 2:])

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import world
from scipy.sparse.linalg import LinearOperator, lsqr
from stacks import GRID, as_stack, cut, rigid, shaken, truth

from mrsr.image.field import Field
from mrsr.image.grid import Grid
from mrsr.neural.fusion.operator import StackOperator
from mrsr.physics.stack import Placement

CPU = torch.device("cpu")
LATTICE = GRID.scaled(4)


def bend(points):
    return 1.2 * np.sin(points[..., ::-1] / 14)


def placed(axis, tilt, sliced, warped):
    """A stack, and the placement that scipy cut it with."""
    count = GRID.shape[axis] // 4
    poses = rigid((3, -2, 4), (1, 0.5, -1)) @ (
        shaken(count, 0) if sliced else np.tile(np.eye(4), (count, 1, 1))
    )
    stack = as_stack(cut(axis, tilt=tilt, moved=poses, warp=bend if warped else None, noise=0))
    # The placement's warp is read where a point ends up.
    ends = starts = world(LATTICE.shape, LATTICE.affine)
    for _ in range(4):
        starts = ends - bend(starts)
    warp = Field(np.moveaxis(ends - starts, -1, 0).astype(np.float32), LATTICE) if warped else None
    return stack, replace(Placement.rigid(stack, np.eye(4)), poses=poses, warp=warp)


CASES = [(2, (0, 0, 0), False, False), (0, (10, 35, -20), False, False), (1, (20, 0, 5), True, True)]


@pytest.mark.parametrize("case", CASES)
def test_it_gives_the_slices_that_scipy_cuts(case):
    operator = StackOperator(*placed(*case), GRID, CPU)
    inside = operator.weights > 0.9 * operator.weights.max()
    for axis in range(3):
        inside.movedim(axis, 0)[[0, -1] if axis == operator.axis else [0, 1, 2, -3, -2, -1]] = False
    misfit = (operator.forward(torch.from_numpy(truth())) - operator.scan)[inside]
    assert inside.sum() > 4000
    assert misfit.square().mean().sqrt() < 0.03 * operator.scan[inside].std()


@pytest.mark.parametrize("case", CASES)
def test_the_adjoint_preserves_inner_products(case, rng):
    operator = StackOperator(*placed(*case), GRID, CPU)
    x, y = (torch.from_numpy(rng.standard_normal(s, np.float32)) for s in (GRID.shape, operator.scan.shape))
    assert (operator.forward(x) * y).sum().item() == pytest.approx(
        (x * operator.adjoint(y)).sum().item(), abs=2e-3
    )


def test_the_proximal_step_is_scipys_damped_least_squares(rng):
    grid = Grid((12, 14, 16), rigid(shift=(-6, -7, -8)))
    operator = StackOperator(*placed(*CASES[1]), grid, CPU)
    shape = operator.scan.shape

    def flat(function, shape):
        return lambda x: function(torch.from_numpy(np.float32(x)).reshape(shape)).ravel().numpy()

    matrix = LinearOperator(
        (np.prod(shape), np.prod(grid.shape)),
        flat(operator.forward, grid.shape),
        flat(operator.adjoint, shape),
    )
    image, scan = (torch.from_numpy(rng.standard_normal(s, np.float32)) for s in (grid.shape, shape))
    step = lsqr(matrix, (scan - operator.forward(image)).ravel().numpy(), damp=0.5)[0]
    np.testing.assert_allclose((operator.prox(image, scan, 0.25) - image).ravel(), step, atol=2e-3)

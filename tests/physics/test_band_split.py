from dataclasses import replace

import numpy as np
from helpers import psnr

from mrsr.image.acquisition import AcquisitionParameters, Origin, Profile
from mrsr.image.grid import Grid
from mrsr.physics.inverse_problem import InverseProblem

FINE = Grid((60, 66, 40), np.diag([0.45, 0.45, 1, 1]))
SLICES = AcquisitionParameters((Profile("kspace"), Profile("kspace"), Profile("box")), 0, Origin.OPTIONS)


def test_a_solver_gets_cubic_voxels_and_the_finest_detail_in_plane_survives(rng):
    scan = rng.random((60, 66, 10), np.float32)
    problem = InverseProblem(scan, FINE.scaled((1, 1, 4)), FINE, SLICES)
    np.testing.assert_allclose(problem.operator.fine.voxel, 1, rtol=0.02)
    image = problem.image(problem.operator.wiener(problem.scan))
    assert psnr(image.reshape(60, 66, 10, 4).mean(-1), scan) > 60


def test_grain_is_taken_from_the_finest_detail_and_a_thin_line_is_not(rng):
    truth = np.full((60, 66, 10), 0.5, np.float32)
    truth[30] = 1
    scan = truth + np.float32(rng.normal(0, 0.03, truth.shape))
    problem = InverseProblem(scan, FINE.scaled((1, 1, 4)), FINE, replace(SLICES, noise=0.03))
    slices = problem.image(problem.operator.wiener(problem.scan)).reshape(60, 66, 10, 4).mean(-1)
    assert slices[:20].std() < 0.016 and slices[30].mean() > 0.95

import numpy as np
import pytest
from helpers import phantom, psnr

from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.physics.operators import SeparableOperator


@pytest.fixture
def gain_over_wiener():
    """Gives a solver's gain in dB over its own initial estimate, on a phantom with sharp edges."""
    fine = Grid((24, 28, 32), np.eye(4))
    operator = SeparableOperator(fine, fine.scaled(2), [Profile("box")] * 3)
    truth = phantom(fine.shape) / 900
    scan = operator.forward(truth)
    return lambda solve: psnr(solve(scan, operator), truth) - psnr(operator.wiener(scan), truth)

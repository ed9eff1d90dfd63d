import numpy as np
from helpers import phantom

from mrsr.classical import common
from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.physics.operators import SeparableOperator


def test_back_projection_makes_any_image_agree_with_the_scan(rng):
    fine = Grid((12, 16, 20), np.eye(4))
    operator = SeparableOperator(fine, fine.scaled((1, 2, 4)), [Profile("box")] * 3)
    scan, image = operator.forward(phantom(fine.shape) / 900), rng.random(fine.shape, np.float32)
    before, after = (
        np.std(operator.forward(x) - scan) for x in (image, common.back_projected(image, scan, operator))
    )
    assert after < 0.05 * before

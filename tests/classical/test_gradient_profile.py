import numpy as np
from scipy import ndimage

from mrsr.classical import gradient_profile


def test_beta_recovers_a_known_loss_of_sharpness(rng):
    wanted = rng.gamma(3, size=20_000)
    np.testing.assert_allclose(gradient_profile.ratios(wanted / 1.8, wanted, 2), 1.8, atol=0.051)


def test_the_constraint_steepens_a_blurred_edge():
    step = np.broadcast_to(np.arange(40, dtype=np.float32) >= 20, (40, 40, 40))
    # This needs a β of 2.5. Past the largest, 4, no candidate would fit and rounding would choose.
    blurred = (
        ndimage.gaussian_filter(step.astype(np.float32), 1) * np.linspace(1, 2, 40, dtype=np.float32)[:, None]
    )
    sharp = step * np.linspace(1, 2, 40, dtype=np.float32)[:, None]
    change = gradient_profile.Constraint(sharp, blurred, 2).step(blurred)
    assert change[20, 20, 19] < 0 < change[20, 20, 20]

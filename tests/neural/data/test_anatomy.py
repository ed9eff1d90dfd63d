from dataclasses import replace

import numpy as np
import torch

from mrsr.neural.data.anatomy import Anatomy, AnatomyRanges
from mrsr.neural.data.distributions import LogUniform
from mrsr.neural.data.draws import Draws


def made(ranges, under, count=8):
    rng = np.random.default_rng(0)
    draws = Draws([[Anatomy.draw(ranges, rng)] for _ in range(count)], torch.device("cpu"))
    return draws.apply(Anatomy, torch.full((count, 16, 16, 16), under))


def test_anatomy_is_a_magnitude_image_that_hides_the_scan_unless_drawn_over_it():
    alone = AnatomyRanges(over_scan=0)
    images = made(alone, 0.0)
    assert images.min() >= 0 and 0.2 < images.mean() < 0.7 and images.std((1, 2, 3)).mean() > 0.08
    assert torch.equal(made(alone, 1.0), images)
    over = replace(alone, over_scan=1)
    assert (made(over, 1.0) - made(over, 0.0)).mean() > 0.05


def test_fibres_make_it_smooth_along_one_direction():
    def isotropy(elongation):
        ranges = AnatomyRanges(over_scan=0, parallel=1, elongation=LogUniform(elongation, elongation))
        gradients = torch.stack(torch.gradient(made(ranges, 0.0), dim=(1, 2, 3)), 1).flatten(2)
        energies = torch.linalg.eigvalsh(gradients @ gradients.mT)
        return (energies[:, 0] / energies[:, 2]).median()

    assert isotropy(7) < 0.4 * isotropy(1)

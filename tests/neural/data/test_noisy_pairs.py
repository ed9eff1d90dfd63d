import numpy as np
import pytest
import torch

from mrsr.neural.data import noisy_pairs
from mrsr.neural.data.distributions import Choice
from mrsr.neural.data.draws import Draws
from mrsr.neural.data.noisy_pairs import CorrelationRanges, NoiseRanges
from mrsr.neural.data.scans import Scan

FLAT = Scan(torch.full((40, 40, 40), 0.3), np.ones(3), np.array([[20, 20, 20]]), np.ones(3))


def simulated(rng, count=12, **ranges):
    patches = [noisy_pairs.draw(FLAT, 20, NoiseRanges(masked=0, **ranges), rng) for _ in range(count)]
    return noisy_pairs.simulate(Draws(patches, torch.device("cpu")))


@pytest.mark.parametrize("enlarged", [0, 1])
def test_the_network_is_told_the_level_and_roughness_of_the_noise(enlarged, rng):
    correlation = CorrelationRanges(enlarged=enlarged, factor=Choice(2), untouched=0)
    batch = simulated(rng, signed=1, slab=0, thick=0, correlation=correlation)
    ratios = ((batch.initial - batch.target) / batch.conditioning.noise).std((1, 2, 3, 4))
    assert ratios.numpy() == pytest.approx(1, abs=0.17)
    assert (batch.conditioning.roughnesses[:, :3].mean() < 0.8) == enlarged
    assert not batch.conditioning.rician.any()


def test_zero_filling_comes_before_the_magnitude(rng):
    batch = simulated(
        rng, signed=0, faint=0, correlation=CorrelationRanges(enlarged=1, kind=Choice("fourier"))
    )
    assert batch.initial.min() >= 0 and batch.conditioning.rician.all()


def test_a_slab_is_mirrored(rng):
    scan = simulated(rng, 1, slab=1, slab_depth=Choice(3)).initial
    assert torch.equal(scan[..., :3], scan[..., 3:6].flip(-1)) and not torch.equal(scan[..., 0], scan[..., 1])

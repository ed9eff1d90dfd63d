import numpy as np
import pytest
import torch

from mrsr.image.acquisition import Profile
from mrsr.neural.guidance.evidence import Evidence
from mrsr.neural.inference.wrappers import GAIN
from mrsr.physics.operators import SeparableOperator

WHOLE = (slice(None),) * 3


@pytest.fixture
def gather(brain):
    truth = brain.data / 150
    operator = SeparableOperator(brain.grid, brain.grid.scaled((1, 1, 4)), [Profile("box")] * 3)
    scan = operator.forward(truth)
    solution = operator.wiener(scan)
    lost = GAIN * (truth - solution)
    return lambda guide: (Evidence(guide, guide, scan, solution, operator, torch.device("cpu")), lost)


@pytest.mark.parametrize("gain", [0.5, -1])
def test_a_guide_of_either_sign_proposes_what_the_slices_lost(gain, brain, gather):
    evidence, lost = gather(1 + gain * brain.data / 150)
    for proposal in evidence.bands(WHOLE)[0, 1:3].float().numpy():
        assert np.linalg.norm(proposal - lost) < 0.2 * np.linalg.norm(lost)


def test_a_guide_of_noise_proposes_little(brain, gather, rng):
    evidence, lost = gather(0.5 + 0.1 * rng.standard_normal(brain.data.shape, np.float32))
    assert evidence.bands(WHOLE)[0, 1].norm() < 0.3 * np.linalg.norm(lost)


def test_a_tile_has_the_same_bands_away_from_its_edges(brain, gather):
    evidence, _ = gather(brain.data / 150)
    tile, whole = evidence.bands((slice(10, 40),) * 3), evidence.bands(WHOLE)
    torch.testing.assert_close(
        tile[..., 6:-6, 6:-6, 6:-6], whole[..., 16:34, 16:34, 16:34], atol=1e-2, rtol=1e-2
    )


def test_nothing_is_allowed_where_the_scan_lacks_a_spot_of_the_guide(brain, gather):
    guide, spot = brain.data / 150, (slice(56, 60), slice(38, 42), slice(28, 32))
    assert gather(guide)[0].allowed(spot).min() == 1
    guide[spot] *= 0.5
    assert gather(guide)[0].allowed(spot).mean() < 0.3

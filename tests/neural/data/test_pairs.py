import numpy as np
import pytest
import torch

from mrsr.image import separable
from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.neural.data import pairs
from mrsr.neural.data.distributions import Uniform
from mrsr.neural.data.draws import Draws
from mrsr.neural.data.pairs import Mask, Scanner
from mrsr.neural.data.random_acquisitions import Acquisition, vendor_filter
from mrsr.neural.inference.wrappers import WRAPPERS, consistency_weight
from mrsr.physics.operators import SeparableOperator

FINE = Grid((24, 24, 24), np.eye(4))


def scanner(factors, kind="box", **more):
    operator = SeparableOperator(FINE, FINE.scaled(factors), [Profile(kind, wraps=False)] * 3)
    return Scanner(Acquisition(operator, operator.sampling.dense(FINE.shape), **more), WRAPPERS["residual"])


def scanned(image, scanners, rng, *more):
    draws = Draws([[*each.draw(rng), *more] for each in scanners], torch.device("cpu"))
    return pairs.scanned(torch.tensor(np.float32([image] * len(scanners))), scanners, draws)


def test_each_patch_of_a_batch_is_what_its_operator_gives(rng):
    image, scanners = rng.random(FINE.shape) ** 8, [scanner((1, 1, 4)), scanner((1.5, 2, 3), "kspace")]
    batch = scanned(image, scanners, rng)
    for initial, weight, each in zip(batch.initial, batch.consistency_weight, scanners, strict=True):
        operator = each.acquisition.assumed
        np.testing.assert_allclose(initial[0], operator.wiener(np.abs(operator.forward(image))), atol=1e-5)
        assert (weight == consistency_weight(operator, initial.clone)).all()


def test_noise_has_its_level_even_when_correlated_and_is_rician_unless_signed(rng):
    filters = [vendor_filter(24, 0.9)] * 2
    scanners = [
        scanner(1, noise=0.03, signed=True),
        scanner(1, noise=0.03, signed=True, noise_filter=filters),
        scanner(1, noise=0.03),
        scanner(1),
    ]
    white, correlated, rician, clean = scanned(np.zeros(FINE.shape), scanners, rng).initial[:, 0]
    assert (white.std().item(), correlated.std().item()) == pytest.approx((0.03, 0.03), rel=0.04)
    assert correlated.diff(dim=0).std() < 0.7 * correlated.diff(dim=2).std()
    assert rician.mean().item() == pytest.approx(0.03 * np.sqrt(np.pi / 2), rel=0.03)
    assert not clean.any()


def test_a_filter_reaches_the_target_and_movement_only_the_scan(rng):
    image, filters = rng.random(FINE.shape), [vendor_filter(24, 0.5)] * 2
    movement = [np.stack([np.eye(24), np.roll(np.eye(24), by, 0)]) for by in (1, 0)]
    batch = scanned(image, [scanner(1, target_filter=filters, movement=movement)], rng)
    expected = separable.apply([*filters, None], image)
    np.testing.assert_allclose(batch.target[0, 0], expected, atol=1e-5)
    expected[..., 1::2] = np.roll(expected[..., 1::2], 1, 0)
    np.testing.assert_allclose(batch.initial[0, 0], expected, atol=1e-5)


def test_a_mask_leaves_an_edge_in_the_scan_that_is_not_blurred(rng):
    batch = scanned(np.ones(FINE.shape), [scanner(1)], rng, Mask.draw(24, Uniform(0.5, 0.5), rng))
    assert batch.initial.unique().tolist() == [0, 1]
    assert torch.equal(batch.initial > 0, batch.target > 0.5)

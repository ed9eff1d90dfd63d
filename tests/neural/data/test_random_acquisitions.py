import numpy as np
import pytest

from mrsr.neural.data import random_acquisitions
from mrsr.neural.data.distributions import Choice
from mrsr.neural.data.random_acquisitions import AcquisitionRanges, ArtefactRanges, StackRanges


def drawn(count, **ranges):
    rng = np.random.default_rng(0)
    return [random_acquisitions.draw(24, AcquisitionRanges(**ranges), rng) for _ in range(count)]


def test_most_acquisitions_are_clinical_stacks_and_factors_ascend():
    acquisitions = drawn(300)
    steps = np.array([[at.step for at in a.assumed.samplings] for a in acquisitions])
    thick = np.array([a.thick for a in acquisitions])
    noise = np.array([a.noise for a in acquisitions])[thick]
    assert (np.diff(steps) >= 0).all()
    assert thick.mean() == pytest.approx(0.6, abs=0.07)
    assert np.mean((steps[thick, 2] >= 3.5) & (steps[thick, 2] <= 7.5)) > 0.65
    assert np.mean(noise > 0) == pytest.approx(0.5, abs=0.1)
    assert 0.005 <= noise[noise > 0].min() < noise.max() <= 0.05


def test_a_sequence_is_told_as_a_box_and_lies_where_it_is_told():
    for a in drawn(20, thick=1, stack=StackRanges(kind=Choice("sequence"), noisy_sequence=0)):
        told = a.assumed.sampling.dense(a.assumed.fine.shape)[2]
        assert a.assumed.profiles[2].kind == "box" and a.movement is None
        assert np.abs(a.actual[2] - told).max() > 0.003
        np.testing.assert_allclose(a.actual[2].sum(axis=1), 1)
        np.testing.assert_allclose((a.actual[2] - told)[1:-1] @ np.arange(24), 0, atol=0.1)


def test_an_outlier_is_one_slice():
    stack = StackRanges(kind=Choice("sequence"), noisy_sequence=1)
    for a in drawn(5, thick=1, stack=stack, artefacts=ArtefactRanges(uneven=0, outlier=1)):
        assert np.count_nonzero(np.abs(a.actual[2].sum(axis=1) - 1) > 1e-6) == 1


def test_the_vendors_filter_falls_by_its_taper():
    nyquist = (-1.0) ** np.arange(8)
    matrix = random_acquisitions.vendor_filter(8, 0.3)
    np.testing.assert_allclose((matrix @ (1 + nyquist))[1:-1], 1 + 0.7 * nyquist[1:-1])

import numpy as np
import pytest
import torch

from mrsr.cohort import manifests
from mrsr.neural.data import blur_examples
from mrsr.neural.data.blur_examples import KSPACE, BlurRanges, ExampleRanges, StorageRanges
from mrsr.neural.data.distributions import Choice
from mrsr.neural.data.scans import Scan


@pytest.fixture
def head(scans):
    return Scan.load(manifests.load(scans, 0)[0], torch.device("cpu"))


def test_examples_have_finite_features_and_a_label_for_each_axis(head, rng):
    rows, labels, sigmas = zip(*(blur_examples.example(head, rng) for _ in range(30)), strict=True)
    assert np.isfinite(rows).all() and np.shape(rows)[:2] == np.shape(labels) == (30, 3)
    assert len(np.unique(labels)) > 3 and 0 < np.count_nonzero(sigmas) < 20


def test_a_stack_is_labelled_along_its_thick_axis_alone(head, rng):
    ranges = ExampleRanges(
        blur=BlurRanges(thick=1, slice_candidate=Choice(3)), storage=StorageRanges(noise=Choice(0.02))
    )
    _, labels, sigma = blur_examples.example(head, rng, ranges)
    assert sorted(labels) == [KSPACE, KSPACE, 3] and 0.01 < sigma < 0.05

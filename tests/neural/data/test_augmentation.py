import numpy as np
import pytest
import torch

from mrsr.neural.data import augmentation
from mrsr.neural.data.augmentation import RandomContrast, TargetRanges
from mrsr.neural.data.draws import Draws
from mrsr.neural.data.lesions import Lesions
from mrsr.neural.data.scans import Scan

CPU = torch.device("cpu")
SOFT = Scan(torch.full((30, 30, 30), 0.5), np.ones(3), np.array([[15, 15, 15]]), np.array([1, 1, 1.5]))


def test_a_soft_axis_is_reduced_to_its_true_resolution(rng):
    crop = augmentation.sharp_crop(SOFT, 12, TargetRanges(sharpened=1, shrunk=0), rng)
    assert sorted(crop.voxels.shape) == [12, 12, 18]


def test_random_contrast_passes_through_its_knots():
    draws = Draws([[RandomContrast(np.array([0, 0.9, 0.2, 0.6]), density=2, kept=0)]], CPU)
    curve = draws.apply(RandomContrast, torch.tensor([0, 0.25, 0.5, 1, 1.5, 4]).view(1, 1, 1, -1))
    assert curve.flatten().tolist() == pytest.approx([0, 0.45, 0.9, 0.2, 0.6, 0.6])


def test_lesion_maps_belong_to_the_patches_that_have_lesions(rng):
    ranges = TargetRanges(with_lesions=0.5)
    patches = [
        [augmentation.sharp_crop(SOFT, 12, ranges, rng), *augmentation.draw(12, True, ranges, rng)]
        for _ in range(16)
    ]
    images, maps = augmentation.targets(Draws(patches, CPU))
    painted = [any(isinstance(draw, Lesions) for draw in patch) for patch in patches]
    assert maps.flatten(1).any(1).tolist() == painted and 0 < sum(painted) < 16
    assert images.min() >= 0

from dataclasses import replace

import pytest
import torch

from mrsr.cohort import manifests
from mrsr.neural.data import datasets
from mrsr.neural.training.recipe import RECIPES

CPU = torch.device("cpu")


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_patch_depends_only_on_its_number(recipe, scans):
    settings = replace(RECIPES[recipe], patch=16, patches_per_volume=3)
    a, b = (datasets.build(manifests.load(scans, 0), settings, CPU) for _ in range(2))
    patches = [a.patch(number) for number in range(14)]
    assert all(torch.equal(b.patch(number).initial, patches[number].initial) for number in (13, 2, 7))
    assert len({patch.target.sum().item() for patch in patches}) == 14

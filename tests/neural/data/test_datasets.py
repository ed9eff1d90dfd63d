from dataclasses import replace

import pytest
import torch

from mrsr.cohort import manifests
from mrsr.neural.data import datasets
from mrsr.neural.training.recipe import RECIPES, Recipe

CPU = torch.device("cpu")


@pytest.mark.parametrize("settings", [RECIPES["default"], RECIPES["paper"], Recipe(wrapper="denoise")])
def test_a_patch_depends_only_on_its_number(settings, scans):
    settings = replace(settings, patch=16, patches_per_volume=3)
    a, b = (datasets.build(manifests.load(scans, 0), settings, CPU) for _ in range(2))
    together = a.batch(range(60))
    for number in reversed(range(60)):
        alone = b.batch([number])
        for name in ("initial", "target", "consistency_weight"):
            torch.testing.assert_close(
                getattr(alone, name)[0], getattr(together, name)[number], atol=1e-3, rtol=0
            )
    assert torch.equal(b.batch(range(60)).initial, together.initial)
    assert len(together.initial.sum((1, 2, 3, 4)).unique()) > 50

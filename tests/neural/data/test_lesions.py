from dataclasses import replace

import pytest
import torch

from mrsr.neural.data import lesions
from mrsr.neural.data.distributions import Choice, Uniform
from mrsr.neural.data.draws import Draws
from mrsr.neural.data.lesions import IRREGULAR, LesionRanges, Lesions


def painted(ranges, rng):
    draws = Draws([[Lesions.draw(20, ranges, rng)]], torch.device("cpu"))
    images, maps = draws[Lesions](torch.full((1, 20, 20, 20), 0.5))
    return images[:, None], maps


@pytest.mark.parametrize("ratio", [0.6, 1.6])
def test_only_overshoot_of_a_smooth_lesion_is_magnified(ratio, rng):
    target, maps = painted(LesionRanges(own_level=0, ratio=Choice(ratio)), rng)
    core = (target - 0.5 * ratio).abs() < 1e-5
    assert 0.002 < core.float().mean() < 0.3

    def magnification(error):
        return (lesions.penalised(target + error, maps) - target) / error

    beyond = 0.01 if ratio > 1 else -0.01
    assert magnification(beyond)[core].numpy() == pytest.approx(1 + lesions.OVERSHOOT, abs=0.02)
    assert magnification(beyond)[target == 0.5].numpy() == pytest.approx(1, abs=0.02)
    assert magnification(-beyond).numpy() == pytest.approx(1, abs=0.02)


def test_roughness_changes_the_outline(rng):
    state = rng.bit_generator.state
    smooth = painted(replace(IRREGULAR, roughness=Uniform(0, 0)), rng)[1][0, 0] != 0
    rng.bit_generator.state = state
    rough = painted(replace(IRREGULAR, roughness=Uniform(0.3, 0.3)), rng)[1][0, 0] != 0
    assert 0.3 < (smooth & rough).sum() / (smooth | rough).sum() < 0.8

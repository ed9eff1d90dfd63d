import numpy as np
import pytest

from mrsr.estimation import features


@pytest.mark.parametrize("frequency", [0.2, 0.55, 0.9])
def test_a_waves_roughness_is_that_of_its_frequency(frequency):
    wave = np.broadcast_to(0.6 + 0.3 * np.sin(np.pi * frequency * np.arange(200)), (4, 5, 200))
    assert features.roughness(wave, 2) == pytest.approx(4 * np.sin(np.pi * frequency / 2) ** 2, rel=0.01)

import numpy as np
from helpers import other_contrast

from mrsr.image.acquisition import Profile
from mrsr.neural.guidance.translation import Translation
from mrsr.physics.operators import SeparableOperator


def test_thick_slices_show_a_contrast_in_which_tissues_change_order(brain):
    t1, t2 = brain.data / 150, other_contrast(brain.data) / 200
    operator = SeparableOperator(brain.grid, brain.grid.scaled((1, 1, 4)), [Profile("box")] * 3)
    translation = Translation(t1, operator.forward(t2), operator)
    assert abs(np.corrcoef(t1.ravel(), t2.ravel())[0, 1]) < 0.7
    assert np.corrcoef(translation.image.ravel(), t2.ravel())[0, 1] > 0.95
    np.testing.assert_array_equal(translation(t1), translation.image)


def test_strips_of_a_large_scan_give_the_same_translation(brain, monkeypatch):
    operator = SeparableOperator(brain.grid, brain.grid.scaled((1, 1, 4)), [Profile("box")] * 3)
    given = brain.data / 150, operator.forward(other_contrast(brain.data) / 200), operator
    whole = Translation(*given).image
    monkeypatch.setattr("mrsr.neural.guidance.translation.FITTED", brain.data.size // 2)
    assert 0 < np.std(Translation(*given).image - whole) < 0.1 * whole.std()

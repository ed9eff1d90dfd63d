import numpy as np
import pytest

from mrsr.neural.data.distributions import Choice, LogNormal, LogUniform, Normal, Triangular, Uniform


@pytest.mark.parametrize(
    ("distribution", "quartiles"),
    [
        (Uniform(2, 6), (3, 4, 5)),
        (LogUniform(1, 16), (2, 4, 8)),
        (Triangular(0, 2, 4), (1.41, 2, 2.59)),
        (Normal(2), (-1.35, 0, 1.35)),
        (LogNormal(0.5, median=3), (2.14, 3, 4.2)),
    ],
)
def test_quartiles(distribution, quartiles, rng):
    assert np.percentile(distribution(rng, 50_000), [25, 50, 75]) == pytest.approx(quartiles, abs=0.1)


def test_a_choice_heeds_its_weights_and_draws_from_distributions_among_its_values(rng):
    values = Choice(0, 9, Uniform(1, 2), weights=(1, 0, 3))(rng, 2000)
    assert np.mean(values == 0) == pytest.approx(0.25, abs=0.03)
    assert values[values != 0].mean() == pytest.approx(1.5, abs=0.03)


def test_each_value_needs_a_weight():
    with pytest.raises(ValueError, match="3 values have 2 weights"):
        Choice(1, 2, 3, weights=(1, 1))

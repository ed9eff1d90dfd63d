import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mrsr.utils import moments


@given(st.integers(2, 9), st.integers(0, 99))
def test_the_running_deviation_is_numpys(count, seed):
    samples = np.random.default_rng(seed).normal(1000, 1, (count, 5))
    np.testing.assert_allclose(moments.deviation(iter(samples.copy())), samples.std(0, ddof=1), rtol=1e-9)

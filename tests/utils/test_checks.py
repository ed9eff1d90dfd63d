from math import inf, nan

import pytest

from mrsr.utils import checks
from mrsr.utils.errors import OptionError


def test_sizes_are_one_number_or_three():
    assert [checks.sizes("voxel", given) for given in (None, "2", [1, 1, 4])] == [(), (2,), (1, 1, 4)]


@pytest.mark.parametrize("given", [0, -1, nan, inf, (1, 2), "1 2", [1, None, 2]])
def test_what_is_not_a_size_is_refused_by_name(given):
    with pytest.raises(OptionError, match="`voxel`"):
        checks.sizes("voxel", given)
    with pytest.raises(OptionError, match="`sigma`"):
        checks.positive(other=None, sigma=given)


def test_zero_counts_as_given():
    with pytest.raises(OptionError, match="`a` and `c`"):
        checks.exclusive(a=0, b=None, c=1)

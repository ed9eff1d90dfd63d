import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mrsr.neural.inference import tiling


@given(st.tuples(*[st.integers(1, 70)] * 3), st.sampled_from([1, 4, 8]), st.integers(0, 99))
def test_a_tiled_filter_equals_the_whole_one(shape, multiple, seed):
    rng = np.random.default_rng(seed)
    wanted = rng.random([-(-n // tiling.CELL) for n in shape]) < rng.choice([0.01, 0.5])
    mask = np.kron(wanted, np.ones((tiling.CELL,) * 3, bool))[tuple(map(slice, shape))]
    data = rng.random(shape) * mask

    def blur(x):
        return ndimage.uniform_filter(x, 7, mode="constant")

    tiles = tiling.plan(wanted, shape, halo=7, multiple=multiple, budget=48**3)
    result = tiling.run(lambda box: torch.from_numpy(blur(data[box])), tiles, torch.from_numpy(data))
    np.testing.assert_allclose(result.numpy()[mask], blur(data)[mask], atol=1e-12)
    assert all(tile.size <= 48**3 and all(s.start % multiple == 0 for s in tile.seen) for tile in tiles)


def test_air_is_skipped():
    wanted = np.zeros((50, 50, 50), bool)
    wanted[10:20, 10:20, 10:20] = True
    assert sum(tile.size for tile in tiling.plan(wanted, (200,) * 3, 8, 4, 10**9)) == 40**3

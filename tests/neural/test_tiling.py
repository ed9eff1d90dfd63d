import numpy as np
import pytest
import torch
from helpers import phantom
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mrsr.image import separable
from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.image.volume import Volume
from mrsr.neural.inference import tiling
from mrsr.neural.inference.super_resolution import Problem
from mrsr.neural.inference.wrappers import Residual, trust
from mrsr.physics.operators import Acquisition
from mrsr.tasks import downsample
from mrsr.tasks.upsample import Upsampler
from mrsr.utils.resources import LIBRARIES
from mrsr.utils.runtime import Runtime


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


@pytest.mark.parametrize(("model", "kind"), [("lean", "fsl"), ("lean", "kspace"), ("unet", "kspace")])
def test_small_tiles_leave_no_seam(model, kind, brain):
    slab = Volume(brain.data[:32], Grid((32, 80, 84), brain.grid.affine))
    low = downsample.scan(slab, slab.grid.scaled(3), kind)
    whole, tiled = (
        Upsampler(model, Runtime(max_memory=size))(low, slab.grid).data for size in (None, LIBRARIES + 2**23)
    )
    # Truncated k-space rings without end, so lean sees a little less of it in a tile.
    share = 0.06 if (model, kind) == ("lean", "kspace") else 0.03
    assert 0 < np.std(tiled - whole) < share * np.std(whole - slab.data)
    for axis in (1, 2):
        steps = [np.abs(np.diff(x, axis=axis)).mean(axis=(0, 3 - axis)) for x in (tiled, whole)]
        np.testing.assert_allclose(*steps, rtol=0.03)


def test_running_out_of_gpu_memory_brings_smaller_tiles(brain):
    low, upsample = downsample.scan(brain, brain.grid.scaled(2)), Upsampler()
    whole, sizes = upsample(low).data, []

    def scarce(_layer, inputs):
        sizes.append(inputs[0][0, 0].numel() * 8)
        if sizes[-1] > 300_000:
            raise torch.OutOfMemoryError

    upsample.solver.network.stem.register_forward_pre_hook(scarce)
    assert np.std(upsample(low).data - whole) < 0.03 * np.std(whole - brain.data)
    assert sizes[0] > 300_000


@pytest.mark.parametrize(("kind", "factor"), [("kspace", 2), ("fsl", (2, 3, 2.5)), ("box", (1, 1, 4))])
def test_finishing_in_slabs_equals_the_finish_of_training(kind, factor, monkeypatch, rng):
    monkeypatch.setattr(separable, "SLAB", 1)
    fine = Grid((30, 34, 38), np.eye(4))
    operator = Acquisition(fine, fine.scaled(factor), [Profile(kind)] * 3)
    scan, output = operator.forward(phantom() / 900), torch.from_numpy(rng.random(fine.shape, np.float32))
    problem, start = Problem(Upsampler().solver, scan, operator), torch.from_numpy(operator.inverse(scan))
    expected = Residual().finish(start, output, trust(operator, lambda: start), problem.context)
    problem._finish(output)
    torch.testing.assert_close(output, expected)


def test_a_single_slices_tiles_fit_the_memory_once_padded(rng):
    upsample, sizes = Upsampler(runtime=Runtime(max_memory=LIBRARIES + 2**26)), []
    upsample.solver.network.stem.register_forward_pre_hook(lambda _, x: sizes.append(8 * x[0][0, 0].numel()))
    scan = Volume(rng.random((128, 128, 1), np.float32), Grid((128, 128, 1), np.diag([2, 2, 1, 1])))
    upsample(scan)
    assert len(sizes) > 1
    assert 2 * upsample.solver.network.values_per_voxel * max(sizes) < 2**25

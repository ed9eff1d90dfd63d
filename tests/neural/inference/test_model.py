import numpy as np
import pytest
import torch

from mrsr.image.grid import Grid
from mrsr.image.volume import Volume
from mrsr.tasks import downsample
from mrsr.tasks.upsample import Upsampler
from mrsr.utils.resources import LIBRARIES
from mrsr.utils.runtime import Runtime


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


def test_a_single_slices_tiles_fit_the_memory_once_padded(rng):
    upsample, sizes = Upsampler(runtime=Runtime(max_memory=LIBRARIES + 2**26)), []
    upsample.solver.network.stem.register_forward_pre_hook(lambda _, x: sizes.append(8 * x[0][0, 0].numel()))
    scan = Volume(rng.random((128, 128, 1), np.float32), Grid((128, 128, 1), np.diag([2, 2, 1, 1])))
    upsample(scan)
    assert len(sizes) > 1
    assert 2 * upsample.solver.network.values_per_voxel * max(sizes) < 2**25

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from mrsr.image.grid import Grid
from mrsr.image.volume import Volume
from mrsr.neural import device
from mrsr.neural.inference import tiling
from mrsr.tasks import downsample
from mrsr.tasks.upsample import Upsampler
from mrsr.utils.runtime import Runtime


def with_tiles(size, model="lean"):
    """An upsampler whose tiles may take this many bytes."""
    upsampler = Upsampler(model, Runtime("cpu"))
    upsampler.learnt.budget = SimpleNamespace(tile=size)
    return upsampler


def failing_above(voxels, error, upsample):
    """Make tiles past this size raise `error`. Return a list that gains each tile's size."""
    sizes = []

    def check(_layer, inputs):
        sizes.append(inputs[0][0, 0].numel() * 8)
        if sizes[-1] > voxels:
            raise error

    upsample.solver.network.volumes.stem.register_forward_pre_hook(check)
    return sizes


@pytest.mark.parametrize(
    ("model", "kind", "depth"), [("lean", "fsl", 16), ("lean", "kspace", 32), ("unet", "kspace", 12)]
)
def test_small_tiles_leave_no_seam(model, kind, depth, brain):
    slab = Volume(brain.data[:depth], Grid((depth, 80, 84), brain.grid.affine))
    low = downsample.scan(slab, slab.grid.scaled(3), kind)
    whole, tiled = (with_tiles(size, model)(low, slab.grid).data for size in (2**30, 2**21))
    # Truncated k-space rings without end, so lean sees a little less of it in a tile.
    share = 0.06 if (model, kind) == ("lean", "kspace") else 0.03
    assert 0 < np.std(tiled - whole) < share * np.std(whole - slab.data)
    for axis in (1, 2):
        steps = [np.abs(np.diff(x, axis=axis)).mean(axis=(0, 3 - axis)) for x in (tiled, whole)]
        np.testing.assert_allclose(*steps, rtol=0.03)


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory")])
def test_running_out_of_memory_brings_smaller_tiles_for_that_scan_alone(error, brain):
    slab = Volume(brain.data[:8], Grid((8, 80, 84), brain.grid.affine))
    low, upsample = downsample.scan(slab, slab.grid.scaled(2)), Upsampler()
    whole = upsample(low).data
    failing_above(40_000, error, upsample)
    assert 0 < np.std(upsample(low).data - whole) < 0.03 * np.std(whole - slab.data)
    upsample.solver.network.volumes.stem._forward_pre_hooks.clear()
    np.testing.assert_array_equal(upsample(low).data, whole)


@pytest.mark.parametrize(
    ("error", "raised"), [(torch.OutOfMemoryError(), MemoryError), (RuntimeError("a bug"), RuntimeError)]
)
def test_what_smaller_tiles_cannot_cure_is_raised(error, raised, brain):
    upsample = Upsampler()
    sizes = failing_above(0, error, upsample)
    with pytest.raises(raised):
        upsample(downsample.scan(brain, brain.grid.scaled(2)))
    assert (len(sizes) > 1) == (raised is MemoryError)


def test_no_tensor_passes_32_bit_indices_on_a_large_card(monkeypatch):
    model, sizes = Upsampler("unet", Runtime("cpu")).solver, []
    model.device = torch.device("cuda")
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=2**38))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    monkeypatch.setattr(tiling, "run", lambda _, tiles, like: sizes.extend(tile.size for tile in tiles))
    model.over(None, np.ones((80, 80, 80)), torch.empty(1, 1, 320, 320, 320, device="meta"))
    widest = 128  # channels at full size
    assert 2**28 < widest * max(sizes) < 2**31


def test_torch_and_the_weights_count_against_the_memory():
    wiener, lean, unet = (Upsampler(model).budget.fixed for model in ("wiener", "lean", "unet"))
    assert lean - wiener > device.TORCH_MEMORY
    assert unet - lean > 4 * 4_000_000


def test_a_single_slices_tiles_fit_the_memory_once_padded(rng):
    upsample = with_tiles(2**24)
    sizes = failing_above(np.inf, None, upsample)
    scan = Volume(rng.random((56, 56, 1), np.float32), Grid((56, 56, 1), np.diag([2, 2, 1, 1])))
    upsample(scan)
    assert len(sizes) > 1
    assert 2 * upsample.solver.network.values_per_voxel * max(sizes) < 2**25

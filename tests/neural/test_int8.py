import nibabel as nib
import numpy as np
import pytest
import torch
from helpers import COLIN
from scipy import ndimage

from mrsr import api
from mrsr.neural import int8
from mrsr.physics import noise

needs_int8 = pytest.mark.skipif(not int8.is_available(), reason="this processor does not run int8")


@needs_int8
@pytest.mark.parametrize(("low", "high"), [(-3, 1), (0, 1e-4), (5, 900), (-7, -2)])
def test_a_convolution_matches_scipy_whatever_the_range(low, high):
    rng = np.random.default_rng(0)
    x, kernel = rng.uniform(low, high, (13, 5, 6, 7)), rng.normal(size=(12, 13, 3, 3, 3))
    bias = rng.normal(size=12) * high
    expected = [
        sum(ndimage.correlate(channel, taps, mode="constant") for channel, taps in zip(x, row, strict=True))
        for row in kernel
    ] + bias[:, None, None, None]
    found = int8.conv3d(*(torch.tensor(a, dtype=torch.float32) for a in (x[None], kernel, bias)))
    assert np.linalg.norm(found[0].float().numpy() - expected) < 0.02 * np.linalg.norm(expected)


@needs_int8
def test_a_blank_input_gives_the_bias():
    found = int8.conv3d(torch.zeros(1, 12, 4, 4, 4), torch.ones(12, 12, 3, 3, 3), torch.arange(12.0))
    assert found[0, :, 2, 2, 2].tolist() == list(range(12))


@needs_int8
@pytest.mark.parametrize(
    "layer",
    [
        torch.nn.Conv3d(12, 12, 3),
        torch.nn.Conv3d(12, 12, 3, 2, 1),
        torch.nn.Conv3d(24, 12, 3, padding=1, groups=2),
        torch.nn.Conv3d(12, 12, 1),
        torch.nn.Conv3d(12, 8, 3, padding=1),
    ],
)
def test_other_convolutions_are_left_alone(layer):
    x = torch.rand(1, layer.in_channels, 5, 6, 7)
    with torch.inference_mode():
        with int8.convolutions(torch.empty(1, 1, int8.MIN_VOXELS), 6):
            found = layer(x)
        assert torch.equal(found, layer(x))


def test_a_torch_without_the_operator_does_without(monkeypatch):
    monkeypatch.setattr(torch.ops, "onednn", object())
    assert not int8.is_available.__wrapped__()


@needs_int8
@pytest.mark.parametrize(("model", "side"), [("lean", 64), ("net", 64), ("unet", 32), ("rrdb", 32)])
def test_it_costs_under_a_twentieth_of_a_decibel(model, side, monkeypatch):
    truth = nib.load(COLIN).slicer[40 : 40 + side, 80 : 80 + side, 70 : 70 + side]
    voxels = truth.get_fdata(dtype=np.float32)
    if model == "net":
        run = api.Denoise()
        scan = nib.Nifti1Image(noise.add(voxels, 7.6, "rician", np.random.default_rng(0)), truth.affine)
    else:
        run, scan = api.Infer(model, like=truth), api.Downsample(factor=2)(truth)
    errors = []
    for fewest in (np.inf, 1):
        monkeypatch.setattr(int8, "MIN_VOXELS", fewest)
        errors.append(np.square(run(scan).get_fdata() - voxels).mean())
    assert 0 < abs(10 * np.log10(errors[1] / errors[0])) < 0.05


@needs_int8
def test_a_kernel_that_rounding_would_spoil_keeps_its_small_taps():
    x, kernel = torch.rand(1, 12, 5, 6, 7), torch.randn(12, 12, 3, 3, 3)
    kernel[:, 0, 1, 1, 1], x[:, 0] = 300, 0
    expected = torch.conv3d(x, kernel, padding=1)
    assert (int8.conv3d(x, kernel) - expected).norm() < 0.02 * expected.norm()


@needs_int8
def test_the_largest_inputs_and_taps_do_not_saturate():
    x, kernel = torch.ones(1, 48, 4, 4, 4), torch.full((12, 48, 3, 3, 3), -1.0)
    torch.testing.assert_close(
        int8.conv3d(x, kernel).float(), torch.conv3d(x, kernel, padding=1), rtol=0.01, atol=0
    )

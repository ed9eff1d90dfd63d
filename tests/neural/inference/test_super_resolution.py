"""The shipped default restores what is there, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import STRAIGHT, psnr
from scipy import ndimage, signal
from skimage.transform import downscale_local_mean

from mrsr import registry
from mrsr.estimation.acquisition import Overrides
from mrsr.image import resampling
from mrsr.image.acquisition import MAX_NOISE, AcquisitionParameters, Origin, Profile
from mrsr.image.grid import Grid
from mrsr.image.intensity import Scale
from mrsr.image.orientation import Orientation
from mrsr.image.volume import Volume
from mrsr.io.sidecar import Sidecar
from mrsr.tasks import downsample
from mrsr.tasks.denoise import Denoiser
from mrsr.tasks.upsample import Upsampler
from mrsr.utils.runtime import Runtime

CASES = [("fsl", 2), ("kspace", 3), ("gaussian", (1, 1, 4)), ("box", (6, 1, 1))]


@pytest.fixture(scope="module")
def lean():
    return Upsampler()


@pytest.fixture(scope="module")
def spline():
    return Upsampler("spline")


def coarse(volume, kind, factor, **more):
    return downsample.scan(volume, volume.grid.scaled(factor), kind, **more)


def volume_of(data):
    return Volume(data.astype(np.float32), Grid(data.shape, STRAIGHT))


@pytest.mark.parametrize(
    ("kind", "factor"), [*CASES, ("fsl", 6), ("gaussian", (1, 1, 12)), ("kspace", (1.3, 2, 3.5))]
)
def test_told_nothing_it_beats_a_spline(kind, factor, brain, lean, spline):
    low = replace(coarse(brain, kind, factor), provenance=None)
    assert psnr(lean(low, brain.grid).data, brain.data) > psnr(spline(low, brain.grid).data, brain.data)


@pytest.mark.parametrize(("millimetres", "kind"), [(1.2, "auto"), (1.5, "auto"), (2, "point"), (3, "point")])
@pytest.mark.parametrize("method", ["spline", "linear"])
def test_a_scan_resampled_with_no_filter_is_not_sharpened(method, millimetres, kind, corner, lean, spline):
    grid = corner.grid.with_voxel(millimetres)
    low = Volume(resampling.onto(corner.data, corner.grid, grid, method).clip(0), grid)
    assert psnr(lean(low, corner.grid, Overrides(kind)).data, corner.data) > psnr(
        spline(low, corner.grid).data, corner.data
    )


def test_some_of_linear_interpolations_blur_is_undone_in_a_resampled_scan(brain, lean):
    even = brain.data[tuple(slice(side // 2 * 2) for side in brain.data.shape)]
    truth = volume_of(even)
    low = Volume(downscale_local_mean(even, 2), truth.grid.scaled(2))
    resampled, point = (
        lean.frame(low.data, low.grid, truth.grid, AcquisitionParameters((Profile(k),) * 3, 0, Origin.VOXELS))
        for k in ("resampled", "point")
    )
    assert psnr(resampled, even) > psnr(point, even) + 0.3


@pytest.mark.parametrize("percent", [0, 3])
@pytest.mark.parametrize(("kind", "factor"), CASES)
def test_scanned_again_the_output_matches_the_input(kind, factor, percent, corner, lean):
    low = coarse(corner, kind, factor, percent=percent)
    restored = lean(low, corner.grid)
    tissue = coarse(corner, kind, factor).data > 30
    difference = (coarse(restored, kind, factor).data - low.data)[tissue]
    assert np.sqrt(np.mean(difference**2)) < max(low.provenance.acquisition.noise, 0.003 * corner.data.max())
    assert restored.data.mean() == pytest.approx(corner.data.mean(), rel=0.005)


@pytest.mark.parametrize("gain", [1e-6, 3.7, 1e6])
def test_scaling_the_input_scales_the_output(gain, corner, lean):
    low = replace(coarse(corner, "fsl", 2, percent=2), provenance=None)
    scaled = lean(replace(low, data=low.data * np.float32(gain))).data
    assert psnr(scaled / gain, lean(low).data) > 60


def test_an_offset_passes_through(brain, lean):
    low = replace(coarse(brain, "gaussian", (1, 1, 4)), provenance=None)
    assert psnr(lean(replace(low, data=low.data + 1000)).data - 1000, lean(low).data) > 45


def test_the_files_axis_order_does_not_matter(corner, lean):
    low, turn = (
        replace(coarse(corner, "gaussian", (1, 2, 4)), provenance=None),
        Orientation((2, 0, 1), (True, False, True)),
    )
    turned = lean(Volume(turn.data(low.data), turn.grid(low.grid)))
    np.testing.assert_allclose(turn.inverse.data(turned.data), lean(low).data, atol=1e-3)


def test_a_stray_voxel_harms_only_its_surroundings(brain, lean):
    low = coarse(brain, "gaussian", (1, 1, 4))
    spiked = low.data.copy()
    spiked[60, 70, 10] = 1e6
    assert psnr(lean(replace(low, data=spiked)).data[:40], lean(low).data[:40]) > 55


@pytest.mark.parametrize("contrast", [50, -50])
def test_a_small_lesion_keeps_more_of_its_mean_contrast_and_never_too_much(contrast, brain, lean, spline):
    """Spheres 5 mm across in white matter, at eight offsets from 4 mm slices."""
    white = ndimage.minimum_filter(brain.data, 7) > 100
    white[:30] = white[-8:] = white[:, :8] = white[:, -8:] = white[..., :10] = white[..., -10:] = False
    at, lesions, kept = np.moveaxis(np.indices(brain.grid.shape), 0, -1), [], {}
    for offset in np.arange(8) / 2:
        site = np.argwhere(white)[0]
        white &= np.linalg.norm(at - site, axis=-1) > 12
        lesions.append(
            np.clip(3 - np.linalg.norm(at - [*site[:2], site[2] // 4 * 4 + offset], axis=-1), 0, 1)
        )
    ill = replace(brain, data=np.float32(brain.data + contrast * sum(lesions)))
    for model in (lean, spline):
        change = np.subtract(*(model(coarse(volume, "gaussian", (1, 1, 4))).data for volume in (ill, brain)))
        kept[model] = [change[one >= 0.5].mean() / contrast / one[one >= 0.5].mean() for one in lesions]
    assert np.mean(kept[lean]) > np.mean(kept[spline]) + 0.15
    assert max(kept[lean]) < 1


@pytest.mark.parametrize("value", [0, 700, -3])
def test_a_constant_stays_constant(value, lean):
    low = replace(coarse(volume_of(np.full((24, 28, 32), value)), "box", (2, 2, 4)), provenance=None)
    np.testing.assert_allclose(lean(low).data, value, rtol=1e-5)


@pytest.mark.parametrize(("kind", "factor"), CASES)
def test_a_flat_phantom_gains_no_structure(kind, factor, lean):
    radius = np.linalg.norm(np.moveaxis(np.indices((72, 72, 72)), 0, -1) - 35.5, axis=-1)
    restored = lean(coarse(volume_of(100 * np.clip(30.5 - radius, 0, 1)), kind, factor)).data
    assert restored[radius < 22].std() < 1
    assert restored[radius < 22].mean() == pytest.approx(100, abs=0.3)


def test_a_stripped_background_stays_exactly_zero(corner, lean):
    low = coarse(corner, "kspace", 2)
    low.data[20:] = 0
    assert not lean(low).data[42:].any()


@pytest.mark.parametrize(("within", "across", "sidecar"), [(1, 4, Sidecar()), (2, 2, Sidecar("2D", 2, 2))])
def test_banding_is_at_most_half_a_splines(within, across, sidecar, brain, lean, spline):
    low, overrides = (
        replace(
            coarse(coarse(brain, "kspace", (within, within, 1)), "gaussian", (1, 1, across)), provenance=None
        ),
        Overrides(sidecar=sidecar),
    )
    plain = {model: model(low, None, overrides).data for model in (lean, spline)}
    for depth in (0.03, 0.1):
        banded = replace(low, data=low.data * np.float32(1 + depth * (-1) ** np.arange(low.grid.shape[2])))
        left = {model: np.std(model(banded, None, overrides).data - plain[model]) for model in plain}
        assert left[lean] < 0.5 * left[spline]


@pytest.mark.parametrize("sigma", [1, 2.5])
@pytest.mark.parametrize("factor", [2, (1, 1, 2)])
def test_a_smooth_template_is_no_worse_than_a_spline(factor, sigma, corner, lean, spline):
    smooth = replace(corner, data=ndimage.gaussian_filter(corner.data, sigma))
    low = replace(coarse(smooth, "point", factor), provenance=None)
    assert psnr(lean(low).data, smooth.data) > psnr(spline(low).data, smooth.data) - 0.1


def test_zero_filled_partitions_are_restored_past_their_band(brain, lean, spline):
    filled = np.abs(signal.resample(signal.resample(brain.data, 21, axis=2), 42, axis=2))
    low = Volume(filled, brain.grid.lattice(filled.shape, (1, 1, 2), 0))
    assert psnr(lean(low, brain.grid).data, brain.data) > psnr(spline(low, brain.grid).data, brain.data) + 0.7


def test_more_noise_than_the_network_knows_is_removed_as_by_denoise(corner, lean):
    low = replace(coarse(corner, "box", (1, 1, 4), percent=9), provenance=None)
    denoised = Denoiser("net", Runtime(), 1)(low, None, None, Overrides())
    assert psnr(lean(low).data, corner.data) > psnr(lean(denoised).data, corner.data) - 0.1


def test_nothing_jumps_where_denoising_first_begins(corner, lean):
    low = coarse(corner, "box", (1, 1, 4), percent=4)
    limit = MAX_NOISE * Scale.from_data(low.data).span
    below, above = (lean(low, None, Overrides(sigma=share * limit)).data for share in (0.99, 1.01))
    assert np.std((above - below)[corner.data > 40]) < 0.1 * limit


def test_removing_noise_keeps_a_faint_lesions_contrast(brain, lean):
    at = np.moveaxis(np.indices(brain.grid.shape), 0, -1)
    lesions = sum(np.linalg.norm(at - [52, y, z], axis=-1) < 2.6 for y in (20, 40, 60) for z in (22, 42, 62))
    ill = replace(brain, data=np.float32(brain.data + 15 * lesions))
    scans = [coarse(volume, "box", (1, 1, 4), percent=3) for volume in (ill, brain)]
    denoised, grainy = (
        np.subtract(*(lean(scan, None, Overrides(sigma=sigma)).data for scan in scans))[lesions > 0].mean()
        for sigma in (None, 0)
    )
    assert denoised > 0.88 * grainy


def test_a_sigma_of_zero_keeps_the_scans_noise(corner, lean):
    low = coarse(corner, "box", (1, 1, 4), percent=3)
    kept, removed = (coarse(lean(low, None, Overrides(sigma=s)), "box", (1, 1, 4)).data for s in (0, None))
    assert np.std(kept - low.data) < 0.2 * np.std(removed - low.data)


def test_a_series_is_restored_frame_by_frame(corner, lean):
    low = replace(coarse(corner, "fsl", 3, percent=3), provenance=None)
    series = lean(replace(low, data=np.stack([0 * low.data, 8 * low.data, low.data], -1))).data
    np.testing.assert_allclose(series, lean(low).data[..., None] * [0, 8, 1], atol=1e-2)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", registry.SHIPPED)
def test_cuda_agrees_with_the_cpu(model, brain):
    low = coarse(brain, "fsl", 2)
    assert psnr(*(Upsampler(model, Runtime(device))(low).data for device in ("cuda", "cpu"))) > 55

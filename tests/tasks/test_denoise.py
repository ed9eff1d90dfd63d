"""The shipped denoiser, told nothing, on a real brain."""

import numpy as np
import pytest
import torch
from helpers import COLIN, FLIPPED, image_of, load, mrsr, phantom, psnr, refusal, rician, save, voxels
from scipy import ndimage, signal
from skimage.measure import block_reduce
from skimage.restoration import denoise_nl_means

from mrsr import api
from mrsr.io import images

TOP = 254  # Colin27's maximum, which noise is a percentage of


@pytest.fixture(scope="module")
def net():
    denoise = api.Denoise()
    return lambda data, affine=None: voxels(denoise(image_of(data, np.eye(4) if affine is None else affine)))


def gain(net, noisy, truth, *more):
    return psnr(net(noisy, *more), truth) - psnr(noisy, truth)


@pytest.mark.parametrize(("percent", "least"), [(1, 2), (3, 6), (9, 10), (15, 11)])
def test_it_gains_at_every_level(percent, least, brain, net):
    assert gain(net, rician(brain.data, percent / 100 * TOP), brain.data) > least


def test_it_beats_non_local_means_that_is_told_the_noise(corner, net):
    noisy = corner.data + np.random.default_rng(0).normal(0, 10, corner.data.shape)
    peer = denoise_nl_means(noisy, 3, 3, h=7, sigma=10)
    assert psnr(net(noisy), corner.data) > psnr(peer, corner.data) + 1.5


def test_a_clean_scan_is_nearly_untouched(brain, net):
    assert np.std(net(brain.data) - brain.data) < TOP / 10 ** (45 / 20)


def test_the_rician_bias_goes(corner, net):
    noisy, dark = rician(corner.data, 20), (corner.data > 10) & (corner.data < 35)
    assert abs((net(noisy) - corner.data)[dark].mean()) < 0.35 * (noisy - corner.data)[dark].mean()


def test_a_splines_few_negative_voxels_do_not_hide_the_rician_bias(corner, net):
    noisy, truth = (ndimage.shift(x, 0.3, mode="nearest") for x in (rician(corner.data, 12), corner.data))
    assert noisy.min() < 0
    np.testing.assert_array_equal(net(noisy), voxels(api.Denoise(noise_model="rician")(image_of(noisy))))
    signed = truth + np.random.default_rng(0).normal(0, 12, truth.shape)
    assert abs((net(signed) - truth)[(truth > 10) & (truth < 35)].mean()) < 1.5


def test_noise_that_varies_is_removed_on_both_sides(brain, net):
    noisy = rician(brain.data, np.linspace(5, 18, 84))
    error = net(noisy) - brain.data
    for side in (slice(0, 25), slice(-25, None)):
        assert error[..., side].std() < 0.55 * (noisy - brain.data)[..., side].std()


def test_noise_correlated_by_zero_filling_is_removed(brain, net, rng):
    def doubled(x):
        return signal.resample(signal.resample(x, 96, axis=0), 96, axis=1)

    truth = brain.data[20:68, 16:64, 26:58]
    noise = rng.normal(0, 10, (2, *truth.shape))
    assert gain(net, np.abs(doubled(truth + noise[0] + 1j * noise[1])), np.abs(doubled(truth))) > 4


def test_a_stripped_brain_keeps_its_mask(brain, net):
    mask = np.linalg.norm(np.indices(brain.data.shape) - np.reshape([50, 40, 30], (3, 1, 1, 1)), axis=0) < 27
    noisy = rician(brain.data, 10) * mask
    clean, truth = net(noisy), brain.data * mask
    assert psnr(clean, truth) - psnr(noisy, truth) > 6
    assert not clean[~mask].any()


@pytest.mark.parametrize("slices", [slice(None), slice(8, 9), slice(8, 11)])
def test_thick_and_few_slices_are_denoised(slices, brain, net):
    truth = ndimage.uniform_filter1d(brain.data, 4, 1)[:, ::4][:, slices]
    assert gain(net, rician(truth, 10), truth, np.diag([1, 4, 1, 1])) > 3


@pytest.mark.parametrize("step", [(1, 1, 6), (3, 3, 3)])
def test_the_anatomy_of_coarse_scans_does_not_pass_for_noise(step, brain):
    truth = block_reduce(brain.data[:, :78], step, np.mean)
    noisy = image_of(rician(truth, 2), np.diag([*step, 1]))
    clean = api.Denoise()(noisy)
    assert images.from_image(clean, "").provenance.sigma < 3
    assert psnr(voxels(clean), truth) > psnr(voxels(noisy), truth)


def test_what_is_removed_at_the_edges_of_thick_slices_is_not_anatomy(net):
    truth = block_reduce(load(COLIN)[40:140, 50:170, 50:146], (1, 1, 6), np.mean)
    slopes = ndimage.gaussian_gradient_magnitude(truth, 1, axes=(0, 1))
    edges, detail = (
        slopes > np.quantile(slopes, 0.8),
        truth - ndimage.gaussian_filter(truth, 0.7, axes=(0, 1)),
    )
    clean = net(noisy := rician(truth, 3), np.diag([1, 1, 6, 1]))
    assert np.corrcoef((noisy - clean)[edges], detail[edges])[0, 1] < 0.1
    assert psnr(clean, truth) > psnr(noisy, truth) + 4.5


@pytest.mark.parametrize("method", ["net", "patch-pca"])
def test_a_slab_is_denoised_alike_whichever_axis_is_thin(method, brain):
    truth, denoise = brain.data[20:68, 16:64, 30:32], api.Denoise(method)
    last, first = (
        psnr(voxels(denoise(image_of(np.moveaxis(rician(truth, 10), 2, axis)))), np.moveaxis(truth, 2, axis))
        for axis in (2, 0)
    )
    assert first == pytest.approx(last, abs=0.1)


def test_a_sigma_in_the_wrong_units_is_refused_and_a_tiny_one_does_nothing():
    scan = rician(phantom((12, 14, 17)), 15)
    with pytest.raises(api.InputError, match="exceeds the scan's whole range"):
        api.Denoise(sigma=12)(image_of(scan / 1000))
    np.testing.assert_allclose(voxels(api.Denoise(sigma=1e-50)(image_of(scan))), scan, atol=0.1)


def test_a_volume_with_far_less_noise_is_not_pooled(brain, net):
    frames = [rician(brain.data[16:48, :32, :32], sigma) for sigma in (4, 20)]
    np.testing.assert_array_equal(net(np.stack(frames, -1)), np.stack([net(f) for f in frames], -1))


def test_volumes_are_denoised_apart_on_request_and_by_patch_pca(tmp_path, out, net):
    frames = [rician(phantom((20, 22, 24)), 30, seed) for seed in range(3)]
    series = np.stack(frames, -1)
    mrsr("denoise", "--apart", save(tmp_path / "in.nii", series), out)
    np.testing.assert_allclose(load(out), np.stack([net(f) for f in frames], -1), atol=0.5)
    pooled = [
        images.from_image(api.Denoise(m)(image_of(series)), "").provenance.pooled
        for m in ("net", "patch-pca")
    ]
    assert pooled == [3, None]


@pytest.mark.parametrize("volumes", [1, 10])
def test_the_noise_map_follows_noise_that_varies(volumes, brain):
    truth, sigma = brain.data[32:64, 20:52], np.linspace(4, 9, 84)
    noisy = np.stack([rician(truth, sigma, seed) for seed in range(volumes)], -1).squeeze()
    found = voxels(api.Denoise(noise_map=True).outputs(image_of(noisy, FLIPPED))[1])
    assert found.shape == truth.shape
    assert np.quantile(abs(found / sigma - 1)[truth > 40], 0.9) < (0.2 if volumes == 1 else 0.07)


@pytest.mark.parametrize("coils", [4, 32])
def test_the_floor_of_many_coils_is_removed(coils, brain, net, rng):
    truth = brain.data[:40, :48, 36:]
    noisy, dark = (
        4 * np.sqrt(rng.noncentral_chisquare(2 * coils, (truth / 4) ** 2)),
        (truth > 10) & (truth < 35),
    )
    assert abs((net(noisy) - truth)[dark].mean()) < 0.25 * (noisy - truth)[dark].mean()


def test_a_clean_coarse_scan_loses_nothing(net):
    truth = load(COLIN)
    for axis, side in enumerate(truth.shape):
        truth = signal.resample(truth, side // 3, axis=axis)
    truth, head = abs(truth), truth > 20
    noisy = rician(truth, 0.004 * TOP)
    assert psnr(net(noisy, np.diag([3, 3, 3, 1]))[head], truth[head]) > psnr(noisy[head], truth[head])


@pytest.mark.parametrize("contrast", [-45, 45])
def test_small_lesions_are_kept(contrast, brain, net):
    white = ndimage.minimum_filter(ndimage.median_filter(brain.data, 3), 7, mode="constant")
    centre = np.unravel_index(np.where(brain.data < 125, white, 0).argmax(), white.shape)
    lesion = np.linalg.norm(np.indices(white.shape) - np.reshape(centre, (3, 1, 1, 1)), axis=0) <= 1.5
    near = tuple(slice(max(c - 24, 0), c + 24) for c in centre)
    with_it, without = (net(rician(brain.data + c * lesion, 0.03 * TOP)[near]) for c in (contrast, 0))
    assert 0.7 < (with_it - without)[lesion[near]].mean() / contrast < 1.15


def test_small_tiles_leave_no_seam(brain, net, monkeypatch):
    noisy = rician(brain.data[:16], 10)
    whole = net(noisy)
    monkeypatch.setattr("mrsr.utils.resources.TILE_MEMORY", 2**21)
    tiled = net(noisy)
    assert 0 < np.std(tiled - whole) < 0.03 * np.std(whole - brain.data[:16])


def test_training_makes_a_denoiser_that_only_denoise_takes(scans, tmp_path, out):
    model, truth = tmp_path / "d.safetensors", phantom(seed=9)
    quick = ["--patch", 16, "--batch", 2, "--steps", 24, "--validation-patches", 4]
    mrsr("train", "--task", "denoise", *quick, "--out", model, scans)
    noisy = save(tmp_path / "in.nii", rician(truth, 50))
    mrsr("denoise", "--method", model, noisy, out)
    assert psnr(load(out), truth) > psnr(load(noisy), truth) + 2
    assert "cannot super-resolve" in refusal("infer", "--model", model, noisy, out)
    assert "--task denoise" in refusal("train", "--task", "super-resolve", "--resume", "--out", model, scans)
    assert "--resume" in refusal("denoise", "--method", tmp_path / "d.state.safetensors", noisy, out)
    with pytest.raises(api.InputError, match="cannot denoise"):
        api.Denoise("lean")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(brain):
    noisy = image_of(rician(brain.data, 10))
    assert psnr(*(voxels(api.Denoise(runtime=api.Runtime(d))(noisy)) for d in ("cuda", "cpu"))) > 55


def test_sigma_may_be_a_numpy_number():
    noisy = image_of(rician(phantom((12, 12, 12)), 10))
    assert api.Denoise("patch-pca", sigma=np.float32(10))(noisy).shape == noisy.shape


def test_a_deep_dot_of_one_voxel_stays(net):
    tissue, dots = np.pad(phantom() / 4 + 700, 3), np.s_[8:29:7, 8:33:8, 8:37:9]
    marked = tissue.copy()
    marked[dots] -= 300
    assert (net(rician(tissue, 25)) - net(rician(marked, 25)))[dots].mean() > 0.85 * 300

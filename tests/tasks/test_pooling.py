"""A series keeps what differs between its volumes."""

import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from helpers import image_of, phantom, rician, save, voxels
from scipy import ndimage, stats

from mrsr import api
from mrsr.io import images
from mrsr.tasks import pooling

SHAPE = (30, 34, 20)
ANATOMY = phantom(SHAPE)
HEAD = ANATOMY > 140


@pytest.fixture(scope="module")
def denoise():
    command = api.Denoise()
    return lambda data: voxels(command(image_of(data)))


def rms(x):
    return np.sqrt(np.mean(np.square(x)))


def directions(count):
    z, turn = (np.arange(count) + 0.5) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    return np.c_[np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z]


def fibres(seed, b, g, radial=0.4):
    """The attenuation by a bundle that curves at random. `b` is in ms/µm²."""
    along = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(*SHAPE, 3)), 3, axes=(0, 1, 2))
    along /= np.linalg.norm(along, axis=-1, keepdims=True)
    return np.exp(-b * (radial + (2.4 - 3 * radial) * (along @ g.T) ** 2))


@pytest.fixture(scope="module")
def dwi():
    """Two unweighted volumes and 30 directions, with an FA from 0.2 to 0.8."""
    b, g = np.r_[0, 0, np.ones(30)], np.r_[np.zeros((2, 3)), directions(30)]
    radial = np.interp(phantom(SHAPE, 3), [200, 700], [0.7, 0.3])[..., None]
    return ANATOMY[..., None] * fibres(0, b, g, radial), b, g


def test_anisotropy_and_diffusivity_are_kept(dwi, denoise):
    truth, b, g = dwi
    design = np.c_[np.ones(len(b)), -b[:, None] * (g[:, :, None] * g[:, None]).reshape(-1, 9)]

    def means(series):
        tensors = (np.log(series[HEAD].clip(1)) @ np.linalg.pinv(design).T)[:, 1:].reshape(-1, 3, 3)
        values = np.linalg.eigvalsh(tensors)
        return np.mean(np.sqrt(1.5 * values.var(1) / np.mean(values**2, 1))), values.mean()

    noisy = rician(truth, 400 / 15)
    clean = denoise(noisy)
    (anisotropy, diffusivity), (true_anisotropy, true_diffusivity) = means(clean), means(truth)
    assert anisotropy == pytest.approx(true_anisotropy, abs=0.01)
    assert diffusivity == pytest.approx(true_diffusivity, rel=0.02)
    assert rms((clean - truth)[HEAD]) < 0.4 * rms((noisy - truth)[HEAD])


def test_crossing_fibres_survive_in_every_shell(denoise):
    b, g = np.r_[0, np.repeat([1, 2, 3], 20)], np.r_[np.zeros((1, 3)), np.tile(directions(20), (3, 1))]
    truth = ANATOMY[..., None] * (fibres(1, b, g, 0.2) + fibres(2, b, g, 0.2)) / 2
    noisy = rician(truth, 400 / 30)
    clean = denoise(noisy)
    # A tensor cannot describe a crossing, so that lies in what a quadratic fit leaves of a shell.
    quadratic = (g[1:21, :, None] * g[1:21, None]).reshape(-1, 9)
    beyond = np.eye(20) - quadratic @ np.linalg.pinv(quadratic)
    for shell in (1, 2, 3):
        found, true, measured = (x[HEAD][:, b == shell] for x in (clean, truth, noisy))
        assert rms(found - true) < 0.65 * rms(measured - true)
        assert found.mean() == pytest.approx(true.mean(), rel=0.02)
        if shell > 1:
            assert np.vdot(found @ beyond, true @ beyond) > 0.85 * np.sum((true @ beyond) ** 2)


def test_each_volume_of_a_moving_head_stays_where_it_was(dwi, denoise, rng):
    shifts = rng.normal(0, 0.7, (32, 3))
    truth = np.stack([ndimage.shift(dwi[0][..., n], shift, order=1) for n, shift in enumerate(shifts)], -1)
    noisy = rician(truth, 20)
    clean, head = denoise(noisy), ndimage.binary_erosion(HEAD)
    for number in range(32):
        error, slopes = (clean - truth)[..., number][head], np.stack(np.gradient(truth[..., number]), -1)
        assert rms(error) < 0.6 * 20
        assert abs(np.linalg.lstsq(slopes[head], error)[0]).max() < 0.1  # voxels


@pytest.fixture(scope="module")
def without(dwi, denoise):
    return denoise(rician(dwi[0][..., :20], 20)[..., np.arange(20) != 7])


@pytest.mark.parametrize("fault", ["dropout", "stripes", "noise", "spike", "blank"])
def test_a_corrupt_volume_does_not_spread(fault, dwi, denoise, without):
    truth = dwi[0][..., :20]
    noisy, others = rician(truth, 20), np.arange(20) != 7
    broken = noisy.copy()
    broken[..., 7] = {
        "dropout": rician(truth[..., 7] * np.where(np.arange(20) % 4, 1, 0.2), 20, 1),
        "stripes": abs(noisy[..., 7] + 300 * np.sin(np.indices(SHAPE).sum(0))),
        "noise": rician(truth[..., 7], 200, 1),
        "spike": noisy[..., 7] + 1e6 * (np.arange(ANATOMY.size).reshape(SHAPE) == 10550),
        "blank": 0,
    }[fault]
    with_it = denoise(broken)
    error, usual = (with_it[..., others] - truth[..., others])[HEAD], (without - truth[..., others])[HEAD]
    assert rms(error) < 1.1 * rms(usual)
    assert abs(error).max() < 1.5 * abs(usual).max()
    # Nor is it hidden from the tools that look for outliers.
    assert rms((with_it - broken)[..., 7][HEAD]) < 1.2 * 20


@pytest.mark.parametrize("ratio", [30, 50, 100])
def test_a_small_activation_keeps_its_size_and_makes_no_other(ratio, denoise):
    task, patch = np.arange(100) // 10 % 2, np.zeros(SHAPE, bool)
    patch[13:18, 10:15, 8:13] = True
    noisy = rician(ANATOMY[..., None] * (1 + 0.01 * patch[..., None] * task), ANATOMY[patch].mean() / ratio)
    clean = denoise(noisy)
    found, measured = (x[..., task == 1].mean(-1) - x[..., task == 0].mean(-1) for x in (clean, noisy))
    assert found[patch].mean() == pytest.approx(measured[patch].mean(), rel=0.1)
    elsewhere = HEAD & ~ndimage.binary_dilation(patch)
    assert abs(found[elsewhere]).max() < abs(measured[elsewhere]).max()
    ring = elsewhere & ndimage.binary_dilation(patch, iterations=3)
    assert abs((found - measured)[ring].mean()) < 0.05 * found[patch].mean()
    # By chance, 1 voxel in 100 passes.
    beside = ndimage.binary_dilation(patch, np.ones((7, 7, 7))) & elsewhere
    assert (
        np.mean(stats.ttest_ind(*(clean[beside][:, task == n] for n in (0, 1)), axis=1).pvalue < 0.01) < 0.025
    )
    assert clean[elsewhere].std(-1).mean() < 0.5 * noisy[elsewhere].std(-1).mean()


def test_a_perfusion_deficit_is_kept_when_the_static_signal_changes_with_the_delay(tmp_path):
    lesion = np.zeros(SHAPE, bool)
    lesion[9:13, 12:16, 8:12] = lesion[17:21, 19:23, 8:12] = True
    flow = 0.015 * ANATOMY * (1 - 0.5 * lesion)
    delays = [0.08, 0.12, 0.17, 0.23, 0.3] * 4
    noisy = rician(
        np.stack([2 * static * ANATOMY - label * flow for static in delays for label in (0, 1)], -1), 8
    )
    clean = voxels(api.Denoise()(nib.load(save(tmp_path / "sub-1_asl.nii", noisy))))
    found, measured = (
        (flow / (1 - 0.5 * lesion) - x[..., ::2].mean(3) + x[..., 1::2].mean(3))[lesion].mean()
        for x in (clean, noisy)
    )
    assert found > 0.82 * measured


def test_the_decay_of_four_echoes_is_kept(denoise):
    times, rates = np.array([10, 25, 40, 55]), 1 / np.interp(phantom(SHAPE, 5), [200, 800], [25, 70])
    rates[14:17, 20:23, 9:12] = 1 / 18  # iron
    truth = ANATOMY[..., None] * np.exp(-rates[..., None] * times)
    noisy = rician(truth, 8)
    found, measured = (
        -np.polyfit(times, np.log(x[HEAD].clip(1)).T, 1, w=truth[HEAD].mean(0))[0]
        for x in (denoise(noisy), noisy)
    )
    assert found.mean() == pytest.approx(rates[HEAD].mean(), rel=0.01)
    assert found[rates[HEAD] == 1 / 18].mean() == pytest.approx(1 / 18, rel=0.07)
    assert rms(found - rates[HEAD]) < 0.85 * rms(measured - rates[HEAD])


def test_volumes_that_share_no_anatomy_or_all_their_noise_are_denoised_apart(brain, denoise):
    first, second = (rician(brain.data[30:62, y : y + 34, 20:44], 3, y) for y in (0, 40))
    for pair in ([first, second], [first, first]):
        np.testing.assert_array_equal(denoise(np.stack(pair, -1)), np.stack(list(map(denoise, pair)), -1))


def test_a_mask_stays_and_the_axis_order_does_not_matter(dwi):
    noisy, command = rician(dwi[0][..., :12], 20) * HEAD[..., None], api.Denoise()
    clean = command(image_of(noisy))
    turned = command(image_of(noisy).as_reoriented(np.array([[2, -1], [0, 1], [1, 1]])))
    np.testing.assert_allclose(voxels(nib.as_closest_canonical(turned)), voxels(clean), atol=2)
    assert not voxels(clean)[~HEAD].any()
    assert images.from_image(clean, "").provenance.sigma == pytest.approx(20, rel=0.05)


def test_the_floor_of_many_coils_is_removed_from_a_series(dwi, denoise, rng):
    truth = dwi[0][..., :12]
    noisy = 15 * np.sqrt(rng.noncentral_chisquare(16, (truth / 15) ** 2))
    assert abs((denoise(noisy) - truth)[HEAD].mean()) < 0.15 * (noisy - truth)[HEAD].mean()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", ["slice", "signed", "nan", "tiny units", "huge units", "one repeated"])
def test_an_unusual_series_gains_too(case, dwi, denoise, rng):
    truth = dwi[0][..., :10]
    truth = {"slice": truth[:, :, 9:10], "signed": truth - truth[..., ::-1]}.get(case, truth)
    noisy = truth + rng.normal(0, 20, truth.shape) if case == "signed" else rician(truth, 20)
    if case == "nan":
        noisy[~HEAD] = np.nan
    if case == "one repeated":
        noisy[..., 1] = noisy[..., 0]
    unit = {"tiny units": 1e-12, "huge units": 1e12}.get(case, 1)
    error, head = denoise(noisy * unit) / unit - truth, HEAD[:, :, 9:10] if case == "slice" else HEAD
    assert rms(error[head]) < 0.75 * 20
    np.testing.assert_array_equal(np.isnan(error), np.isnan(noisy))


@pytest.mark.filterwarnings("error")
def test_sigma_is_heeded_and_a_blank_series_stays(dwi, denoise):
    noisy = rician(dwi[0][..., :8], 20)
    removed = [rms((voxels(api.Denoise(sigma=s)(image_of(noisy))) - noisy)[HEAD]) for s in (1e-50, 5, 20)]
    assert removed[0] < 0.05 and removed[1] < 5 and removed[2] > 12
    assert not denoise(np.zeros((8, 9, 10, 3))).any()


def test_memory_is_that_of_the_output_and_what_is_reserved(denoise):
    series = rician(np.repeat(phantom((60, 24, 18))[..., None], 60, 3), 20)
    tracemalloc.start()
    denoise(series)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert series.nbytes < peak < 2 * series.nbytes + 4 * pooling.values(series.shape) < 3 * series.nbytes

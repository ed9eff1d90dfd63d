"""What holds for every command, through the classes that the commands call."""

import re
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from helpers import OBLIQUE, SHEARED, image_of, mrsr, phantom, rician, voxels

from mrsr import api

MAKERS = {
    "infer": lambda: api.Infer(factor=2, acquisition="gaussian"),
    "infer --model sparse": lambda: api.Infer("sparse", factor=2, acquisition="gaussian"),
    "infer --model nlm3d": lambda: api.Infer("nlm3d", factor=2, acquisition="gaussian"),
    "infer --model lrtv": lambda: api.Infer("lrtv", factor=2, acquisition="gaussian"),
    "uncertainty": lambda: api.Uncertainty(factor=2, acquisition="gaussian"),
    "denoise": lambda: api.Denoise(),
    "denoise --method patch-pca": lambda: api.Denoise("patch-pca"),
    "downsample": lambda: api.Downsample(factor=2),
}
DATA = rician(phantom((12, 14, 17)), 15).round()
AFFINE = np.diag([2, 2, 2, 1.0])
every = pytest.mark.parametrize("name", MAKERS)


@cache
def command(name):
    return MAKERS[name]()


@cache
def plain(name):
    return command(name)(image_of(DATA, AFFINE))


def assert_alike(result, expected, share=0.01):
    assert np.sqrt(np.mean((result - expected) ** 2)) < share * np.sqrt(np.mean(expected**2))


@pytest.mark.parametrize("name", ["infer", "uncertainty", "denoise", "downsample"])
def test_the_api_gives_the_commands_bytes(name, tmp_path):
    options = {"denoise": [], "downsample": ["--factor", 2]}.get(
        name, ["--factor", 2, "--acquisition", "gaussian"]
    )
    mrsr(name, *options, "-", tmp_path / "out.nii", stdin=image_of(DATA, AFFINE).to_bytes())
    assert (tmp_path / "out.nii").read_bytes() == plain(name).to_bytes()


@every
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_intensity_scale_does_not_matter(name, scale):
    assert_alike(voxels(command(name)(image_of(DATA * scale, AFFINE))) / scale, voxels(plain(name)))


@every
def test_the_storage_type_does_not_matter_and_the_input_is_left_alone(name):
    result = command(name)(nib.Nifti2Image(DATA.astype(np.int16), AFFINE))
    np.testing.assert_array_equal(voxels(result), voxels(plain(name)))
    assert result.get_data_dtype() == np.float32
    given = DATA.copy()
    command(name)(image_of(given, AFFINE))
    np.testing.assert_array_equal(given, DATA)


@every
def test_the_axis_order_does_not_matter(name):
    turned = image_of(DATA, AFFINE).as_reoriented(np.array([[2, -1], [0, 1], [1, -1]]))
    result = command(name)(turned)
    assert nib.aff2axcodes(result.affine) == nib.aff2axcodes(turned.affine)
    assert_alike(voxels(nib.as_closest_canonical(result)), voxels(plain(name)))


@every
def test_an_outlying_voxel_matters_only_nearby(name, brain):
    data = rician(brain.data[40:64:2, 20:44:2, :40], 3)
    spiked = data.copy()
    spiked[6, 6, 1] = 1e5
    with_it, without = (voxels(command(name)(image_of(x, AFFINE))) for x in (spiked, data))
    far = slice(without.shape[2] // 2, None)
    assert_alike(with_it[..., far], without[..., far], 0.06 if name == "uncertainty" else 0.02)


@every
@pytest.mark.parametrize("affine", [OBLIQUE, SHEARED])
def test_the_middle_stays_where_it_is(name, affine):
    result = command(name)(image_of(DATA, affine))
    middles = [
        nib.affines.apply_affine(a, (np.array(s) - 1) / 2)
        for a, s in [(affine, DATA.shape), (result.affine, result.shape)]
    ]
    np.testing.assert_allclose(*middles, atol=1e-4)


@every
@pytest.mark.parametrize("level", [0, 7, -7])
def test_a_constant_volume_stays_constant(name, level):
    result = voxels(command(name)(image_of(np.full((6, 7, 8), level), AFFINE)))
    np.testing.assert_allclose(result, 0 if name == "uncertainty" else level, atol=0.02)


@every
@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (2, 3, 2), (9, 11, 1), (1, 9, 11), (9, 11), (6, 7, 5, 1), (6, 7, 5, 2)]
)
def test_any_small_shape_gives_finite_voxels_and_keeps_its_frames(name, shape, rng):
    result = command(name)(image_of(rng.random(shape), AFFINE))
    assert np.isfinite(voxels(result)).all()
    assert result.shape[3:] == ((2,) if shape[3:] == (2,) else ())
    assert all(after == 1 for before, after in zip(shape, result.shape, strict=False) if before == 1)


@every
def test_one_bright_voxel_or_missing_ones_give_finite_voxels(name):
    lone, holed = np.zeros_like(DATA), DATA.copy()
    lone[5, 6, 7], holed[5, 6, 7], holed[0] = 9, np.inf, np.nan
    assert all(np.isfinite(voxels(command(name)(image_of(x, AFFINE)))).all() for x in (lone, holed))


@pytest.mark.parametrize("name", [name for name in MAKERS if name != "uncertainty"])
def test_negative_values_are_kept(name):
    assert voxels(command(name)(image_of(DATA - 500, AFFINE))).mean() == pytest.approx(
        DATA.mean() - 500, rel=0.04
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: api.Infer(factor=2, voxel=1),
        lambda: api.Infer(factor=(1, 2)),
        lambda: api.Infer(voxel=-1),
        lambda: api.Infer(acquisition="sinc"),
        lambda: api.Denoise(sigma=0),
        lambda: api.Denoise(noise_model="white"),
        lambda: api.Downsample(),
        lambda: api.Uncertainty(method="guess"),
    ],
)
def test_bad_options_are_refused(make):
    with pytest.raises(api.InputError):
        make()


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nib.save(image_of(DATA, AFFINE), "t2.nii.gz")
    (code,) = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/python.md").read_text(), re.S
    )
    exec(code, {})
    assert nib.load("t2_1mm.nii.gz").shape == (24, 28, 34)


def test_an_unchanged_scan_can_be_saved_over_its_file(tmp_path):
    nib.save(image_of(DATA), path := tmp_path / "scan.nii")
    nib.save(api.Infer("spline")(nib.load(path)), path)
    np.testing.assert_array_equal(nib.load(path).get_fdata(), DATA)


def test_a_wrong_checksum_is_refused_and_a_changed_affine_is_heeded(tmp_path):
    nib.save(image := image_of(DATA), path := tmp_path / "scan.nii.gz")
    path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    with pytest.raises(api.InputError, match="damaged"):
        command("downsample")(nib.load(path))
    image.affine[:3, 3] = 50
    assert command("downsample")(image).affine[0, 3] == 50.5


def test_denoising_fills_a_chance_zero():
    data = np.full((12, 14, 16), 5) + np.random.default_rng(0).normal(0, 3, (12, 14, 16)).round()
    assert (data == 0).any() and voxels(command("denoise")(image_of(data))).all()


def test_like_heeds_an_affine_changed_in_place():
    like = image_of(np.zeros((8, 9, 10)), AFFINE)
    like.affine[:3, 3] += 3
    np.testing.assert_allclose(
        api.Infer("spline", like=like)(image_of(DATA, AFFINE)).affine, like.affine, atol=1e-5
    )


@pytest.mark.parametrize("kind", [nib.AnalyzeImage, nib.Spm2AnalyzeImage, nib.MGHImage])
def test_an_image_of_another_format_keeps_its_place(kind):
    image = kind(DATA, OBLIQUE)
    same = api.Infer("spline", like=image)(image)
    np.testing.assert_allclose(same.affine, OBLIQUE, atol=1e-4)
    np.testing.assert_array_equal(voxels(same), DATA)


@pytest.mark.parametrize(
    "options", [{"factor": "a"}, {"factor": 2e4}, {"strengths": 0.1}, {"seed": -1}, {"blocks": [2, 4, 8]}]
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(api.InputError, match=next(iter(options))):
        api.Uncertainty("spline", **options)


def test_a_path_in_place_of_an_image_is_refused():
    for call in (lambda: api.Infer("spline")("t2.nii.gz"), lambda: api.Infer("spline", like="t1.nii.gz")):
        with pytest.raises(api.InputError, match="give a nibabel image"):
            call()

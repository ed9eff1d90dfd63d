import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage, signal

from mrsr.estimation import acquisition, blur
from mrsr.estimation.acquisition import Overrides
from mrsr.image.acquisition import SMOOTH, Origin, Profile
from mrsr.image.grid import Grid
from mrsr.image.provenance import Provenance, RecordedAcquisition
from mrsr.image.volume import Volume
from mrsr.io import sidecar
from mrsr.io.sidecar import Sidecar
from mrsr.physics import noise
from mrsr.tasks import downsample
from mrsr.utils.errors import InputError


def unlabelled(volume, factor, kind, **more):
    return replace(downsample.scan(volume, volume.grid.scaled(factor), kind, **more), provenance=None)


@pytest.mark.parametrize("factor", [2, 3])
@pytest.mark.parametrize(("kind", "found"), [("fsl", "smooth"), ("kspace", "kspace")])
def test_no_blur_is_guessed_but_across_slices(kind, found, factor, brain):
    parameters = acquisition.resolve(unlabelled(brain, factor, kind), Overrides())
    assert [p.kind for p in parameters.profiles] == [found] * 3
    assert parameters.noise < 0.009 * brain.data.max() and parameters.origin == "the scan"


def test_a_soft_scan_is_not_taken_for_a_blurred_one(brain):
    soft = unlabelled(replace(brain, data=ndimage.gaussian_filter(brain.data, 1)), 3, "kspace")
    assert {p.kind for p in acquisition.resolve(soft, Overrides()).profiles} <= {"kspace", "smooth"}


@pytest.mark.parametrize("beside", [Sidecar(), Sidecar("3D", 2), Sidecar("2D", 2, 2)])
@pytest.mark.parametrize("sigma", [1, 2, 4])
def test_a_smoothed_scan_is_smooth_whatever_its_sidecar(sigma, beside, brain):
    soft = unlabelled(replace(brain, data=ndimage.gaussian_filter(brain.data, sigma)), 2, "point")
    assert acquisition.resolve(soft, Overrides(sidecar=beside)).profiles == (SMOOTH,) * 3


@pytest.mark.parametrize(("factor", "kind"), [((1, 1, 4), "gaussian"), (2, "box"), (1.4, "kspace")])
def test_the_voxels_size_in_mm_does_not_matter(factor, kind, brain):
    person = unlabelled(brain, factor, kind)
    mouse = replace(person, grid=Grid(person.grid.shape, np.diag([0.1, 0.1, 0.1, 1]) @ person.grid.affine))
    assert acquisition.resolve(mouse, Overrides()) == acquisition.resolve(person, Overrides())


def test_a_blur_that_an_earlier_release_guessed_is_not_undone(brain):
    guess = Provenance(
        "denoise", acquisition=RecordedAcquisition((Profile("fsl"),) * 3), known_from=Origin.VOXELS
    )
    stored = replace(unlabelled(brain, 2, "fsl"), provenance=guess)
    assert acquisition.resolve(stored, Overrides()).profiles == (SMOOTH,) * 3


def test_a_sidecar_shows_zero_filling_in_a_slab_too_thin_for_its_spectrum(brain):
    slab = Volume(
        signal.resample(signal.resample(brain.data, 21, axis=2), 42, axis=2)[..., 10:30],
        Grid((72, 80, 20), np.diag([1, 1, 2, 1])),
    )
    assert acquisition.resolve(slab, Overrides(sidecar=Sidecar("3D", 4, 2))).bands[2] == 0.5


def test_thick_slices_are_found_on_any_axis(brain):
    profiles = acquisition.resolve(unlabelled(brain, (1, 4, 1), "gaussian"), Overrides()).profiles
    assert [p.kind for p in profiles] == ["kspace", "gaussian", "kspace"]


@pytest.mark.parametrize("model", ["rician", "gaussian"])
def test_noise_is_measured(model, brain):
    noisy = downsample.scan(brain, brain.grid.scaled(2), percent=3, model=model)
    found = acquisition.resolve(replace(noisy, provenance=None), Overrides()).noise
    assert found == pytest.approx(noisy.provenance.acquisition.noise, rel=0.25)


def test_noise_added_after_the_record_was_written_is_found(brain, rng):
    low = downsample.scan(brain, brain.grid.scaled(2))
    noisy = replace(low, data=noise.add(low.data, 5, "rician", rng))
    assert acquisition.resolve(noisy, Overrides()).noise == pytest.approx(5, rel=0.25)


def test_a_named_slice_profile_leaves_the_plane_alone(brain):
    profiles = acquisition.resolve(unlabelled(brain, (1.5, 1.5, 4), "kspace"), Overrides("gaussian")).profiles
    assert [p.kind for p in profiles] == ["kspace", "kspace", "gaussian"]


def test_the_option_mends_a_sidecars_thickness(brain):
    thick, wrong = unlabelled(brain, (1, 1, 4), "box"), Sidecar("2D", 40, 4)
    with pytest.raises(InputError, match="--slice-thickness"):
        acquisition.resolve(thick, Overrides(sidecar=wrong))
    assert acquisition.resolve(thick, Overrides(thickness=3, sidecar=wrong)).profiles[2] == Profile(
        "box", 0.75
    )


def test_options_outrank_the_record_which_outranks_the_sidecar(brain):
    thick = downsample.scan(brain, brain.grid.scaled((1, 1, 4)), "gaussian", thickness=3)
    beside = Sidecar("2D", 2, 4)
    assert acquisition.resolve(thick, Overrides("box", 5, beside)).profiles[2] == Profile("box", 1.25)
    assert acquisition.resolve(thick, Overrides(sidecar=beside)).profiles[2] == Profile("gaussian", 0.75)
    assert acquisition.resolve(replace(thick, provenance=None), Overrides(sidecar=beside)).profiles[
        2
    ] == Profile("box", 0.5)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"SliceThickness": 3}, Profile("box", 0.75)),
        ({"MRAcquisitionType": "2D", "SpacingBetweenSlices": -4}, Profile("box", 1.0)),
        ({"MRAcquisitionType": "3D", "SliceThickness": 4}, Profile("kspace")),
    ],
)
def test_a_partial_sidecar_is_used(fields, expected, brain, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(fields), encoding="utf-8-sig")
    found = acquisition.resolve(
        unlabelled(brain, (1, 1, 4), "box"), Overrides(sidecar=sidecar.beside(tmp_path / "a.nii.gz"))
    )
    assert (found.profiles[2], found.origin) == (expected, "the sidecar")


def test_a_sidecar_left_over_from_another_grid_is_passed_over(brain):
    assert (
        acquisition.resolve(unlabelled(brain, 2, "fsl"), Overrides(sidecar=Sidecar("3D", 1, None))).origin
        == "the scan"
    )


@pytest.mark.parametrize("value", [0, 5, -5])
def test_a_constant_scan_gives_a_finite_estimate(value, brain):
    flat = replace(brain, data=np.full_like(brain.data, value))
    assert np.isfinite(acquisition.resolve(flat, Overrides()).noise)


def test_a_thickness_of_half_the_spacing_is_a_gap(brain):
    thick = unlabelled(brain, (1, 1, 4), "box")
    assert acquisition.resolve(thick, Overrides(sidecar=Sidecar("2D", 2))).profiles[2].relative_width == 0.5


def test_the_note_on_a_sidecar_that_was_left_out_names_its_scan(brain, tmp_path, caplog):
    (tmp_path / "a.json").write_text('{"MRAcquisitionType": "2D", "SpacingBetweenSlices": 7}')
    with caplog.at_level("INFO", "mrsr"):
        acquisition.resolve(
            unlabelled(brain, (1, 1, 4), "box"), Overrides(sidecar=sidecar.beside(tmp_path / "a.nii"))
        )
    assert "a.nii: left out its sidecar" in caplog.text


def test_an_angiogram_is_hardly_sharpened(rng):
    field = ndimage.gaussian_filter(rng.normal(size=(2, 64, 64, 64)), (0, 6, 6, 6))
    vessels = 20 + 1000 * np.exp(-np.square(field / field.std() / 0.15).sum(0))
    low = unlabelled(Volume(np.float32(vessels), Grid((64,) * 3, np.eye(4))), (1, 1, 2), "kspace")
    assert acquisition.resolve(low, Overrides()).profiles[2] in (
        Profile("kspace"),
        Profile("box", 0.6),
        SMOOTH,
    )
    assert blur.is_sparse(low.data, low.grid)

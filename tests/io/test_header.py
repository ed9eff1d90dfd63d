from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from helpers import FLIPPED, OBLIQUE, SHEARED, phantom

from mrsr.image.grid import Grid
from mrsr.image.orientation import Orientation
from mrsr.image.provenance import Provenance
from mrsr.io import images
from mrsr.tasks import downsample

DATA = phantom((10, 12, 14)).round()


def halved(path, out):
    volume = images.read(path)
    images.write(downsample.scan(volume, volume.grid.scaled(2)), out)
    return nib.load(out)


def test_differing_forms_are_both_carried_with_their_codes(tmp_path, out, caplog):
    image = nib.Nifti1Image(DATA, None)
    image.set_qform(FLIPPED, 1)
    image.set_sform(SHEARED, 4)
    nib.save(image, tmp_path / "in.nii")
    result = halved(tmp_path / "in.nii", out).header
    step = nib.affines.from_matvec(2 * np.eye(3), [0.5] * 3)
    assert (result["qform_code"], result["sform_code"]) == (1, 4)
    np.testing.assert_allclose(result.get_qform(), FLIPPED @ step, atol=1e-4)
    np.testing.assert_allclose(result.get_sform(), SHEARED @ step, atol=1e-4)
    assert "differ" in caplog.text


def test_a_qform_only_source_gets_an_sform_when_the_grid_is_sheared(tmp_path, out):
    image = nib.Nifti1Image(DATA, None)
    image.set_qform(FLIPPED, 1)
    images.write(replace(images.from_image(image, "a"), grid=Grid(DATA.shape, SHEARED)), out)
    np.testing.assert_allclose(nib.load(out).affine, SHEARED, atol=1e-5)


def test_with_no_form_the_voxel_sizes_stand(tmp_path, caplog):
    image = nib.Nifti1Image(DATA, None)
    image.header.set_zooms((1, 2, 3))
    nib.save(image, tmp_path / "in.nii")
    result = halved(tmp_path / "in.nii", tmp_path / "out.nii")
    assert (result.header["qform_code"], result.header["sform_code"]) == (0, 0)
    np.testing.assert_allclose(images.read(tmp_path / "out.nii").grid.affine, result.affine)
    step = nib.affines.from_matvec(2 * np.eye(3), [0.5] * 3)
    np.testing.assert_allclose(result.affine, nib.load(tmp_path / "in.nii").affine @ step)
    assert "no sform or qform" in caplog.text


@pytest.mark.parametrize(("unit", "size"), [("meter", 0.001), ("micron", 1000)])
def test_units_and_the_time_step_are_kept(unit, size, tmp_path, out):
    image = nib.Nifti1Image(np.stack([DATA, 2 * DATA], -1), np.diag([size] * 3 + [1]))
    image.header.set_xyzt_units(unit, "msec")
    image.header["pixdim"][4] = 750
    nib.save(image, tmp_path / "in.nii")
    np.testing.assert_allclose(images.read(tmp_path / "in.nii").grid.voxel, 1, rtol=1e-6)
    result = halved(tmp_path / "in.nii", out)
    assert result.header.get_xyzt_units() == (unit, "msec")
    np.testing.assert_allclose(result.header.get_zooms(), [2 * size] * 3 + [750], rtol=1e-6)
    np.testing.assert_allclose(result.dataobj[..., 1], 2 * result.dataobj[..., 0], rtol=1e-5)


def test_the_record_lapses_when_another_tool_changes_the_grid(scan, out, tmp_path):
    image = halved(scan, out)
    assert images.read(out).provenance.command == "downsample"
    nib.save(
        nib.Nifti1Image(image.dataobj[..., ::2], image.affine @ np.diag([1, 1, 2, 1]), image.header),
        tmp_path / "b.nii",
    )
    assert images.read(tmp_path / "b.nii").provenance is None


def test_a_blank_sform_gives_way_to_the_qform(tmp_path):
    image = nib.Nifti1Image(DATA, None)
    image.header.set_qform(FLIPPED, 1)
    image.header["sform_code"] = 1
    (tmp_path / "in.nii").write_bytes(image.to_bytes())
    np.testing.assert_allclose(images.read(tmp_path / "in.nii").grid.affine, FLIPPED, atol=1e-5)


def with_intent(*intent):
    image = nib.Nifti1Image(DATA, FLIPPED)
    image.header.set_intent(*intent)
    return images.from_image(image, "a")


@pytest.mark.parametrize("dtype", ["u1", "i2", ">i2", "u2", "i4", "i8"])
def test_integers_are_stored_in_their_type_as_labels(dtype, out):
    labels = (np.iinfo(dtype).max * (DATA > 400)).astype(dtype)
    volume = replace(with_intent("label"), data=labels)
    images.write(volume, out)
    for image in (nib.load(out), nib.Nifti1Image.from_bytes(images.to_image(volume).to_bytes())):
        assert image.get_data_dtype().name == labels.dtype.name and image.header.get_intent()[0] == "label"
        np.testing.assert_array_equal(image.dataobj, labels)


def test_fractions_are_not_marked_as_labels():
    assert images.to_image(with_intent("label")).header.get_intent()[0] == "none"


@pytest.mark.parametrize(
    ("made", "intent"),
    [
        (Provenance("infer"), ("t test", (12.0,))),
        (Provenance("downsample"), ("none", ())),
        (Provenance("denoise"), ("none", ())),
        (Provenance("uncertainty", method="flips"), ("none", ())),
    ],
)
def test_only_the_statistic_itself_keeps_its_intent(made, intent, out):
    data = np.where(DATA > 0, DATA, np.nan)
    images.write(replace(with_intent("t test", (12,)), data=data, provenance=made), out)
    assert nib.load(out).header.get_intent()[:2] == intent
    np.testing.assert_array_equal(nib.load(out).dataobj, data)


@pytest.mark.parametrize("codes", [(1, 2), (1, 0), (0, 4), (0, 0)])
def test_an_output_has_the_very_forms_of_the_grid_asked_for(codes, tmp_path):
    reference = nib.Nifti1Image(DATA[1:], None)
    reference.set_qform(OBLIQUE @ np.diag([-1, 1, 1, 1]), codes[0])
    reference.set_sform(OBLIQUE @ np.diag([-1, 1, 1, 1]), codes[1])
    nib.save(reference, tmp_path / "grid.nii")
    grid = images.read_grid(tmp_path / "grid.nii")
    images.write(replace(with_intent("none"), data=DATA[1:], grid=grid), tmp_path / "out.nii")
    expected, found = (nib.load(tmp_path / name).header for name in ("grid.nii", "out.nii"))
    assert (found["qform_code"], found["sform_code"]) == codes
    np.testing.assert_array_equal(found.get_qform(), expected.get_qform())
    np.testing.assert_array_equal(found.get_best_affine(), expected.get_best_affine())


def test_slice_times_follow_the_slices_and_lapse_with_them():
    image = nib.Nifti1Image(DATA, FLIPPED)
    image.header.set_dim_info(0, 1, 2)
    image.header.set_slice_times(times := (None, *np.array([0, 7, 1, 8, 2, 9, 3, 10, 4, 11, 5, 12, 6]) / 8))
    volume = images.from_image(image, "a")

    def on(grid):
        return images.to_image(replace(volume, data=np.zeros(grid.shape, np.float32), grid=grid)).header

    assert on(volume.grid).get_slice_times() == on(volume.grid.scaled((2, 2, 1))).get_slice_times() == times
    turned = on(Orientation((2, 0, 1), (True, False, False)).grid(volume.grid))
    assert turned.get_dim_info() == (1, 2, 0) and turned.get_slice_times() == times[::-1]
    assert on(volume.grid.scaled(2))["slice_code"] == 0
    assert on(Grid(DATA.shape, OBLIQUE)).get_dim_info() == (None, None, None)


@pytest.mark.parametrize(("origin", "code"), [((0, 0, 0), 0), ((3, 4, 5), 1)])
def test_analyze_without_a_matrix_has_a_guessed_orientation(origin, code, tmp_path, out, caplog):
    image = nib.Spm2AnalyzeImage(DATA, OBLIQUE)
    image.header["origin"][:3] = origin
    image.to_filename(path := tmp_path / "a.img")
    images.read(path)
    assert not caplog.text
    path.with_suffix(".mat").unlink()
    images.write(images.read(path), out)
    assert "left and right are a guess" in caplog.text and nib.load(out).header["sform_code"] == code
    np.testing.assert_allclose(nib.load(out).affine, nib.load(path).affine, atol=1e-4)

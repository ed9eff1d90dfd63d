import gzip
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from helpers import FLIPPED, OBLIQUE, SHEARED, STRAIGHT, phantom, save
from hypothesis import given, settings
from hypothesis import strategies as st

from mrsr.image.acquisition import KINDS, Profile, as_record
from mrsr.image.grid import Grid
from mrsr.io import descrip, files, images
from mrsr.tasks import downsample
from mrsr.utils.errors import InputError

DATA = phantom((10, 12, 14)).round()
PLAIN = nib.Nifti1Image(DATA, OBLIQUE).to_bytes()


def halved(path, out):
    volume = images.read(path)
    images.write(downsample.scan(volume, volume.grid.scaled(2)), out)
    return nib.load(out)


def scaled_integers():
    image = nib.Nifti1Image(((DATA - 10) * 2).astype(np.int16), OBLIQUE)
    image.header.set_slope_inter(0.5, 10)
    return image.to_bytes()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        gzip.compress(PLAIN),
        gzip.compress(PLAIN[:999]) + gzip.compress(PLAIN[999:]),
        nib.Nifti2Image(DATA, OBLIQUE).to_bytes(),
        nib.Nifti1Image(DATA, OBLIQUE, nib.Nifti1Header(endianness=">")).to_bytes(),
        gzip.compress(nib.MGHImage(DATA, OBLIQUE).to_bytes()),
        nib.Nifti1Image(DATA[..., None].astype(np.float64), OBLIQUE).to_bytes(),
        scaled_integers(),
    ],
    ids=["plain", "gzip", "two members", "nifti2", "big-endian", "mgz", "one frame", "scaled"],
)
def test_every_form_reads_alike_whatever_its_name(content, tmp_path):
    (tmp_path / "scan.NII.GZ").write_bytes(content)
    volume = images.read(tmp_path / "scan.NII.GZ")
    np.testing.assert_array_equal(volume.data, DATA)
    np.testing.assert_allclose(volume.grid.affine, OBLIQUE, atol=1e-5)
    assert images.read_grid(tmp_path / "scan.NII.GZ").matches(volume.grid)
    assert halved(tmp_path / "scan.NII.GZ", tmp_path / "out.nii").get_data_dtype() == np.float32


def patched(offset, value):
    return PLAIN[:offset] + value.tobytes() + PLAIN[offset + value.nbytes :]


def wrong_checksum():
    content = bytearray(gzip.compress(PLAIN))
    content[-6] ^= 1
    return bytes(content)


BAD = {
    "empty": b"",
    "not a single-file": b"subject,psnr\n" * 99,
    "truncated: the header needs": PLAIN[:-1],
    "gzip data is truncated": gzip.compress(PLAIN)[:-99],
    "gzip data is truncated or damaged": wrong_checksum(),
    "complex": nib.Nifti1Image(DATA.astype(np.complex64), STRAIGHT).to_bytes(),
    "RGB": nib.Nifti1Image(np.zeros((3, 4, 5), [(c, "u1") for c in "RGB"]), STRAIGHT).to_bytes(),
    "past the limit": patched(42, np.int16([30000] * 3)),
    "the header needs 4,000,000,352": patched(42, np.int16([1000] * 3)),
    "4D series": nib.Nifti1Image(np.zeros((3, 4, 5, 1, 3), np.float32), STRAIGHT).to_bytes(),
    "singular": patched(280, np.float32([0] * 4)),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_refused_by_name(cause, tmp_path):
    (tmp_path / "bad.nii").write_bytes(BAD[cause])
    with pytest.raises(InputError, match=f"bad.nii: .*{cause}"):
        images.read(tmp_path / "bad.nii")


@settings(max_examples=300)
@given(st.dictionaries(st.integers(0, 351), st.integers(0, 255), max_size=12))
def test_a_corrupt_header_gives_a_volume_or_a_refusal(tmp_path_factory, changes):
    content, path = bytearray(PLAIN), tmp_path_factory.getbasetemp() / "fuzz.nii"
    for index, value in changes.items():
        content[index] = value
    path.write_bytes(content)
    try:
        volume = images.read(path)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(volume.data).all()
        images.write(volume, path)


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


def test_missing_voxels_are_filled_and_counted(tmp_path, caplog):
    data = np.full((10, 12, 14), 7, np.float32)
    data[5, 6, 7], data[5, 6, 10], data[:2] = np.nan, np.inf, np.nan
    volume = images.read(save(tmp_path / "in.nii", data))
    np.testing.assert_allclose(volume.data[2:], 7, rtol=1e-6)
    assert not volume.data[:2].any()
    assert "filled 338 voxels" in caplog.text


def test_the_record_lapses_when_another_tool_changes_the_grid(scan, out, tmp_path):
    image = halved(scan, out)
    assert images.read(out).record["command"] == "downsample"
    nib.save(
        nib.Nifti1Image(image.dataobj[..., ::2], image.affine @ np.diag([1, 1, 2, 1]), image.header),
        tmp_path / "b.nii",
    )
    assert images.read(tmp_path / "b.nii").record == {}


def test_a_failed_write_leaves_the_old_file_and_nothing_else(out):
    out.write_bytes(b"old")
    with pytest.raises(InputError, match="No space"), files.writing(out) as stream:
        stream.write(b"half")
        raise OSError(28, "No space left on device")
    assert [path.read_bytes() for path in out.parent.iterdir()] == [b"old"]


@given(
    st.sampled_from(KINDS), st.floats(0.1, 4), st.floats(0, 1e30), st.sampled_from(["the scan", "the header"])
)
def test_the_brief_record_keeps_the_acquisition(kind, width, noise, origin):
    grid, profile = Grid((4, 5, 6), OBLIQUE), Profile(kind, width)
    record = {"version": "0.1.0", "command": "denoise", "known_from": origin}
    record["acquisition"] = as_record([profile, None, profile], noise)
    text = descrip.of(record | {"model": "checkpoint", "weights": "f" * 64}, grid)
    assert len(text) < 80 and descrip.record(text, grid).items() >= record.items()
    assert descrip.record(text, grid.scaled(2)) == {}


@given(st.binary(max_size=80))
def test_any_other_description_is_no_record(text):
    assert descrip.record(b"mrsr 0.1.0 downsample " + text, Grid((4, 5, 6), OBLIQUE)) == {}


def test_a_blank_sform_gives_way_to_the_qform(tmp_path):
    image = nib.Nifti1Image(DATA, None)
    image.header.set_qform(FLIPPED, 1)
    image.header["sform_code"] = 1
    (tmp_path / "in.nii").write_bytes(image.to_bytes())
    np.testing.assert_allclose(images.read(tmp_path / "in.nii").grid.affine, FLIPPED, atol=1e-5)


def test_an_open_descriptor_is_written_through(out):
    with out.open("wb") as stream:
        images.write(images.from_image(nib.Nifti1Image(DATA, FLIPPED), "a"), f"/dev/fd/{stream.fileno()}")
    np.testing.assert_array_equal(images.read(out).data, DATA)

import gzip
import subprocess

import nibabel as nib
import numpy as np
import pytest
from helpers import OBLIQUE, STRAIGHT, phantom, save
from hypothesis import given, settings
from hypothesis import strategies as st

from mrsr.io import images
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
    "not a NIfTI or MGH": b"subject,psnr\n" * 99,
    "truncated: the header needs": PLAIN[:-1],
    "gzip data is truncated": gzip.compress(PLAIN)[:-99],
    "gzip data is truncated or damaged": wrong_checksum(),
    "complex": nib.Nifti1Image(DATA.astype(np.complex64), STRAIGHT).to_bytes(),
    "RGB": nib.Nifti1Image(np.zeros((3, 4, 5), [(c, "u1") for c in "RGB"]), STRAIGHT).to_bytes(),
    "past the limit": patched(42, np.int16([30000] * 3)),
    "the header needs 108,000,352": patched(42, np.int16([300] * 3)),
    "4D series": nib.Nifti1Image(np.zeros((3, 4, 5, 2, 3), np.float32), STRAIGHT).to_bytes(),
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


def test_missing_voxels_are_filled_and_counted(tmp_path, caplog):
    data = np.full((10, 12, 14), 7, np.float32)
    data[5, 6, 7], data[5, 6, 10], data[:2] = np.nan, np.inf, np.nan
    volume = images.read(save(tmp_path / "in.nii", data))
    np.testing.assert_allclose(volume.data[2:], 7, rtol=1e-6)
    assert not volume.data[:2].any()
    assert "filled 338 voxels" in caplog.text


def test_complex_voxels_are_refused_under_another_arrays_header():
    image = nib.Nifti1Image(DATA * 1j, OBLIQUE, nib.Nifti1Image(DATA, OBLIQUE).header)
    with pytest.raises(InputError, match="complex"):
        images.from_image(image, "the image")


def test_a_grid_is_read_from_a_pipe_without_breaking_it(tmp_path):
    path = save(tmp_path / "large.nii", np.zeros((64, 64, 64), np.float32))
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as writer:
        assert images.read_grid(f"/dev/fd/{writer.stdout.fileno()}").shape == (64, 64, 64)
    assert writer.returncode == 0

import nibabel as nib
import numpy as np
import pytest
from helpers import FLIPPED, phantom

from mrsr.io import files, images
from mrsr.utils.errors import InputError

DATA = phantom((10, 12, 14)).round()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(out):
    out.write_bytes(b"old")
    with pytest.raises(InputError, match="No space"), files.writing(out) as stream:
        stream.write(b"half")
        raise OSError(28, "No space left on device")
    assert [path.read_bytes() for path in out.parent.iterdir()] == [b"old"]


def test_an_open_descriptor_is_written_through(out):
    with out.open("wb") as stream:
        images.write(images.from_image(nib.Nifti1Image(DATA, FLIPPED), "a"), f"/dev/fd/{stream.fileno()}")
    np.testing.assert_array_equal(images.read(out).data, DATA)


def test_a_replaced_file_keeps_its_permissions(out):
    out.touch(0o600)
    with files.writing(out) as stream:
        stream.write(b"new")
    assert (out.read_bytes(), out.stat().st_mode & 0o777) == (b"new", 0o600)


def test_clearing_partial_files_spares_another_runs(tmp_path):
    with (
        files.writing(tmp_path / "theirs.nii"),
        pytest.raises(InputError),
        files.writing(tmp_path / "ours.nii"),
    ):
        files.remove_partial([tmp_path / "ours.nii"])
    assert [path.name for path in tmp_path.iterdir()] == ["theirs.nii"]

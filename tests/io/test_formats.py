import shutil
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from helpers import OBLIQUE, phantom

from mrsr.io import formats, images
from mrsr.utils.errors import InputError

SAMPLES = Path(nib.__file__).parent / "tests/data"
DATA = phantom((6, 7, 8))
NAMES = """small.mnc minc2_1_scale.mnc minc1_4d.mnc minc2_4d.mnc scaled+tlrc.HEAD example4d+orig.BRIK.gz
    phantom_EPI_asc_CLEAR_2_1.PAR test.mgz"""


@pytest.mark.parametrize("name", NAMES.split())
def test_other_formats_read_as_in_nibabel_with_no_note(name, out, caplog):
    image = nib.load(SAMPLES / name)
    expected = np.moveaxis(image.get_fdata(), 0, -1) if "_4d.mnc" in name else image.get_fdata().squeeze()
    for volume in (images.read(SAMPLES / name), images.from_image(image, name)):
        images.write(volume, out)
        np.testing.assert_allclose(nib.load(out).get_fdata(), expected, rtol=1e-5)
        np.testing.assert_allclose(nib.load(out).affine, image.affine, atol=1e-4)
        assert images.read_grid(SAMPLES / name).matches(images.read(out).grid)
    assert not caplog.text


@pytest.mark.parametrize("kind", [nib.Nifti1Pair, nib.Nifti2Pair, nib.Spm2AnalyzeImage])
@pytest.mark.parametrize("name", ["a.hdr", "a.img", "a.img.gz", "A.IMG"])
def test_a_pair_reads_by_either_name_and_through_a_link(kind, name, tmp_path):
    data = DATA.astype(np.uint8)
    data[0, 0, 0] = 0x1F  # as gzip starts
    kind(data, OBLIQUE).to_filename(tmp_path / name)
    (tmp_path / "link.nii.gz").symlink_to(name)
    for volume in (images.read(tmp_path / name), images.read(tmp_path / "link.nii.gz")):
        np.testing.assert_array_equal(volume.data, data)
        np.testing.assert_allclose(volume.grid.affine, OBLIQUE, atol=1e-4)


def test_a_series_on_the_fifth_axis_stays_there(tmp_path, out):
    data = np.stack([DATA, 2 * DATA], -1)[:, :, :, None]
    nib.Nifti1Image(data, OBLIQUE).to_filename(tmp_path / "a.nii.bz2")
    images.write(volume := images.read(tmp_path / "a.nii.bz2"), out)
    np.testing.assert_array_equal(volume.frames[1], 2 * DATA)
    for image in (nib.load(out), images.to_image(volume)):
        np.testing.assert_array_equal(image.dataobj, data)


@pytest.mark.parametrize(
    ("sample", "length", "cause"),
    [
        ("0.dcm", None, "DICOM.*dcm2niix"),
        ("scaled+tlrc.HEAD", None, "BRIK is missing"),
        ("scaled+tlrc.BRIK", None, "header file is missing"),
        ("small.mnc", 999, "damaged"),
        ("minc2_4d.mnc", 999, "damaged"),
        ("row_major.dconn.nii", None, "3D volume"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(sample, length, cause, tmp_path):
    (tmp_path / sample).write_bytes((SAMPLES / sample).read_bytes()[:length])
    with pytest.raises(InputError, match=cause) as caught:
        images.read(tmp_path / sample)
    assert str(caught.value).startswith(str(tmp_path / sample))


def test_a_pairs_wrong_checksum_is_refused(tmp_path):
    for path in SAMPLES.glob("example4d+orig.*"):
        shutil.copy(path, tmp_path)
    voxels = tmp_path / "example4d+orig.BRIK.gz"
    voxels.write_bytes(voxels.read_bytes()[:-8] + bytes(8))
    with pytest.raises(InputError, match="gzip data"):
        images.read(tmp_path / "example4d+orig.HEAD")


def test_threads_that_parse_leave_warnings_as_they_were():
    def parse(seconds):
        with formats.parsing():
            time.sleep(seconds)

    before = list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(parse, (0.05, 0.1)))
    assert warnings.filters == before and not nib.imageglobals.logger.disabled

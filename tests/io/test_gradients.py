import io
from itertools import permutations

import nibabel as nib
import numpy as np
import pytest
from fsl.data.image import Image
from helpers import FLIPPED, OBLIQUE, STRAIGHT

from mrsr.image.grid import Grid
from mrsr.io import gradients
from mrsr.utils.errors import InputError

SHAPE = (4, 5, 6)
VECTORS = np.array([[0, 1, 0.6, 0], [0, 0, 0.8, 0.6], [0, 0, 0, 0.8]])
AFFINES = [STRAIGHT, FLIPPED, OBLIQUE @ np.diag([-1, 2, 5, 1])]


def in_world(vectors, affine):
    return Image(nib.Nifti1Image(np.zeros(SHAPE), affine)).getAffine("fsl", "world")[:3, :3] @ vectors


@pytest.mark.parametrize(("source", "target"), list(permutations(AFFINES, 2)))
@pytest.mark.parametrize("layout", [np.asarray, np.transpose])
def test_directions_keep_their_place_in_fslpys_world(source, target, layout, tmp_path):
    np.savetxt(tmp_path / "a.bvec", layout(VECTORS))
    table = gradients.carried(tmp_path / "a.bvec", Grid(SHAPE, source), Grid(SHAPE, target))
    turned = layout(np.loadtxt(io.BytesIO(table)))
    np.testing.assert_allclose(in_world(turned, target), in_world(VECTORS, source), atol=1e-5)


@pytest.mark.parametrize("text", ["", "x y z", "1 0\n0 1\n", "1 0 0\n1\n"])
def test_a_table_that_cannot_be_turned_is_named(text, tmp_path):
    (tmp_path / "a.bvec").write_text(text)
    with pytest.raises(InputError, match="a.bvec: .*turned"):
        gradients.carried(tmp_path / "a.bvec", Grid(SHAPE, STRAIGHT), Grid(SHAPE, OBLIQUE))


def test_a_scans_own_table_outranks_an_inherited_one(tmp_path):
    (folder := tmp_path / "sub-1/dwi").mkdir(parents=True)
    for name in (
        "dataset_description.json",
        "dwi.bval",
        "dwi.bvec",
        "acq-b_dwi.bval",
        folder / "sub-1_dwi.bvec",
    ):
        (tmp_path / name).touch()
    found = gradients.beside(folder / "sub-1_dwi.nii")
    assert found == {".bval": tmp_path / "dwi.bval", ".bvec": folder / "sub-1_dwi.bvec"}

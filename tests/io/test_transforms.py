import numpy as np
import pytest
import SimpleITK as sitk
from fsl.data.image import Image
from fsl.transform import flirt
from helpers import FLIPPED, OBLIQUE, rigid, save
from nibabel.affines import apply_affine

from mrsr.image.grid import Grid
from mrsr.io import transforms
from mrsr.utils.errors import InputError

FIXED, MOVING = Grid((9, 10, 11), FLIPPED), Grid((12, 13, 6), OBLIQUE @ np.diag([1, 1, 4, 1]))
MATRIX, POINT, LPS = rigid((5, -7, 9), (3, 4, -6)), np.array([7.0, -3, 11]), np.array([-1, -1, 1])


@pytest.mark.parametrize(
    ("name", "layout"), [("a.tfm", None), ("a.txt", None), ("a.h5", None), ("a.mat", "itk")]
)
def test_itk_puts_a_point_where_we_do(name, layout, tmp_path):
    transforms.write(MATRIX, FIXED, MOVING, tmp_path / name, layout, False)
    theirs = sitk.ReadTransform(str(tmp_path / name)).TransformPoint((LPS * POINT).tolist())
    np.testing.assert_allclose(LPS * theirs, apply_affine(MATRIX, POINT))
    np.testing.assert_allclose(transforms.read(tmp_path / name).between(FIXED, MOVING), MATRIX, atol=1e-9)


def test_an_itk_transform_about_a_centre_is_read(tmp_path):
    theirs = sitk.Euler3DTransform((10, -20, 5), 0.1, -0.2, 0.3, (1, 2, 3))
    sitk.WriteTransform(theirs, str(tmp_path / "a.mat"))
    ours = apply_affine(transforms.read(tmp_path / "a.mat").between(FIXED, MOVING), POINT)
    np.testing.assert_allclose(ours, LPS * theirs.TransformPoint((LPS * POINT).tolist()))


def test_fslpy_puts_a_point_where_we_do(tmp_path):
    fixed, moving = (
        Image(str(save(tmp_path / f"{n}.nii", np.zeros(g.shape, "f4"), g.affine)))
        for n, g in enumerate((FIXED, MOVING))
    )
    transforms.write(MATRIX, FIXED, MOVING, tmp_path / "a.mat", None, False)
    theirs = flirt.fromFlirt(flirt.readFlirt(tmp_path / "a.mat"), moving, fixed, "world", "world")
    np.testing.assert_allclose(apply_affine(theirs, apply_affine(MATRIX, POINT)), POINT, atol=1e-4)
    np.testing.assert_allclose(transforms.read(tmp_path / "a.mat").between(FIXED, MOVING), MATRIX, atol=1e-4)


@pytest.mark.parametrize(
    "text", ["", "1 2 3", "0 0 0 0\n" * 4, "#Insight Transform File V1.0\nnonsense", "\xff\0"]
)
def test_anything_else_is_refused_by_name(text, tmp_path):
    (tmp_path / "a.mat").write_text(text)
    with pytest.raises(InputError, match="a.mat"):
        transforms.read(tmp_path / "a.mat")


def test_another_transform_is_replaced_only_by_force(tmp_path):
    for matrix, force in ((MATRIX, False), (MATRIX, False), (np.eye(4), True)):
        transforms.write(matrix, FIXED, MOVING, tmp_path / "a.tfm", None, force)
    with pytest.raises(InputError, match="--force"):
        transforms.write(MATRIX, FIXED, MOVING, tmp_path / "a.tfm", None, False)

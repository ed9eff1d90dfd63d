import numpy as np
import pytest
from helpers import COLIN, image_of, other_contrast, phantom, rician, rigid
from scipy.spatial.transform import Rotation

from mrsr import api
from mrsr.io import images

WHOLE = images.read(COLIN)
T1 = api.Downsample(factor=2, acquisition="kspace")(image_of(WHOLE.data, WHOLE.grid.affine))
T2 = api.Downsample(voxel=(2, 2, 6), slice_thickness=5)(
    image_of(other_contrast(WHOLE.data), WHOLE.grid.affine)
)


@pytest.mark.parametrize(
    ("degrees", "millimetres"),
    [((15, 0, 0), (0, 20, 0)), ((-8, 9, -9), (12, -11, 11)), ((2, 1, 3), (150, 0, 90))],
)
def test_a_large_movement_between_contrasts_is_recovered(degrees, millimetres):
    truth = rigid(degrees, millimetres)
    error = np.linalg.solve(truth, api.Register(T1)(image_of(rician(T2.get_fdata(), 4), truth @ T2.affine)))
    assert np.linalg.norm(error[:3, 3]) < 0.3
    assert np.degrees(Rotation.from_matrix(error[:3, :3]).magnitude()) < 0.3


def test_a_series_is_aligned_by_its_first_volume_that_is_not_dim():
    series = np.stack([rician(T2.get_fdata() * gain, 4) for gain in (0, 1)], -1)
    np.testing.assert_allclose(api.Register(T1)(image_of(series, T2.affine)), np.eye(4), atol=0.3)


def test_a_scan_of_something_else_and_a_mask_are_refused():
    with pytest.raises(api.InputError, match="alignment failed"):
        api.Register(T1)(image_of(rician(phantom((80, 90, 28)), 10), T2.affine))
    with pytest.raises(api.InputError, match="too little overlaps"):
        api.Register(T1.slicer[40:52, 50:62, 40:52])(T2)
    with pytest.raises(api.InputError, match="mask"):
        api.Register(image_of(T1.get_fdata() > 100, T1.affine))(T2)
    with pytest.raises(api.InputError, match="--transform"):
        api.Register(T1)(image_of(T2.get_fdata() > 100, T2.affine))


def test_thick_slices_in_two_planes_and_contrasts_are_aligned_unless_the_anatomy_differs():
    def stack(data, voxel, motion):
        thick = api.Downsample(voxel=voxel, slice_thickness=5)(image_of(data[30:150, 40:170, 50:150]))
        return image_of(rician(thick.get_fdata(), 9), motion @ thick.affine)

    truth, register = rigid((4, -3, 5), (3, 4, -5)), api.Register(stack(WHOLE.data, (1, 1, 6), np.eye(4)))
    error = np.linalg.solve(truth, register(stack(other_contrast(WHOLE.data), (6, 1, 1), truth)))
    assert np.linalg.norm((error - np.eye(4)) @ (60, 65, 50, 1)) < 0.5
    assert np.degrees(Rotation.from_matrix(error[:3, :3]).magnitude()) < 0.5
    with pytest.raises(api.InputError, match="alignment failed"):
        register(stack(WHOLE.data[::-1], (6, 1, 1), truth))


def test_a_small_field_of_view_is_aligned_by_its_anatomy_and_not_by_its_shading():
    t1, gains = WHOLE.data[50:130, 70:150, 70:140], 5 ** (np.arange(80) / 80)[:, None, None]
    thick = (other_contrast(t1) * gains).reshape(80, 80, 14, 5).mean(3)
    truth, slices = rigid((2, -2, 1), (3, 2, -2)), rigid((0, 0, 0), (0, 0, 2)) @ np.diag([1, 1, 5, 1])
    found = api.Register(image_of(t1 * gains))(image_of(rician(thick, 6), truth @ slices))
    assert np.linalg.norm((found - truth) @ (40, 40, 35, 1)) < 0.5

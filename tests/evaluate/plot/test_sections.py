import numpy as np
import pytest
from helpers import AFFINES, FLIPPED, world

from mrsr.evaluate.plot import sections
from mrsr.evaluate.plot.sections import Section
from mrsr.image.grid import Grid
from mrsr.image.intensity import Scale
from mrsr.image.volume import Volume
from mrsr.utils.errors import InputError

DIRECTIONS = {"R": (0, 1), "L": (0, -1), "A": (1, 1), "P": (1, -1), "S": (2, 1)}


@pytest.mark.parametrize("affine", AFFINES.values(), ids=AFFINES)
@pytest.mark.parametrize("plane", sections.PLANES)
@pytest.mark.parametrize("mirrored", [False, True])
def test_each_letter_names_the_side_that_it_stands_on(affine, plane, mirrored):
    grid = Grid((6, 7, 8), affine)
    ramps = [Volume(np.float32(ramp), grid) for ramp in np.moveaxis(world(grid.shape, affine), -1, 0)]
    section = Section.through(sections.upright(ramps[0]).grid, np.full(3, 3), plane, mirrored=mirrored)
    for letter, edge in zip(section.sides, [(3, 0), (3, -1), (-1, 3)], strict=True):
        axis, sign = DIRECTIONS[letter]
        picture = section.cut(ramps[axis])
        assert sign * (picture[edge] - picture[3, 3]) > 1


def test_a_zoom_is_square_around_its_point_and_stays_within_the_scan():
    grid = Grid((60, 40, 30), np.diag([1, 1, 2, 1]))
    inner, corner = (Section.through(grid, np.array(at), "coronal", 3) for at in ([30, 7, 15], [59, 7, 0]))
    assert inner.extent.tolist() == corner.extent.tolist() == [20, 20]
    assert (inner.sheet.affine[:3, 3].tolist(), corner.sheet.affine[:3, 3].tolist()) == (
        [20, 7, 20],
        [40, 7, 0],
    )


def test_a_mask_is_cut_in_the_middle_of_its_largest_region():
    mask = np.zeros((20, 22, 24), np.float32)
    mask[1:4, 1:4, 1:4] = mask[10:15, 12:17, 16:21] = 1
    grid = Grid(mask.shape, FLIPPED)
    assert sections.deepest(Volume(mask, grid)) == world(mask.shape, FLIPPED)[12, 14, 18].tolist()
    with pytest.raises(InputError, match="empty"):
        sections.deepest(Volume(0 * mask, grid))


def test_the_window_holds_a_small_bright_lesion_and_passes_over_a_spike():
    scan = np.zeros((40, 40, 40), np.float32)
    scan[5:35, 5:35, 5:35] = 100
    scan[10:13, 10:13, 20], scan[11, 11, 20], scan[25, 25, 20] = 160, 180, 5000
    assert sections.grey_window([scan[..., 20]], Scale.from_data(scan)) == pytest.approx((0, 180))
    assert sections.grey_window([scan[..., 0]], Scale.from_data(scan)) == (0, 100)


def test_an_outline_runs_along_the_edges_of_the_pixels():
    inside = np.zeros((4, 5), bool)
    inside[1, 3] = True
    edges = [[[3, 1], [3, 2]], [[3, 1], [4, 1]], [[3, 2], [4, 2]], [[4, 1], [4, 2]]]
    assert sorted(sections.outline(inside).tolist()) == edges


def test_a_scan_keeps_its_detail_beside_one_that_is_coarse_in_that_plane():
    stripes = np.float32(np.indices((24, 24, 6))[1] % 2)
    axial = Volume(stripes, Grid((24,) * 3, np.eye(4)).scaled((1, 1, 4)))
    coronal = Grid((24,) * 3, np.eye(4)).scaled((1, 4, 1))
    section = Section.through(coronal, np.array([12, 3, 13]), "axial").resolving([axial.grid, coronal])
    np.testing.assert_array_equal(section.cut(axial), stripes[..., 0].T)


def test_the_window_holds_a_negative_cluster(rng):
    z = rng.standard_normal((60, 60), np.float32)
    z[5:11, 5:11], z[40:46, 40:46] = -8, 8
    black, white = sections.grey_window([z], Scale.from_data(z))
    assert black < -7 and white > 7

import numpy as np
from helpers import other_contrast
from stacks import cut, rigid, truth

from mrsr.image.grid import Grid
from mrsr.image.volume import Volume
from mrsr.registration.guides import AlignedGuide


def test_a_moved_guide_is_read_in_the_scans_place_and_seen_only_where_it_lies():
    grid = Grid((72, 72, 72), rigid(shift=(-36, -36, -36)))
    sharp, thick = other_contrast(150 * truth(grid)), cut(2, shape=grid.shape)
    guide = Volume(sharp[:56], Grid((56, 72, 72), rigid((2, -1, 3), (2, 1, -2)) @ grid.affine))
    scan = Volume(thick.get_fdata(dtype=np.float32), Grid(thick.shape, thick.affine))
    image, seen = AlignedGuide(guide, scan).on(grid)
    assert seen[3:53, 3:-3, 3:-3].all()
    assert not seen[57:].any()
    assert np.corrcoef(image[seen], sharp[seen])[0, 1] > 0.98

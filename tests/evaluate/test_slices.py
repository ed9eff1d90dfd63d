import numpy as np
from helpers import FLIPPED, phantom
from matplotlib.figure import Figure

from mrsr.evaluate import slices
from mrsr.image.grid import Grid
from mrsr.image.volume import Volume
from mrsr.tasks import downsample


def test_slices_share_scales_and_keep_the_true_aspect():
    truth = Volume(phantom(), Grid((30, 34, 38), FLIPPED @ np.diag([1, 1, 2, 1])))
    low, figure = downsample.scan(truth, truth.grid.scaled((1, 2, 1))), Figure()
    slices.draw(figure, [("truth", truth), ("low", low)], ["axial"], differences=True, uncertainty=truth)
    first, second, spread, difference = (image for axes in figure.axes for image in axes.images)
    assert first.get_clim() == second.get_clim() and spread.get_clim() == difference.get_clim()
    assert list(first.get_extent()) == [0, 76, 0, 30]
    np.testing.assert_allclose(difference.get_array(), np.abs(first.get_array() - second.get_array()))

import numpy as np
import pytest
from helpers import image_of, voxels

from mrsr import api


def test_a_thin_rim_between_two_labels_keeps_its_volume():
    radius = np.linalg.norm((np.indices((50, 50, 10)).T - (24.3, 25.1, 4.4)) * (1, 1, 5), axis=-1).T
    tumour = np.select([radius < 11, radius < 12.5, radius < 20], [1, 4, 2])
    result = voxels(api.Infer("spline", kind="labels")(image_of(tumour, np.diag([1, 1, 5, 1]))))
    for label in (1, 2, 4):
        assert np.count_nonzero(result == label) == pytest.approx(
            5 * np.count_nonzero(tumour == label), rel=0.015
        )

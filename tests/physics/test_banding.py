import numpy as np

from mrsr.physics import banding


def test_alternation_is_divided_out_and_a_scan_without_any_is_left_alone(brain):
    scan = brain.data[20:, ::3] / 150
    banded = scan * np.float32(1 + 0.06 * (-1) ** np.arange(scan.shape[1]))[:, None]
    assert np.std(banding.removed(banded, 1) - scan) < 0.25 * np.std(banded - scan)
    assert banding.removed(scan, 1) is scan

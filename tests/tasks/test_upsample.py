import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from helpers import MRSR, OBLIQUE, STRAIGHT, phantom, save

from mrsr.image import separable
from mrsr.image.grid import Grid
from mrsr.image.volume import Volume
from mrsr.tasks.upsample import Upsampler
from mrsr.utils.resources import LIBRARIES

# A child's peak starts from its parent's, so a small process stands between.
PEAK = "import os, subprocess, sys; print(os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2].ru_maxrss)"


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has other units elsewhere")
@pytest.mark.parametrize(
    ("command", "factor", "volumes"),
    [("infer", 4, 1.6), ("uncertainty", 4, 2.9), ("denoise", 1, 3.6)],
)
def test_memory_grows_by_little_more_than_the_input_and_output(command, factor, volumes, tmp_path):
    """The scans are nearly all air, so that the tile is small and the test quick."""

    def peak(side):
        data = np.zeros((side // factor,) * 3, np.uint8)
        data[:16, :16, :16] = phantom((16, 16, 16)) / 4
        scan = save(tmp_path / "in.nii", data, np.diag([factor] * 3 + [1]))
        line = [sys.executable, "-c", PEAK, *MRSR, command, scan, "/dev/null"]
        done = subprocess.run(line, capture_output=True, check=True)
        assert all(b": assumed " in line for line in done.stderr.splitlines())
        return 1024 * int(done.stdout)

    assert 0.9 < (peak(304) - peak(208)) / (4 * (304**3 - 208**3)) < volumes


@pytest.mark.parametrize("model", ["spline", "wiener"])
@pytest.mark.parametrize(("affine", "shape"), [(STRAIGHT, 128), (OBLIQUE, 96), (STRAIGHT, (128, 128, 1))])
def test_what_is_reserved_covers_what_is_held(model, affine, shape, monkeypatch):
    monkeypatch.setattr(separable, "SLAB", 2**16)
    scan = Volume(phantom((64, 64, 64)), Grid((64, 64, 64), np.diag([2, 2, 2, 1])))
    upsample, target = Upsampler(model), Grid(tuple(np.broadcast_to(shape, 3)), affine)
    upsample(scan, target)
    tracemalloc.start()
    upsample(scan, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < upsample.budget.held - LIBRARIES


def test_a_series_that_opens_with_a_volume_of_background_is_measured_on_the_next():
    scan = np.where(phantom((24, 26, 8)) > 0, phantom((24, 26, 8)), np.float32(-1000))
    grid, upsample = Grid(scan.shape, np.diag([1.0, 1, 4, 1])), Upsampler()
    alone, series = (
        upsample(Volume(data, grid)).provenance.quality
        for data in (scan, np.stack([np.full_like(scan, -1000), scan], -1))
    )
    assert series.error_percent == pytest.approx(alone.error_percent, rel=0.1)

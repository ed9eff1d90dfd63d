"""Peak memory, on scans that are nearly all air so that the tile is small and the test quick."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import MRSR, phantom, save

# A child's peak starts from its parent's, so a small process stands between.
PEAK = "import os, subprocess, sys; print(os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2].ru_maxrss)"


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has other units elsewhere")
@pytest.mark.parametrize(
    ("command", "factor", "volumes"),
    [("infer", 4, 1.6), ("uncertainty", 4, 2.9), ("denoise", 1, 3.6)],
)
def test_memory_grows_by_little_more_than_the_input_and_output(command, factor, volumes, tmp_path):
    def peak(side):
        data = np.zeros((side // factor,) * 3, np.uint8)
        data[:16, :16, :16] = phantom((16, 16, 16)) / 4
        scan = save(tmp_path / "in.nii", data, np.diag([factor] * 3 + [1]))
        line = [sys.executable, "-c", PEAK, *MRSR, command, scan, "/dev/null"]
        done = subprocess.run(line, capture_output=True, check=True)
        assert not done.stderr
        return 1024 * int(done.stdout)

    assert 0.9 < (peak(384) - peak(256)) / (4 * (384**3 - 256**3)) < volumes

from dataclasses import replace

import numpy as np
from helpers import OBLIQUE, put_scan

from mrsr.io import digests, images


def test_voxels_and_what_describes_them_are_told_apart(tmp_path):
    def changed(name, **how):
        found = digests.of_scan(images.read(path := put_scan(tmp_path / name, **how)), path)
        return [key for key in first if found[key] != first[key]]

    scan = images.read(put_scan(tmp_path / "a.nii"))
    first = digests.of_scan(replace(scan, data=np.ascontiguousarray(scan.data)), None)
    assert changed("b.nii.gz") == [] and changed("c.nii", seed=1) == ["source"]
    assert changed("d.nii", affine=OBLIQUE) == changed("e.nii", json="{}") == ["metadata"]

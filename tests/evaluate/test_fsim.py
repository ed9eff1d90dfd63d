import numpy as np
import pytest
from helpers import COLIN, load, mrsr, rician, rows, save
from scipy import ndimage

from mrsr.evaluate.fsim import fsim


@pytest.mark.parametrize(("damage", "expected"), [("blur", 0.881053), ("noise", 0.835635)])
def test_fsim_equals_piqs(damage, expected, tmp_path):
    """The figures are those of `piq.fsim` 0.8.0, with chromatic=False and data_range=255."""
    truth = load(COLIN)[:, :, 80]
    estimate = ndimage.gaussian_filter(truth, 1.5) if damage == "blur" else rician(truth, 12).clip(0, 255)
    assert fsim(estimate, truth, np.ones(truth.shape, bool)) == pytest.approx(expected, abs=1e-5)

    # The command scales to the reference's range, finds the axial plane, and leaves out blank slices.
    grey, sideways = 255 / truth.max(), np.eye(4)[:, [2, 0, 1, 3]]
    stacks = [
        save(tmp_path / f"{n}.nii", np.stack([x, 0 * x, x]) * 7, sideways)
        for n, x in enumerate((truth, estimate))
    ]
    (row,) = rows(mrsr("metrics", "--metrics", "fsim", "--reference", *stacks))
    assert float(row["fsim"]) == pytest.approx(fsim(estimate * grey, truth * grey, truth >= 0), abs=1e-5)

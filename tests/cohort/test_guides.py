import numpy as np
import pytest
from helpers import save
from nibabel.affines import from_matvec

from mrsr.cohort import guides
from mrsr.utils.errors import InputError


def test_the_finest_magnitude_of_the_same_session_guides(tmp_path):
    (anat := tmp_path / "sub-1/anat").mkdir(parents=True)
    sizes = {
        "1_acq-fast_T1w": 2,
        "1_run-2_T1w": 1,
        "1_part-phase_T1w": 0.5,
        "1_ses-b_T1w": 0.5,
        "1_FLAIR": 0.5,
        "1_acq-scout_T1w": 0.9,
        "10_T1w": 0.5,
        "1_acq-tse_T1w": (0.4, 0.4, 4),
    }
    for name, size in sizes.items():
        save(anat / f"sub-{name}.nii", np.ones((2, 2, 2), np.float32), np.diag([*np.ones(3) * size, 1]))
    assert guides.find(str(anat / "sub-1_FLAIR.nii"), "T1w").name == "sub-1_run-2_T1w.nii"
    with pytest.raises(InputError, match="not BIDS"):
        guides.find(str(anat / "flair.nii"), "T1w")


def test_a_guide_covers_the_scan_and_has_no_contrast_agent_if_one_as_sharp_has_none(tmp_path):
    for name, size, shift in (
        ("FLAIR", 1, 0),
        ("acq-spine_T1w", 0.8, 7),
        ("ce-post_T1w", 0.9, 0),
        ("ce-pre_T1w", 1, 0),
    ):
        affine = from_matvec(np.eye(3) * size, (0, 0, shift))
        save(tmp_path / f"sub-1_{name}.nii", np.ones((9, 9, 9), np.float32), affine)
    assert guides.find(str(tmp_path / "sub-1_FLAIR.nii"), "T1w").name == "sub-1_ce-pre_T1w.nii"

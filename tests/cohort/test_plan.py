from pathlib import Path

import pytest

from mrsr.cohort import plan
from mrsr.utils.errors import InputError

NAMES = "t2.nii t2.PAR pd.hdr pd.img wmparc.mgz gre_pha.nii gre_fieldmaphz.nii zstat1.nii"


@pytest.mark.parametrize(
    ("inputs", "patterns", "outputs"),
    [
        ("in", "", "pd.nii.gz t2.nii zstat1.nii"),
        ("in", "wm* *.img", "pd.nii.gz wmparc.nii.gz"),
        ("in/pd.hdr in/pd.img in/gre_pha.nii", "", "pd.nii.gz gre_pha.nii"),
    ],
)
def test_each_scan_gets_one_job_and_masks_only_when_chosen(inputs, patterns, outputs, run):
    Path("in").mkdir()
    for name in NAMES.split():
        Path("in", name).touch()
    jobs = plan.plan(inputs.split(), [plan.Destination(Path(), {})], patterns.split(), [], False)
    assert [job.targets[0] for job in jobs] == outputs.split()


def test_a_folder_of_dicom_is_told_of_dcm2niix(tmp_path):
    (tmp_path / "IM0001.dcm").touch()
    with pytest.raises(InputError, match="dcm2niix"):
        plan.plan([str(tmp_path)], [plan.Destination(Path("out"), {})], [], [], False)

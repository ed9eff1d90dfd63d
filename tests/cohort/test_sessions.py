from pathlib import Path

import pytest

from mrsr.cohort.plan import Job
from mrsr.cohort.sessions import gathered
from mrsr.utils.errors import InputError


def jobs(*stems):
    return [Job(f"in/{stem}.nii", (f"out/{stem}.nii",), (Path("out"),)) for stem in stems]


def test_stacks_are_gathered_by_session_and_contrast():
    found = gathered(
        jobs(
            *(f"sub-1_ses-a_acq-{plane}_T2w" for plane in ("sag", "ax", "cor")),
            *(f"sub-1_ses-b_run-{run}_T2w" for run in (1, 2)),
            *(f"sub-1_ses-b_run-{run}_part-phase_T2w" for run in (1, 2)),
            "sub-1_ses-a_acq-tilted_part-mag_T2w",
            "sub-1_ses-a_acq-ax_T1w",
            "sub-1_ses-a_acq-ax_ce-gd_T2w",
        )
    )
    assert [(job.source, len(job.partners), Path(job.targets[0]).name) for job in found] == [
        ("in/sub-1_ses-a_acq-ax_T2w.nii", 3, "sub-1_ses-a_T2w.nii"),
        ("in/sub-1_ses-b_run-1_T2w.nii", 1, "sub-1_ses-b_T2w.nii"),
    ]


def test_the_lowest_run_leads_however_many_there_are():
    (job,) = gathered(jobs(*(f"sub-1_run-{run}_T2w" for run in (10, 2, 1))))
    assert [job.source, *job.partners] == [f"in/sub-1_run-{run}_T2w.nii" for run in (1, 2, 10)]


@pytest.mark.parametrize(("stems", "reason"), [(("ax", "cor"), "BIDS names"), (("sub-1_T2w",), "two stacks")])
def test_scans_that_make_no_session_are_refused(stems, reason):
    with pytest.raises(InputError, match=reason):
        gathered(jobs(*stems))

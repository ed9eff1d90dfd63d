import json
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


@pytest.fixture
def sets(tmp_path, monkeypatch):
    """Each output's name and its number of stacks, given each scan's entities and sidecar."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()

    def found(sidecars):
        for name, fields in sidecars.items():
            Path(f"in/sub-1_{name}_T1w.json").write_text(json.dumps(fields))
        fused = gathered(jobs(*(f"sub-1_{name}_T1w" for name in sidecars)))
        return {Path(job.targets[0]).stem: 1 + len(job.partners) for job in fused}

    return found


@pytest.mark.parametrize(
    "other",
    [
        {"ContrastBolusIngredient": "GADOLINIUM"},
        {"SeriesDescription": "AX T1 +C"},
        {"SeriesDescription": "t1_tse_fs_tra"},
        {"ScanOptions": "SP\\FS"},
        {"BodyPart": "CSPINE"},
        {"MRAcquisitionType": "3D"},
        {"EchoTime": 0.09},
    ],
    ids=str,
)
def test_stacks_that_their_sidecars_tell_apart_are_fused_apart(other, sets):
    plain = {
        "SeriesDescription": "T1 FSE pre contrast",
        "BodyPart": "HEAD",
        "MRAcquisitionType": "2D",
        "EchoTime": 0.01,
    }
    runs = {1: plain, 2: plain | {"SeriesDescription": "T1"} | other}
    found = sets({f"acq-{plane}_run-{n}": fields for plane in ("ax", "cor") for n, fields in runs.items()})
    assert found == {"sub-1_acq-ax_run-1_T1w": 2, "sub-1_acq-ax_run-2_T1w": 2}


def test_an_exams_planes_go_together_without_its_localiser_or_enhanced_scan(sets):
    planes = {
        "acq-sag": {"EchoTime": 0.0077, "BodyPart": "BRAIN", "SeriesDescription": "Sag T1 FSE posterior"},
        "acq-tra": {"EchoTime": 0.017, "BodyPart": "HEAD"},
    }
    assert sets(planes | {"acq-loc": {}, "acq-traGd": {}}) == {"sub-1_T1w": 2}

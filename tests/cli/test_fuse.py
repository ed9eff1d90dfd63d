import json

import numpy as np
import pytest
from helpers import image_of, load, mrsr, refusal, rows, voxels
from stacks import GRID, cut, error, rigid

from mrsr import api


@pytest.fixture
def session(tmp_path):
    folder = tmp_path / "study/sub-1/anat"
    folder.mkdir(parents=True)
    paths = [folder / f"sub-1_acq-{plane}_T2w.nii.gz" for plane in ("ax", "cor")]
    for path, image in zip(paths, (cut(2), cut(1, moved=rigid(shift=(0, 2, 0)))), strict=True):
        image.to_filename(path)
        fields = {"MRAcquisitionType": "2D", "SliceThickness": 4}
        path.with_name(path.name.replace(".nii.gz", ".json")).write_text(json.dumps(fields))
    return paths


def test_it_writes_the_image_its_uncertainty_and_a_report(session, out, tmp_path):
    grid, deviation = tmp_path / "grid.nii", tmp_path / "sd.nii.gz"
    image_of(np.ones(GRID.shape), GRID.affine).to_filename(grid)
    report = rows(
        mrsr(
            "fuse", *session, out, "--like", grid, "--mask", grid, "--uncertainty", deviation, "--report", "-"
        )
    )
    assert error(load(out)) < 0.03
    assert 0.005 < load(deviation).mean() < 0.05
    assert [row["stack"] for row in report] == list(map(str, session))
    assert float(report[1]["shift_mm"]) == pytest.approx(2, abs=0.25)


def test_a_forgotten_output_replaces_no_stack(session):
    before = session[1].read_bytes()
    assert "did not make" in refusal("fuse", *session)
    assert b"also an input" in mrsr("fuse", *session, session[1], status=2).stderr
    assert session[1].read_bytes() == before


def test_an_option_whose_name_was_forgotten_replaces_no_stack(session, out, tmp_path):
    made = tmp_path / "coarse.nii.gz"
    api.Downsample(factor=(1, 1, 2))(cut(0)).to_filename(made)
    before = made.read_bytes()
    assert b"a scan's name" in mrsr("fuse", "--report", made, *session, out, status=2).stderr
    assert "may be a stack" in refusal("fuse", "--uncertainty", made, *session, out)
    assert made.read_bytes() == before


def test_a_data_set_is_fused_a_session_at_a_time_and_again_only_if_a_stack_changed(session, tmp_path):
    command = "fuse", "--out-dir", tmp_path / "out", "--skip-existing", "--report", "-", tmp_path / "study"
    first, fused = rows(mrsr(*command)), tmp_path / "out/sub-1/anat/sub-1_res-hi_desc-fused_T2w.nii.gz"
    made = fused.stat().st_mtime_ns
    assert rows(mrsr(*command)) == first and fused.stat().st_mtime_ns == made

    image_of(voxels(cut(1)), rigid(shift=(300, 0, 0)) @ cut(1).affine).to_filename(session[1])
    assert f"{session[1]}: it shares too little" in refusal(*command)
    assert fused.stat().st_mtime_ns == made


def test_a_stack_with_a_contrast_agent_is_not_blended_with_one_without(session, out):
    session[1].with_name("sub-1_acq-cor_T2w.json").write_text(
        '{"ContrastBolusAgent": "Dotarem", "EchoTime": 0.01}'
    )
    session[0].with_name("sub-1_acq-ax_T2w.json").write_text('{"SeriesDescription": "AX T1 PRE"}')
    assert f"{session[1]}: by its name or sidecar it has a contrast agent" in refusal("fuse", *session, out)

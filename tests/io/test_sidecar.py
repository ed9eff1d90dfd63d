import json

import nibabel as nib
import numpy as np
import pytest
from helpers import phantom, save
from hypothesis import given
from hypothesis import strategies as st

from mrsr import api
from mrsr.io import files, sidecar
from mrsr.utils.errors import InputError

COARSE = np.diag([2, 2, 2, 1])


def put(path, seed=0, affine=COARSE):
    path.parent.mkdir(parents=True, exist_ok=True)
    return save(path, phantom((8, 9, 10), seed), affine)


JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=2)
)


@given(
    JSON
    | st.dictionaries(st.sampled_from(["SliceThickness", "SpacingBetweenSlices", "MRAcquisitionType"]), JSON)
)
def test_any_sidecar_is_read_or_refused(tmp_path_factory, fields):
    scan = put(tmp_path_factory.getbasetemp() / "fuzzed.nii", affine=np.diag([1, 1, 4, 1]))
    files.sibling(scan, ".json").write_text(json.dumps(fields))
    try:
        assert isinstance(sidecar.beside(scan), sidecar.Sidecar)
        assert np.isfinite(api.Infer("wiener")(nib.load(scan)).get_fdata()).all()
    except InputError as error:
        assert "\n" not in str(error)


def test_a_broken_sidecar_is_named(tmp_path):
    (tmp_path / "a.json").write_text("{")
    with pytest.raises(InputError, match="a.json: not a valid sidecar"):
        sidecar.beside(tmp_path / "a.nii")


def test_a_scans_own_fields_outrank_inherited_ones_and_zero_is_unknown(tmp_path):
    scan = put(tmp_path / "sub-1/anat/sub-1_T2w.nii")
    (tmp_path / "dataset_description.json").write_text("{}")
    (tmp_path / "T2w.json").write_text('{"MRAcquisitionType": "2D", "SpacingBetweenSlices": 9}')
    (tmp_path / "acq-other_T2w.json").write_text('{"MRAcquisitionType": "3D"}')
    scan.with_suffix(".json").write_text('{"SliceThickness": 0, "SpacingBetweenSlices": -5}')
    assert sidecar.beside(scan) == sidecar.Sidecar("2D", None, 5)

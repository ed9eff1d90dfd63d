import json
from dataclasses import replace

import pytest

from mrsr.image.acquisition import SMOOTH, Origin, Profile
from mrsr.image.kind import Kind
from mrsr.image.provenance import Provenance, RecordedAcquisition

ACQUISITION = RecordedAcquisition((SMOOTH, None, Profile("box", 0.8)), 2.5)
MADE = Provenance(
    "infer", "lean", acquisition=ACQUISITION, assumed_from=Origin.SIDECAR, bands=(1, 1, 0.5), kind=Kind.SIGNED
)


def test_a_record_reads_back():
    assert Provenance.from_record(json.loads(json.dumps(MADE.to_record()))) == MADE


@pytest.mark.parametrize("value", [None, 3, {"kinds": ["sinc"] * 3, "thickness": [1] * 3, "noise": 0}])
def test_an_unreadable_acquisition_is_left_out(value):
    assert Provenance.from_record(MADE.to_record() | {"acquisition": value}) == replace(
        MADE, acquisition=None
    )


def test_a_restored_scans_acquisition_is_its_inputs_and_not_its_own():
    assert not any(MADE.own_acquisition.profiles)
    assert replace(MADE, command="downsample").own_acquisition == ACQUISITION

import pytest
from helpers import OBLIQUE, STRAIGHT

from mrsr.image.grid import Grid
from mrsr.image.orientation import Orientation
from mrsr.io import sidecar_fields

GRID = Grid((6, 8, 4), STRAIGHT)
PHASE = {"PhaseEncodingDirection": "j-"}
SPACING = {"EffectiveEchoSpacing": 0.001}
SLICES = {"SliceThickness": 0.8, "SliceTiming": [0, 0.2, 0.1, 0.3], "SliceEncodingDirection": "k"}
TURNED = {"PhaseEncodingDirection": "k", "SliceEncodingDirection": "i", "SliceTiming": [0.3, 0.1, 0.2, 0]}
CASES = {
    "same": (GRID, PHASE | SPACING | SLICES),
    "finer in plane": (GRID.scaled((0.5, 0.5, 1)), PHASE | SLICES),
    "thinner slices": (GRID.scaled((1, 1, 0.5)), PHASE | SPACING),
    "cropped": (
        GRID.lattice((6, 8, 2), 1, (0, 0, 1)),
        PHASE | SPACING | SLICES | {"SliceTiming": [0.2, 0.1]},
    ),
    "between slices": (GRID.lattice((6, 8, 3), 1, (0, 0, 0.5)), PHASE | SPACING),
    "reordered": (Orientation((2, 0, 1), (True, False, True)).grid(GRID), SPACING | SLICES | TURNED),
    "oblique": (Grid(GRID.shape, OBLIQUE), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_only_what_still_holds_is_carried(case):
    found = PHASE | SPACING | SLICES | {"MTState": True, "InstitutionName": "private"}
    assert sidecar_fields.carried(found, GRID, CASES[case][0]) == CASES[case][1] | {"MTState": True}


@pytest.mark.parametrize(
    ("phase", "target", "expected"),
    [
        (PHASE, GRID, 0.04),
        (PHASE, GRID.scaled((1, 0.5, 1)), 0.08),
        (PHASE, GRID.scaled((0.5, 2, 0.5)), 0.02),
        (PHASE, GRID.lattice((6, 4, 4), 1, (0, 2, 0)), 0.04),
        (PHASE, Grid(GRID.shape, OBLIQUE).scaled(0.5), 0.08),
        ({}, GRID.scaled((0.5, 0.5, 1)), 0.08),
        ({}, GRID.scaled((0.5, 1, 1)), None),
    ],
)
def test_the_readout_time_keeps_the_shift_in_millimetres(phase, target, expected):
    fields = sidecar_fields.carried(phase | {"TotalReadoutTime": 0.04}, GRID, target)
    assert fields.get("TotalReadoutTime") == expected

import json

import pytest
from helpers import STRAIGHT, phantom

from mrsr.image.grid import Grid
from mrsr.image.kind import Kind
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume
from mrsr.io import images


def test_kinds_keep_the_spelling_that_records_and_options_use():
    assert json.dumps(list(Kind)) == '["magnitude", "map", "signed", "labels", "phase"]'


@pytest.mark.parametrize("kind", [Kind.SIGNED, Kind.LABELS, Kind.PHASE])
def test_a_kind_survives_in_a_files_record(kind, out):
    made = Provenance("downsample", kind=kind)
    images.write(Volume(phantom((4, 5, 6)), Grid((4, 5, 6), STRAIGHT), provenance=made), out)
    assert images.read(out).provenance.kind is kind

from helpers import OBLIQUE
from hypothesis import given
from hypothesis import strategies as st

from mrsr.image.acquisition import KINDS, Origin, Profile
from mrsr.image.grid import Grid
from mrsr.image.provenance import Provenance, RecordedAcquisition
from mrsr.io import descrip


@given(
    st.sampled_from(KINDS), st.floats(0.1, 4), st.floats(0, 1e30), st.sampled_from(["the scan", "the header"])
)
def test_the_brief_record_keeps_the_acquisition(kind, width, noise, origin):
    grid, profile = Grid((4, 5, 6), OBLIQUE), Profile(kind, width)
    acquisition = RecordedAcquisition((profile, None, profile), noise)
    made = Provenance("denoise", "checkpoint", "f" * 64, acquisition=acquisition, known_from=Origin(origin))
    text = descrip.encode(made, grid)
    read = descrip.decode(text, grid)
    assert len(text) < 80 and (read.command, read.known_from) == ("denoise", origin)
    assert read.acquisition.to_record() == acquisition.to_record()
    assert descrip.decode(text, grid.scaled(2)) is None


@given(st.integers(0, 5), st.sampled_from([b"x", b"\xff", b"-1", b"b0,-,-"]))
def test_a_description_with_a_wrong_word_is_no_record(index, word):
    grid = Grid((4, 5, 6), OBLIQUE)
    words = descrip.encode(Provenance("downsample"), grid).split()
    assert descrip.decode(b" ".join(words), grid)
    words[index] = word
    # Any text can be a version or a command.
    assert (descrip.decode(b" ".join(words), grid) is None) == (index not in (1, 2) or not word.isascii())

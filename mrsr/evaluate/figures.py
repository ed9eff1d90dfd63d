"""What all figures share: their look, and being saved whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from mrsr.io import files
from mrsr.utils.errors import InputError

FORMATS = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}  # with the metadata to leave out
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a dollar sign in a user's label is a dollar sign
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "mrsr",
}
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
MARKERS = "osD^vP"


def look(number: int) -> dict[str, Any]:
    """The colour and marker of the `number`th series."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


@contextmanager
def drawing(target: str) -> Iterator[Figure]:
    """Yield an empty figure, then save it in the format that `target`'s suffix names; to a pipe, PNG."""
    kind = "png" if target == files.PIPE else Path(target).suffix.lower()[1:]
    if kind not in FORMATS:
        raise InputError(f"{target}: the last argument is the figure; end its name in .png, .svg or .pdf")
    files.check_writable(target)
    with matplotlib.rc_context(STYLE):
        figure = Figure(layout="constrained")
        yield figure
        with files.writing(target) as stream:
            figure.savefig(stream, format=kind, dpi=200, metadata=FORMATS[kind])

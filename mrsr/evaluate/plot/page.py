"""Room on a printed page, in mm. Importing this loads no numerical library."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INCH = 25.4
POINT = INCH / 72
COLUMN, PAGE = 85.0, 175.0  # the width of one column of a journal, and of two


@dataclass(frozen=True)
class Size:
    """Of a figure as printed, in mm. What is None follows from what the figure shows."""

    width: float | None = None
    height: float | None = None

    def apply(self, figure: Figure, width: float, height: float) -> tuple[float, float]:
        """Give `figure` this size, or else that width and height; return the size that it got."""
        width, height = self.width or width, self.height or height
        figure.set_size_inches(width / INCH, height / INCH)
        return width, height


def even_rows(count: int, most: float) -> tuple[int, int]:
    """The rows and columns that hold `count` panels evenly, with up to `most` in a row."""
    down = -(-count // max(1, int(most)))
    return down, -(-count // down)

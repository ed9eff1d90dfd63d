"""`mrsr register`, without the files."""

from math import prod
from typing import Any

import numpy as np

from mrsr.commands.command import as_volume
from mrsr.estimation.acquisition import Overrides
from mrsr.estimation.content import Content
from mrsr.estimation.kind import named as named_kind
from mrsr.image.kind import Kind
from mrsr.image.volume import Volume
from mrsr.io import files
from mrsr.utils.errors import InputError, concerning

COPIES = 9  # of each scan, while they are aligned


class Register:
    """Align scans rigidly to one fixed scan of the same person, in any contrasts.

    A call returns the 4x4 matrix that takes a point of the fixed scan, in mm, to the same anatomy in the
    moving one. It raises `InputError` if it finds no alignment under which their edges agree.

    Args:
        to: The fixed scan, as a nibabel image.

    Example:
        >>> matrix = Register(t1)(flair)
        >>> lesions_on_t1 = Infer(like=t1, transform=matrix)(lesions)
    """

    def __init__(self, to: Any) -> None:
        self.fixed = as_volume(to, "the fixed scan")

    def __call__(self, image: Any) -> np.ndarray:
        return self.run(as_volume(image, "the input"), image.get_filename())

    def run(self, volume: Volume, path: str | None) -> np.ndarray:
        """The same for a volume. `path` is where it came from."""
        with concerning(files.describe(path or "the image")):
            return self.align(volume, Overrides(named_kind=named_kind(path)))

    def values(self, volume: Volume) -> int:
        """How many `align` holds at once."""
        return sum(each.data.size + COPIES * prod(each.grid.shape) for each in (self.fixed, volume))

    def align(self, volume: Volume, overrides: Overrides) -> np.ndarray:
        from mrsr.registration import contrasts  # only now, since SimpleITK is slow to load

        if volume.grid.matches(self.fixed.grid) and np.array_equal(volume.data, self.fixed.data):
            return np.eye(4)
        fixed, moving = (
            Content.from_volume(self.fixed),
            Content.from_volume(volume, overrides.kind, overrides.named_kind),
        )
        if Kind.LABELS in (fixed.kind, moving.kind):
            raise InputError(
                "a mask cannot be aligned; `mrsr register` its scan, and give that as --transform"
            )
        moving.check_intensities()
        return contrasts.register(fixed.standard(), moving.standard())

"""Training objectives."""

from torch import Tensor

# Keeps a patch that is all but flat from counting without bound.
FLOOR = 1e-4
TYPICAL_ERROR = 2e-3


def patch_errors(image: Tensor, target: Tensor) -> Tensor:
    return (image - target).square().mean(dim=(1, 2, 3, 4))


def relative(image: Tensor, target: Tensor, start: Tensor) -> Tensor:
    """Squared error, with patches that are hard for the linear start weighted down.

    Unweighted, large factors would drown out small ones.
    """
    difficulty = ((patch_errors(start, target) + FLOOR) * TYPICAL_ERROR).sqrt()
    return (patch_errors(image, target) / difficulty).mean()

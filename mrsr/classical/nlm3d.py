"""Manjón et al., "Non-local MRI upsampling": non-local means and agreement with the scan, in turn.

Departures: agreement is through the true acquisition, where the paper assumes block means and so would
undo no blur; the initial estimate is the linear inverse; and the strength halves on a fixed schedule.
"""

import numpy as np

from mrsr.classical import common, nonlocal_means
from mrsr.physics.operators import SeparableOperator
from mrsr.utils.progress import bar

COPIES = 10  # of the fine volume, held at once
STRENGTHS = (1, 1, 0.5, 0.5, 0.25, 0.25)


def solve(scan: np.ndarray, operator: SeparableOperator, quiet: bool = True) -> np.ndarray:
    scan = common.prepared(scan, operator)
    image = operator.wiener(scan)
    strength = nonlocal_means.strength(image)
    for share in bar(STRENGTHS, unit="round", quiet=quiet):
        image = common.back_projected(nonlocal_means.filtered(image, strength * share), scan, operator)
    return image

"""Voxels shared out among labels that touch, so that each keeps its volume."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

ROUNDS = 8
STEP = 0.5  # of the change that would settle a label if its rivals stood still
CLOSE = 0.005  # of its volume


class Claim(NamedTuple):
    """One label's. It is owed as many voxels as it has strengths of zero or more."""

    places: np.ndarray  # flat indices
    strengths: np.ndarray


def settled(claims: Sequence[Claim], enclosed: np.ndarray) -> np.ndarray:
    """Return each voxel's claim, counted from 1; or 0. Any claim will do for one that labels enclose.

    A thin label between two others loses voxels on both sides, so its claims are raised until it has its due.
    """
    strengths = [claim.strengths.copy() for claim in claims]
    dues = [np.count_nonzero(each >= 0) for each in strengths]
    for _ in range(ROUNDS):
        winners = np.zeros(len(enclosed), np.int32)
        best = np.where(enclosed, np.float32(-np.inf), np.float32(-1e-7))
        second = best.copy()
        for number, ((places, _), own) in enumerate(zip(claims, strengths, strict=True), 1):
            held = best[places]
            second[places] = np.maximum(second[places], np.minimum(held, own))
            best[places], winners[places[own > held]] = np.maximum(held, own), number
        changed = False
        for number, ((places, _), own, due) in enumerate(zip(claims, strengths, dues, strict=True), 1):
            won = winners[places] == number
            if due and abs(np.count_nonzero(won) - due) > CLOSE * due:
                leads = own - np.where(won, second[places], best[places])
                own -= STEP * np.partition(leads, -due)[-due].clip(-1, 1)
                changed = True
        if not changed:
            break
    return winners

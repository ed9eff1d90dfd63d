"""Patches clustered by k-means, with a principal-component basis for each cluster."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

CLUSTERS, ROUNDS = 64, 8
CLUSTERED = 20_000  # of the patches, for finding the centres


@dataclass(frozen=True)
class Dictionary:
    """For patches without their means. A basis has a column a component, the strongest first."""

    centres: np.ndarray
    bases: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, rng: np.random.Generator) -> Dictionary:
        few = rows[rng.permutation(len(rows))[:CLUSTERED]]
        # A cluster needs several times more patches than they have voxels, or its basis is just those.
        centres = few[: np.clip(len(rows) // (8 * rows.shape[1]), 1, CLUSTERS)]
        for _ in range(ROUNDS):
            members = (_nearest(few, centres) == np.arange(len(centres))[:, None]).astype(np.float32)
            members = members[members.any(axis=1)]
            centres = members @ few / members.sum(axis=1, keepdims=True)
        labels, overall = _nearest(rows, centres), rows.T @ rows / len(rows)
        groups = (rows[labels == cluster] for cluster in range(len(centres)))
        bases = np.linalg.eigh(np.array([g.T @ g + overall for g in groups], float))[1]
        return cls(centres, bases[..., ::-1].astype(np.float32))

    def rebuilt(
        self, rows: np.ndarray, function: Callable[[np.ndarray, int], np.ndarray], floor: float = -1
    ) -> np.ndarray:
        """Rebuild each row from its mean and `function(coefficients, cluster)`.

        A row with no more energy than `floor` becomes its mean at once.
        """
        means, rows = split(rows)
        busy = np.flatnonzero(energy(rows) > floor)
        labels = _nearest(rows.take(busy, 0), self.centres).astype(np.uint8)
        order, result = busy[np.argsort(labels, kind="stable")], np.zeros_like(rows)
        for cluster, members in enumerate(np.split(order, np.cumsum(np.bincount(labels))[:-1])):
            if len(members):
                basis = self.bases[cluster]
                result[members] = function(rows.take(members, 0) @ basis, cluster) @ basis.T
        return np.add(result, means, out=result)


def split(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the patches' means as a column, and what is left."""
    means = rows @ np.full((rows.shape[1], 1), 1 / rows.shape[1], np.float32)
    return means, rows - means


def energy(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _nearest(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    closeness = rows @ centres.T
    closeness -= energy(centres) / 2
    return closeness.argmax(axis=1)

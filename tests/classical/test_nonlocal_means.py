import numpy as np
import pytest

from mrsr.classical import nonlocal_means


def test_non_local_means_equals_a_plain_loop(rng):
    image, h, at = rng.random((11, 12, 60), np.float32), 0.2, np.array([5, 6, 47])

    def patch(centre):
        return image[tuple(slice(c - 1, c + 2) for c in centre)]

    near = [patch(at + offset - 3) for offset in np.array(list(np.ndindex(7, 7, 7)))]
    near = [p for p in near if abs(p.mean() - patch(at).mean()) <= 0.6 * h]
    weights = [np.exp(-max(np.mean((p - patch(at)) ** 2) / (2 * h * h) - 1, 0)) for p in near]
    expected = np.average([p[1, 1, 1] for p in near], weights=weights)
    assert nonlocal_means.filtered(image, np.full_like(image, h))[*at] == pytest.approx(expected, 1e-4)

import numpy as np

from mrsr.classical.dictionary import Dictionary, split


def test_a_clusters_first_component_rebuilds_patches_of_its_pattern(rng):
    patterns = np.float32([[1, -1, 0, 0, 0, 0], [0, 0, 1, 1, -1, -1], [1, 1, -2, 0, 0, 0]])
    rows = np.float32(
        patterns[rng.integers(3, size=900)] * rng.uniform(1, 2, (900, 1)) + rng.random((900, 1))
    )
    dictionary = Dictionary.fit(split(rows)[1], rng)
    np.testing.assert_allclose(
        dictionary.rebuilt(rows, lambda c, _: c * (np.arange(6) == 0)), rows, atol=0.05
    )
    flattened = dictionary.rebuilt(rows, lambda c, _: c, floor=np.inf)
    np.testing.assert_allclose(flattened, rows.mean(1, keepdims=True).repeat(6, 1), atol=1e-6)

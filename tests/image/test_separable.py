import numpy as np
import torch

from mrsr.image.separable import SeparableMap


def test_a_map_is_einsum_on_arrays_tensors_and_slabs(rng):
    a, c, x = rng.normal(size=(4, 5)), rng.normal(size=(9, 7)), rng.normal(size=(5, 6, 7))
    mapping, expected = SeparableMap([a, None, c]), np.einsum("ia,kc,ajc->ijk", a, c, x)
    slabs = mapping.from_slabs([x[:2], x[2:]], np.concatenate)
    for result in (mapping(x), mapping(np.asfortranarray(x)), mapping(torch.tensor(x)).numpy(), slabs):
        np.testing.assert_allclose(result, expected)
    np.testing.assert_allclose((mapping.transposed @ mapping)(x), mapping.transposed(expected))

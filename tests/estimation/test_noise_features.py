import numpy as np
import pytest
import torch
from scipy import fft

from mrsr.estimation import noise_features


@pytest.fixture
def noise(rng):
    return rng.random((1, 1, 24, 8, 16), np.float32)


def measured(scan, xp):
    return noise_features.measure(scan, slice(0, scan.shape[2]), xp.amax(scan, (1, 2, 3, 4)), xp)


def test_a_blocks_first_sizes_are_its_cells_cosine_transforms(noise):
    sizes, _ = measured(noise, np)
    cells = noise[0, 0, 16:, :, 8:].reshape(2, 4, 2, 4, 2, 4)
    expected = np.abs(fft.dctn(cells, axes=(1, 3, 5), norm="ortho")).mean((0, 2, 4)).ravel()
    assert sizes.shape == (1, 3, 1, 2, noise_features.SIZES)
    np.testing.assert_allclose(np.exp(sizes[0, 2, 0, 1, :64]), expected, atol=2e-4)


def test_arrays_and_tensors_read_alike(noise):
    pairs = measured(noise, np), measured(torch.from_numpy(noise), torch)
    for array, tensor in zip(*pairs, strict=True):
        np.testing.assert_allclose(array, tensor.numpy(), atol=1e-4)


def test_masked_and_clipped_voxels_do_not_count_as_noisy(noise):
    noise[..., :4, :, :8], noise[..., :2, :, 8:] = 0, 2
    assert measured(noise, np)[1][0, :2, 0].tolist() == [[0.5, 0.75], [1, 1]]


def test_what_does_not_fill_a_block_is_cropped():
    assert noise_features.whole_blocks(np.zeros((2, 1, 9, 16, 23))).shape == (2, 1, 8, 16, 16)

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from mrsr.neural.networks import blocks


def test_pool_is_torchs_and_shuffle_undoes_unshuffle():
    x = torch.randn(2, 3, 4, 6, 8, generator=torch.manual_seed(0))
    torch.testing.assert_close(blocks.pool(x), functional.avg_pool3d(x, 2))
    assert torch.equal(blocks.shuffle(blocks.unshuffle(x)), x)
    assert torch.equal(blocks.unshuffle(x)[:, 8 + 0b101], x[:, 1, 1::2, ::2, 1::2])
    for dtype in (torch.float32, torch.bfloat16):
        assert torch.equal(
            blocks.fold(x.split(1, 1), dtype), blocks.unshuffle(x.clone().requires_grad_()).to(dtype)
        )


def test_the_gradient_is_the_papers_sobel(rng):
    x, offsets = rng.random((6, 7, 8)), np.indices((3, 3, 3)) - 1
    parts = [ndimage.correlate(x, d / np.maximum((offsets**2).sum(0), 1), mode="constant") for d in offsets]
    np.testing.assert_allclose(
        blocks.gradient_magnitude(torch.from_numpy(x).float()[None, None])[0, 0],
        np.linalg.norm(parts, axis=0),
        atol=1e-5,
    )

import torch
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

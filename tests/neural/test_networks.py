import numpy as np
import pytest
import torch
from torch.nn import functional

from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.neural.inference.wrappers import Residual
from mrsr.neural.networks import blocks, equivariance, factory
from mrsr.neural.networks.conditioning import Context
from mrsr.neural.networks.rrdb import Dense
from mrsr.physics.operators import Acquisition

CPU = torch.device("cpu")
FINE = Grid((16, 16, 24), np.eye(4))
OPERATOR = Acquisition(FINE, FINE.scaled((2, 2, 4)), [Profile("gaussian")] * 3)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("rrdb", 246_865),
        ("spsr", 493_754),
        ("unet", 5_418_177),
        ("unetmss", 5_418_563),
        ("shuffleunet", 106_957_377),
    ],
)
def test_published_parameter_counts(name, count):
    with torch.device("meta"):
        assert sum(p.numel() for p in factory.build(name, {}).parameters()) == count


def test_pool_is_torchs_and_shuffle_undoes_unshuffle():
    x = torch.randn(2, 3, 4, 6, 8, generator=torch.manual_seed(0))
    torch.testing.assert_close(blocks.pool(x), functional.avg_pool3d(x, 2))
    assert torch.equal(blocks.shuffle(blocks.unshuffle(x)), x)
    assert torch.equal(blocks.unshuffle(x)[:, 8 + 0b101], x[:, 1, 1::2, ::2, 1::2])
    for dtype in (torch.float32, torch.bfloat16):
        assert torch.equal(
            blocks.fold(x.split(1, 1), dtype), blocks.unshuffle(x.clone().requires_grad_()).to(dtype)
        )


@pytest.mark.parametrize("name", ["lean", "unet"])
@torch.no_grad()
def test_symmetric_weights_commute_with_mirrors(name):
    torch.manual_seed(0)
    network, context = factory.build(name, {}).place(CPU), Context.of(OPERATOR, False, CPU)
    equivariance.initialise(network)
    x = torch.rand(1, 1, *FINE.shape)
    plain = Residual().run(network, x, context)[0]
    for mirror in (lambda v: v.flip(2), lambda v: v.flip(3, 4), lambda v: v.transpose(2, 3)):
        assert (Residual().run(network, mirror(x), context)[0] - mirror(plain)).std() < 0.01 * plain.std()


@torch.no_grad()
def test_a_dense_block_equals_its_layers_run_one_by_one():
    block, x = Dense(6), torch.randn(1, 6, 5, 6, 7, generator=torch.manual_seed(0))
    maps = x
    for layer in block.layers:
        maps = torch.cat([maps, layer(maps).relu()], 1)
    torch.testing.assert_close(block(x), block.fuse(maps))

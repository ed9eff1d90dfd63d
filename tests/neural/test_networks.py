import numpy as np
import pytest
import torch
from torch.nn import functional

from mrsr import models
from mrsr.core.acquisition import Acquisition
from mrsr.core.grid import Grid
from mrsr.core.protocol import Profile
from mrsr.neural import symmetry
from mrsr.neural.context import Context
from mrsr.neural.networks import blocks, names
from mrsr.neural.wrapper import Residual, trust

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
        assert sum(p.numel() for p in names.build(name, {}).parameters()) == count


def test_pool_is_torchs_and_shuffle_undoes_unshuffle():
    x = torch.randn(2, 3, 4, 6, 8, generator=torch.manual_seed(0))
    torch.testing.assert_close(blocks.pool(x), functional.avg_pool3d(x, 2))
    assert torch.equal(blocks.shuffle(blocks.unshuffle(x)), x)
    assert torch.equal(blocks.unshuffle(x)[:, 8 + 0b101], x[:, 1, 1::2, ::2, 1::2])


@pytest.mark.parametrize("name", ["lean", "unet"])
@torch.no_grad()
def test_symmetric_weights_commute_with_mirrors(name):
    torch.manual_seed(0)
    network, context = names.build(name, {}).place(CPU), Context.of(OPERATOR, False, CPU)
    symmetry.initialise(network)
    x = torch.rand(1, 1, *FINE.shape)
    plain = Residual().run(network, x, context)[0]
    for mirror in (lambda v: v.flip(2), lambda v: v.flip(3, 4), lambda v: v.transpose(2, 3)):
        assert (Residual().run(network, mirror(x), context)[0] - mirror(plain)).std() < 0.01 * plain.std()


@pytest.mark.parametrize("name", models.networks())
def test_everything_stays_on_the_networks_device(name):
    meta = torch.device("meta")
    with meta:
        network = names.build(name, {})
    start, context = torch.empty(1, 1, *FINE.shape, device=meta), Context.of(OPERATOR, False, meta)
    image = Residual().finish(
        start, Residual().run(network, start, context)[0], trust(OPERATOR, start), context
    )
    assert (image.device, image.shape) == (meta, start.shape)

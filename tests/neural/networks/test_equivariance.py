from functools import partial

import numpy as np
import pytest
import torch

from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.neural.inference.wrappers import DataConsistent
from mrsr.neural.networks import equivariance, factory
from mrsr.neural.networks.blocks import conv
from mrsr.neural.networks.conditioning import AcquisitionConditioning
from mrsr.physics.operators import SeparableOperator

CPU = torch.device("cpu")
FINE = Grid((16, 16, 24), np.eye(4))
OPERATOR = SeparableOperator(FINE, FINE.scaled((2, 2, 4)), [Profile("gaussian")] * 3)


@pytest.mark.parametrize("name", ["lean", "unet"])
@torch.no_grad()
def test_symmetric_weights_commute_with_mirrors(name):
    torch.manual_seed(0)
    network, conditioning = (
        factory.build(name, {}).place(CPU),
        AcquisitionConditioning.from_operator(OPERATOR, False, CPU),
    )
    equivariance.initialise(network)
    x = torch.rand(1, 1, *FINE.shape)
    plain = DataConsistent().run(network, x, conditioning)[0]
    for mirror in (lambda v: v.flip(2), lambda v: v.flip(3, 4), lambda v: v.transpose(2, 3)):
        assert (
            DataConsistent().run(network, mirror(x), conditioning)[0] - mirror(plain)
        ).std() < 0.01 * plain.std()


def test_constrained_gradients_are_those_of_all_sixteen_mirror_images():
    torch.manual_seed(0)
    network = torch.nn.Sequential(conv(1, 8), torch.nn.ReLU(), conv(8, 1)).to(
        memory_format=torch.channels_last_3d
    )
    equivariance.initialise(network)
    images = [torch.randn(1, 1, 5, 5, 6)]
    for mirror in (*(partial(torch.flip, dims=[axis]) for axis in (2, 3, 4)), lambda x: x.transpose(2, 3)):
        images += [mirror(image) for image in images]
    expected = torch.autograd.grad(network(torch.cat(images)).square().mean(), [*network.parameters()])
    network(images[0]).square().mean().backward()
    equivariance.constrain_gradients(network)
    torch.testing.assert_close([weight.grad for weight in network.parameters()], list(expected))

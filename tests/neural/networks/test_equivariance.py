import numpy as np
import pytest
import torch

from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.neural.inference.wrappers import DataConsistent
from mrsr.neural.networks import equivariance, factory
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

import numpy as np
import torch

from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.neural.inference.wrappers import DataConsistent
from mrsr.neural.networks.conditioning import AcquisitionConditioning
from mrsr.neural.networks.lean import Lean
from mrsr.physics.operators import SeparableOperator


def test_the_error_head_learns_without_changing_the_trunk_or_the_logged_loss():
    torch.manual_seed(0)
    cpu, fine = torch.device("cpu"), Grid((12, 16, 20), np.eye(4))
    operator = SeparableOperator(fine, fine.scaled(2), [Profile("box")] * 3)
    network, image = Lean(8, 2, 8, 1, error_width=8).place(cpu), torch.rand(1, 1, *fine.shape)
    outputs = DataConsistent().run(
        network, image, AcquisitionConditioning.from_operator(operator, False, cpu)
    )
    total = network.objective(outputs, lambda x: x, lambda _: 7, image)
    total.backward()
    learning = {name.split(".")[0] for name, weight in network.named_parameters() if weight.grad is not None}
    assert (total.item(), learning) == (7, {"error"})

import pytest
import torch

from mrsr.neural.inference import checkpoint
from mrsr.neural.training.optimiser import Optimiser


@pytest.mark.parametrize("muon", [True, False])
def test_every_weight_moves_and_a_restored_optimiser_takes_the_same_step(muon, narrow):
    def step(network, optimiser, seed):
        torch.manual_seed(seed)
        for weight in network.parameters():
            weight.grad = torch.randn_like(weight)
        optimiser.step(0.01)

    start, first, second = (checkpoint.load(narrow, torch.device("cpu"))[1] for _ in range(3))
    unbroken, restored = Optimiser(first, muon), Optimiser(second, muon)
    step(first, unbroken, 0)
    assert not any(map(torch.equal, start.parameters(), first.parameters(), strict=True))
    second.load_state_dict(first.state_dict())
    restored.restore({name: tensor.contiguous().clone() for name, tensor in unbroken.tensors().items()})
    step(first, unbroken, 1)
    step(second, restored, 1)
    assert all(map(torch.equal, first.parameters(), second.parameters(), strict=True))

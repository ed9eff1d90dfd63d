import pytest
import torch

from mrsr.neural.networks import factory


@pytest.mark.parametrize(("name", "heads"), [("unetmss", 2), ("spsr", 1), ("rrdb", 0)])
def test_every_weight_is_trained_and_heads_run_only_in_training(name, heads):
    torch.manual_seed(0)
    network, target = factory.build(name, {}), torch.rand(1, 1, 8, 8, 8)
    outputs = network(target)
    network.objective(outputs, lambda x: x, lambda x: (x - target).square().mean(), target).backward()
    assert all(p.grad is not None and p.grad.any() for p in network.parameters())
    assert (len(outputs), len(network.eval()(target))) == (1 + heads, 1)

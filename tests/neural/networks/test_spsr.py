import torch

from mrsr.neural.networks.blocks import gradient_magnitude
from mrsr.neural.networks.spsr import SPSR


def test_both_gradient_errors_count_a_tenth():
    target = torch.rand(1, 1, 4, 5, 6, generator=torch.manual_seed(0))
    edges = gradient_magnitude(target)
    total = SPSR().objective([2 * target, edges + 3], lambda x: x, lambda _: 7, target)
    torch.testing.assert_close(total, 7 + 0.1 * (edges.mean() + 3))

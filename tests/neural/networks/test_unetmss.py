import pytest
import torch

from mrsr.neural.networks.unetmss import UNetMSS


def test_the_scales_count_three_to_two_to_one():
    outputs = list(torch.tensor([600.0, 60.0, 6.0]))
    assert UNetMSS().objective(outputs, lambda x: x, lambda x: x, None).item() == pytest.approx(321)

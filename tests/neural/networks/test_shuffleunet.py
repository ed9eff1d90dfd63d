import torch

from mrsr.neural.networks.shuffleunet import Level


def test_nested_levels_keep_the_shape_and_train_every_weight():
    torch.manual_seed(0)
    level, x = Level(8, below=1), torch.randn(1, 8, 8, 12, 16)
    output = level(x)
    output.sum().backward()
    assert output.shape == x.shape
    assert all(p.grad.any() for name, p in level.named_parameters() if name.endswith("weight"))

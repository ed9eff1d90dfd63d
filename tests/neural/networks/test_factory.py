import pytest
import torch

from mrsr.neural.networks import factory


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

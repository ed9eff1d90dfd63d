import numpy as np
import pytest
import torch

from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.neural.inference.wrappers import DataConsistent
from mrsr.neural.networks import factory
from mrsr.neural.networks.conditioning import AcquisitionConditioning
from mrsr.physics.operators import SeparableOperator

CPU, FINE = torch.device("cpu"), Grid((12, 16, 24), np.eye(4))
NARROW = {"width": 8, "blocks": 2, "deep_width": 8, "deep_blocks": 1, "error_width": 8}


def told(factors, *kinds):
    operator = SeparableOperator(FINE, FINE.scaled(np.array(factors)), [Profile(kind) for kind in kinds])
    return AcquisitionConditioning.from_operator(operator, False, CPU)


@pytest.mark.parametrize(
    ("factors", "kinds", "is_stack"),
    [
        ((1, 1, 4), "kspace kspace box", True),
        ((1, 1, 1.2), "fsl fsl fsl", True),
        ((1.5, 1.6, 4), "kspace kspace gaussian", True),
        ((2, 2, 2), "kspace kspace box", True),
        ((2, 2, 2), "kspace kspace kspace", False),
        ((1, 2, 2), "kspace kspace kspace", False),
        ((2, 2, 4), "fsl fsl fsl", False),
        ((4, 4, 8), "kspace kspace box", False),
    ],
)
def test_a_stack_is_coarse_mainly_across_its_slices(factors, kinds, is_stack):
    assert told(factors, *kinds.split()).is_stack == (is_stack,)


def test_each_tile_of_a_mixed_batch_gets_its_own_specialist():
    torch.manual_seed(0)
    pair = factory.build("lean", NARROW | {"specialists": True}).place(CPU)
    stack, volume = told((1, 1, 4), *["box"] * 3), told((2, 2, 2), *["fsl"] * 3)
    parts, images = [volume, stack, volume, stack, stack], torch.rand(5, 1, *FINE.shape)
    together = DataConsistent().run(pair, images, AcquisitionConditioning.join(parts))
    for row, part in enumerate(parts):
        alone = DataConsistent().run(pair.stacks if part is stack else pair.volumes, images[[row]], part)
        for found, expected in zip(together, alone, strict=True):
            assert torch.allclose(found[[row]], expected, atol=0.02)


def test_both_start_from_a_single_network():
    single, pair = (factory.build("lean", NARROW | {"specialists": each}) for each in (False, True))
    assert pair.inherit(single)
    for specialist in (pair.stacks, pair.volumes):
        assert all(map(torch.equal, specialist.parameters(), single.parameters(), strict=True))

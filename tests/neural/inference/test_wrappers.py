import numpy as np
import pytest
import torch
from helpers import phantom

from mrsr.image import separable
from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.neural.inference.super_resolution import PreparedScan
from mrsr.neural.inference.wrappers import DataConsistent, consistency_weight
from mrsr.physics.operators import SeparableOperator
from mrsr.tasks.upsample import Upsampler


@pytest.mark.parametrize(("kind", "factor"), [("kspace", 2), ("fsl", (2, 3, 2.5)), ("box", (1, 1, 4))])
def test_data_consistency_in_slabs_equals_that_of_training(kind, factor, monkeypatch, rng):
    monkeypatch.setattr(separable, "SLAB", 1)
    fine = Grid((30, 34, 38), np.eye(4))
    operator = SeparableOperator(fine, fine.scaled(factor), [Profile(kind)] * 3)
    scan, output = operator.forward(phantom() / 900), torch.from_numpy(rng.random(fine.shape, np.float32))
    problem, start = PreparedScan(Upsampler().solver, scan, operator), torch.from_numpy(operator.wiener(scan))
    expected = DataConsistent().to_image(
        start, output, consistency_weight(operator, lambda: start), problem.conditioning
    )
    problem._make_consistent(output)
    torch.testing.assert_close(output, expected)

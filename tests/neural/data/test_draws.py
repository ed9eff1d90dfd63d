from dataclasses import dataclass

import numpy as np
import torch

from mrsr.neural.data.augmentation import Gain, Gamma
from mrsr.neural.data.draws import Draws

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Nested:
    gain: Gain
    parts: list


def test_arrays_and_tensors_are_stacked_with_zero_padding():
    first = Nested(Gain(2, 0), [np.ones((1, 2)), torch.ones(2, dtype=torch.float16)])
    second = Nested(Gain(3, 1), [np.full((2, 1), 5.0), torch.full((1,), 7.0, dtype=torch.float16)])
    draws = Draws([[first], [], [second]], CPU)
    stack = draws[Nested]
    assert draws.rows(Nested).tolist() == [0, 2] and stack.gain.gain.tolist() == [2, 3]
    assert stack.parts[0].tolist() == [[[1, 1], [0, 0]], [[5, 0], [5, 0]]]
    assert stack.parts[1].tolist() == [[1, 1], [7, 0]]
    assert {part.dtype for part in stack.parts} == {torch.float32}


def test_a_transform_changes_only_the_patches_that_drew_it():
    draws = Draws([[], [Gain(2, 1)], [Gain(0, 7)]], CPU)
    images = draws.apply(Gamma, draws.apply(Gain, torch.full((3, 1, 1, 1), 2.0)))
    assert images.flatten().tolist() == [2, 5, 7]

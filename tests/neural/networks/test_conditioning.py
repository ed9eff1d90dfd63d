import numpy as np
import torch

from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.neural.networks.conditioning import AcquisitionConditioning
from mrsr.physics.operators import SeparableOperator

FINE = Grid((12, 16, 20), np.eye(4))


def conditioning(factors):
    operator = SeparableOperator(FINE, FINE.scaled(factors), [Profile("box")] * 3)
    return AcquisitionConditioning.from_operator(operator, False, torch.device("cpu"))


def test_each_image_of_a_batch_is_projected_by_its_own_acquisition():
    parts, images = [conditioning(2), conditioning((1, 1, 4))], torch.rand(2, 1, *FINE.shape)
    alone = [part.project(image) for part, image in zip(parts, images.split(1), strict=True)]
    torch.testing.assert_close(AcquisitionConditioning.join(parts).project(images), torch.cat(alone))


def test_a_padded_tile_projects_its_voxels_as_the_whole_does():
    whole, box = conditioning(2), (slice(2, 10), slice(0, 16), slice(8, 14))
    image = torch.zeros(1, 1, *FINE.shape)
    image[..., *box] = torch.rand(8, 16, 6)
    padded = torch.nn.functional.pad(image[..., *box], (1, 2), value=9)
    tile = whole.tile(box, [(0, 0), (0, 0), (1, 2)])
    torch.testing.assert_close(tile.project(padded)[..., 1:-2], whole.project(image)[..., *box])

import numpy as np
import pytest
import torch
from skimage.metrics import structural_similarity

from mrsr.neural.training import losses
from mrsr.neural.training.recipe import LOSSES
from mrsr.utils.errors import InputError

CPU = torch.device("cpu")


def batch(data):
    return torch.tensor(data, dtype=torch.float32)[None, None]


def test_ssim_is_scikit_images_with_zero_padding(rng):
    x, y = rng.random((2, 12, 14, 16))
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1}
    expected = structural_similarity(np.pad(x, 5), np.pad(y, 5), **options)
    assert 1 - losses.ssim(batch(x), batch(y)).item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_grows_with_error_and_has_a_finite_gradient_where_flat(name, rng):
    loss, target = losses.build(name, "unet", CPU), batch(np.pad(rng.random((8, 8, 8)), 4))
    error = batch(np.pad(rng.normal(size=(8, 8, 8)), 4))
    image = (target + 0.02 * error).requires_grad_()
    near, far = loss(image, target, target), loss(target + 0.2 * error, target, target)
    near.backward()
    assert loss(target, target, target) < 1e-5 < near < far
    assert image.grad.isfinite().all() and image.grad.any()


def test_perceptual_features_need_an_encoder():
    with pytest.raises(InputError, match="no encoder"):
        losses.build("perceptual-l1", "lean", CPU)

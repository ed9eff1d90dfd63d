from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mrsr.neural import device, slabs


@given(st.integers(1, 14), st.booleans())
def test_slabs_give_what_the_whole_image_does(planes, residual):
    torch.manual_seed(planes)
    images = [torch.randn(1, channels, planes, 5, 6) for channels in (3, 2)]
    weights = [
        (torch.randn(outputs, inputs, 3, 3, 3), torch.randn(outputs)) for outputs, inputs in ((4, 5), (3, 4))
    ]
    expected = torch.cat(images, 1)
    for each in weights:
        expected = torch.conv3d(expected, *each, padding=1)
    expected += residual * images[0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slabs, "VALUES", 1)
        patch.setattr(device, "precision", lambda _: torch.float32)
        found = slabs.convolved(images, [partial(slabs.conv3d, *each) for each in weights], 3, residual)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("planes", [2, 8, 22])
def test_adding_by_slabs_reaches_every_plane_once(planes, monkeypatch):
    monkeypatch.setattr(slabs, "VALUES", 1)
    x, addend = torch.randn(2, 2, 3, planes, 4, 4)
    with torch.inference_mode():
        assert torch.equal(slabs.plus(x.clone(), lambda a, b: addend[:, :, a:b]), x + addend)

import json

import pytest
import torch
from helpers import refusal
from safetensors.torch import save_file

from mrsr.neural.inference import checkpoint
from mrsr.utils.errors import InputError


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (None, "does not say"),
        ({"format": 2}, "upgrade mrsr"),
        ({"format": 1, "network": "os"}, "no network called"),
        ({"format": 1, "network": "unet"}, "do not fit"),
        ({"format": 1, "network": "lean", "config": {"width": 2**20}}, "do not fit"),
    ],
)
def test_a_foreign_checkpoint_is_refused(metadata, cause, tmp_path):
    save_file({"w": torch.zeros(1)}, tmp_path / "x", metadata and {"mrsr": json.dumps(metadata)})
    with pytest.raises(InputError, match=cause):
        checkpoint.load(tmp_path / "x", torch.device("cpu"))


def test_a_pickle_is_never_loaded(scan, out, tmp_path):
    torch.save({"w": torch.zeros(1)}, tmp_path / "model.pt")
    assert "never loaded" in refusal("infer", "--model", tmp_path / "model.pt", scan, out)

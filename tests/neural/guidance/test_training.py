import pytest
import torch
from helpers import other_contrast, save

from mrsr import api, registry
from mrsr.neural.guidance import examples, training


def test_it_learns_from_two_contrasts_a_gate_that_guide_runs(brain, tmp_path, monkeypatch):
    for module in (examples, training):
        monkeypatch.setattr(module, "SIDE", 32)
    monkeypatch.setattr(training, "PATCH", 12)
    monkeypatch.setattr(training, "HELD", 6)
    t1 = brain.data[20:64, 20:64, 20:64]
    rows = ["path,subject,contrast,split"]
    for name, data, rest in (
        ("a", t1, "1,T1,train"),
        ("b", other_contrast(t1), "1,T2,train"),
        ("c", t1 + 1, "2,T1,val"),
    ):
        rows.append(f"{save(tmp_path / f'{name}.nii', data)},{rest}")
    (tmp_path / "all.csv").write_text("\n".join(rows))
    training.main(str(tmp_path / "all.csv"), str(tmp_path / "gate.safetensors"), 3)
    _, gate = training.checkpoint.load(tmp_path / "gate.safetensors", torch.device("cpu"), "guide")
    assert gate.gates.weight.any()


@pytest.mark.parametrize(("with_spots", "least", "most"), [(0.1, 0, 0), (0.0, 1, 100), (0.2, 200, 400)])
def test_falling_back_costs_less_than_copying_a_spot(with_spots, least, most):
    assert least <= training._spot_penalty(torch.tensor(0.1), torch.tensor(with_spots)) <= most


def test_the_gate_is_no_model_for_infer():
    with pytest.raises(api.InputError, match="behind --guide"):
        api.Infer(registry.GATE)

import numpy as np
import pytest
from safetensors.numpy import load_file

from mrsr.estimation import blur
from mrsr.neural.training import blur_estimator


def test_the_fitted_weights_give_the_estimator_the_blur_and_the_noise(rng, monkeypatch):
    def example():
        labels, sigma = rng.integers(len(blur.CANDIDATES), size=3), rng.choice([0, 0.01, 0.04])
        rows = np.c_[np.eye(len(blur.CANDIDATES))[labels], [sigma] * 3]
        return np.float32(50 + 20 * rows + rng.normal(0, 0.02, rows.shape)), labels, sigma

    monkeypatch.setattr(blur_estimator, "STEPS", 120)
    weights = blur_estimator.fit([example() for _ in range(200)])
    monkeypatch.setattr(blur, "_weights", lambda: weights)
    for rows, labels, sigma in (example() for _ in range(20)):
        outputs = blur._perceptron(rows)
        noisy, level = outputs[:, -2:].mean(axis=0)
        assert outputs[:, :-2].argmax(axis=1).tolist() == labels.tolist()
        assert (np.exp(level) if noisy > 0 else 0) == pytest.approx(sigma, rel=0.3)


def test_training_opens_only_training_scans_and_writes_what_the_package_ships(scans, tmp_path, monkeypatch):
    monkeypatch.setattr(blur_estimator, "EXAMPLES", 4)
    monkeypatch.setattr(blur_estimator, "STEPS", 5)
    (tmp_path / "m.csv").write_text(f"path,split\n{scans}/sub-0_T1w.nii.gz,train\na.nii,val\nb.nii,test\n")
    blur_estimator.main(tmp_path / "m.csv", tmp_path / "fitted")
    fitted, shipped = load_file(tmp_path / "fitted"), load_file(blur.WEIGHTS)
    assert {k: (v.shape, v.dtype) for k, v in fitted.items()} == {
        k: (v.shape, v.dtype) for k, v in shipped.items()
    }
    assert all(np.isfinite(values).all() for values in fitted.values())

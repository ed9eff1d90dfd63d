"""Fits the perceptrons of `estimation.blur`.

Usage: python -m mrsr.neural.training.blur_estimator MANIFEST OUT
"""

import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save
from torch.nn import functional

from mrsr.cohort import manifests
from mrsr.estimation.blur import CANDIDATES
from mrsr.io import files
from mrsr.neural.data.blur_examples import Example, example
from mrsr.neural.data.scans import Pool
from mrsr.utils.progress import bar

EXAMPLES, MEMBERS, WIDTH, STEPS = 30000, 4, 128, 24000


def fit(examples: list[Example]) -> dict[str, np.ndarray]:
    rows = np.concatenate([rows for rows, _, _ in examples])
    centre = np.median(rows, axis=0)
    spread = np.abs(rows - centre).mean(axis=0) + np.float32(1e-4)
    inputs = torch.from_numpy(np.arcsinh((rows - centre) / spread))
    labels = torch.from_numpy(np.concatenate([labels for _, labels, _ in examples]))
    sigmas = torch.tensor([sigma for _, _, sigma in examples], dtype=torch.float32).repeat_interleave(3)

    torch.manual_seed(0)
    sizes = [rows.shape[1], WIDTH, WIDTH, len(CANDIDATES) + 2]
    weights = {}
    for layer, (before, after) in enumerate(zip(sizes, sizes[1:], strict=False)):
        weights[f"weight{layer}"] = (torch.randn(MEMBERS, before, after) / before**0.5).requires_grad_()
        weights[f"bias{layer}"] = torch.zeros(MEMBERS, 1, after, requires_grad=True)
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, STEPS)
    for _ in bar(range(STEPS)):
        chosen = torch.randint(len(inputs), (MEMBERS, 128))
        x = inputs[chosen] + 0.05 * torch.randn(*chosen.shape, sizes[0])
        for layer in range(3):
            x = (x.relu() if layer else x) @ weights[f"weight{layer}"] + weights[f"bias{layer}"]
        noisy = (sigmas[chosen] > 0).float()
        loss = (
            functional.cross_entropy(x[..., :-2].mT, labels[chosen], label_smoothing=0.001)
            + functional.binary_cross_entropy_with_logits(x[..., -2], noisy)
            + 3 * (noisy * (x[..., -1] - sigmas[chosen].clamp(min=1e-4).log()).abs()).mean()
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return {"centre": centre, "spread": spread} | {k: v.detach().numpy() for k, v in weights.items()}


def main(manifest: str, target: str) -> None:
    entries = [entry for entry in manifests.load(Path(manifest), seed=0) if entry.split == "train"]
    pool, rng = Pool(entries, torch.device("cpu"), seed=0), np.random.default_rng(0)
    examples = []
    for number in bar(range(EXAMPLES)):
        pool.turn(number // 100)
        examples.append(example(pool.pick(rng), rng))
    with files.writing(target) as stream:
        stream.write(save(fit(examples)))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Where the time goes inside mrsr: python inside.py SCAN

Prints the share of a training step spent preparing data; each network's share of the best rate at which
this machine does a 3D convolution; and the seconds that a 1 mm head takes after start-up. It uses a GPU if
there is one.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from mrsr import registry
from mrsr.cohort.manifests import Entry
from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid
from mrsr.io import images
from mrsr.neural import device
from mrsr.neural.data import datasets
from mrsr.neural.inference import checkpoint
from mrsr.neural.inference.wrappers import WRAPPERS
from mrsr.neural.networks.conditioning import AcquisitionConditioning, NoiseConditioning
from mrsr.neural.training import losses
from mrsr.neural.training.distributed import Processes
from mrsr.neural.training.recipe import Recipe
from mrsr.neural.training.state import State
from mrsr.neural.training.step import Stepper
from mrsr.physics.operators import SeparableOperator
from mrsr.tasks import downsample
from mrsr.tasks.upsample import Upsampler
from mrsr.utils.runtime import Runtime

WHERE, STEPS = device.choose("auto"), 30


def seconds(function, runs=1):
    best = float("inf")
    for _ in range(runs):
        start = time.perf_counter()
        function()
        if WHERE.type == "cuda":
            torch.cuda.synchronize()
        best = min(best, time.perf_counter() - start)
    return best


def data_share(scan, wrapper):
    """Of a run's first steps, when no acquisition is cached yet."""
    recipe = Recipe(wrapper=wrapper)
    making, stepping = (datasets.build([Entry(Path(scan), "", "")], recipe, WHERE) for _ in range(2))
    state = State.begin("lean", recipe, None, WHERE)
    step = Stepper(state, stepping, losses.relative, Processes(0, 1, WHERE))

    def steps(count):
        for _ in range(count):
            step(1e-3)
            state.progress.step += 1

    steps(3)
    whole = seconds(lambda: steps(STEPS))
    return (
        seconds(
            lambda: [
                making.batch(range(n * recipe.batch, (n + 1) * recipe.batch)) for n in range(3, 3 + STEPS)
            ]
        )
        / whole
    )


@torch.inference_mode()
def rate(function):
    """In TFLOP/s."""
    with FlopCounterMode(display=False) as counter:
        function()
    return counter.get_total_flops() / seconds(function, 3) / 1e12


def peak(width):
    layout = {"device": WHERE, "dtype": device.precision(WHERE), "memory_format": torch.channels_last_3d}
    x, kernel = (
        torch.randn(1, width, 48, 48, 48).to(**layout),
        torch.randn(width, width, 3, 3, 3).to(**layout),
    )
    return rate(lambda: torch.conv3d(x, kernel, padding=1))


def network_rate(name):
    task = "denoise" if name == registry.DENOISER else "super-resolve"
    metadata, network = checkpoint.load(registry.locate(name), WHERE, task)
    fine = Grid((160 if metadata.network == "lean" else 80,) * 3, np.eye(4))
    image = torch.rand(1, 1, *fine.shape, device=WHERE)
    conditioning = AcquisitionConditioning.from_operator(
        SeparableOperator(fine, fine.scaled(2), [Profile("fsl")] * 3), False, WHERE
    )
    if task == "denoise":
        conditioning = NoiseConditioning(
            torch.ones(1, NoiseConditioning.SIZE, device=WHERE), torch.full_like(image, 0.05)
        )
    return rate(lambda: WRAPPERS[metadata.wrapper].run(network.eval(), image, conditioning))


def volume_seconds(scan, model):
    """SCAN is put on 256x256x150 voxels and halved on every axis; the acquisition is on record."""
    volume = images.read(scan)
    fine = volume.grid.scaled(np.divide(volume.grid.shape, (256, 256, 150)))
    head = Upsampler("spline")(volume, fine)
    coarse = downsample.scan(head, fine.scaled(2))
    upsample = Upsampler(model, Runtime(quiet=True))
    # A GPU's first run also chooses its kernels.
    return seconds(lambda: upsample(coarse, fine), 3 if WHERE.type == "cuda" else 1)


def measures(scan):
    """Yield each measure's name and value."""
    for wrapper in ("residual", "denoise"):
        yield f"data share of a {Recipe(wrapper=wrapper).task} step", f"{data_share(scan, wrapper):.3f}"
    best = max(peak(width) for width in (64, 128))
    yield "peak TFLOP/s", f"{best:.2f}"
    for name in (*registry.SHIPPED, registry.DENOISER):
        yield f"{name}'s share of the peak", f"{network_rate(name) / best:.2f}"
    for model in ("lean", "unet"):
        yield f"{model}'s seconds a volume on {WHERE.type}", f"{volume_seconds(scan, model):.2f}"


def main(scan):
    print("measure,value")
    for row in measures(scan):
        print(*row, sep=",", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The training loop."""

import logging
import math
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mrsr.core import dataset
from mrsr.core.dataset import Entry
from mrsr.core.errors import InputError
from mrsr.core.recipe import Recipe
from mrsr.core.runtime import Runtime
from mrsr.neural import checkpoint, device, losses, symmetry, wrapper
from mrsr.neural.networks import names
from mrsr.neural.networks.base import Network
from mrsr.neural.optimiser import Optimiser
from mrsr.neural.pairs import Batch, Pairs
from mrsr.neural.scans import Pool, Scan
from mrsr.neural.state import State, beside

log = logging.getLogger(__name__)

DEFAULT_SECONDS = 1800
FINE_TUNING = 0.2  # of the default rate
VALIDATION_PATCH = 32  # whatever the training patch, so that runs compare
WARM_UP = 30  # steps
DECAY = 0.8  # the last share of a run, over which the rate falls to zero
STEPS_PER_TURN = 500  # of the pool of scans


def train(
    name: str,
    entries: Sequence[Entry],
    out: Path,
    settings: dict[str, Any],
    runtime: Runtime,
    max_time: float | None,
    init: Path | None = None,
    resume: bool = False,
) -> int | None:
    """Train, keeping the best weights in `out`. Return the signal that stopped the run, if one did.

    `settings` are the recipe's fields that the user gave; the rest are the defaults, or a resumed run's.
    """
    where = device.choose(runtime.device)
    train_set, val_set = ([e for e in entries if e.split == split] for split in ("train", "val"))
    about = {
        "init": init and init.name,
        "train_scans": len(train_set),
        "val_scans": len(val_set),
        "device": where.type,
    }
    if resume and beside(out, "state.safetensors").exists():
        state = State.load(out, about, where)
        state.recipe = replace(state.recipe, **settings)
    elif out.exists():
        raise InputError(f"{out}: it exists; continue its run with --resume, or remove it to start anew")
    else:
        state = _begin(
            name,
            replace(Recipe(rate=Recipe.rate * (FINE_TUNING if init else 1)), **settings),
            about,
            init,
            where,
        )
    if state.name != name:
        raise InputError(
            f"the weights to go on from are a {state.name}, not a {name}; give --model {state.name}"
        )
    if state.recipe.patch % state.network.multiple:
        raise InputError(f"{name} needs a --patch that is a multiple of {state.network.multiple}")
    max_time = max_time or (math.inf if state.recipe.steps else DEFAULT_SECONDS)

    pool = Pool(train_set, where, state.recipe.seed)
    pool.check()
    pairs = Pairs(state.recipe.patch, state.recipe.seed, where)
    held_out = _validation_batches(val_set, Pairs(VALIDATION_PATCH, state.recipe.seed, where), state.recipe)
    dataset.save(entries, beside(out, "split.csv"))
    with _signals() as caught:
        _run(state, pool, pairs, held_out, out, max_time, caught, runtime.quiet)
    return caught[0] if caught else None


def _begin(name: str, recipe: Recipe, about: dict[str, Any], init: Path | None, where: torch.device) -> State:
    torch.manual_seed(recipe.seed)
    if init:
        card, network = checkpoint.load(init, where)
        name = card.network
    else:
        network = names.build(name, {}).place(where)
        if network.symmetric:
            symmetry.initialise(network)
        for layer in network.output_layers():
            for parameter in layer.parameters():
                torch.nn.init.zeros_(parameter)
    return State(name, network, Optimiser(network), recipe, about)


def _run(
    state: State,
    pool: Pool,
    pairs: Pairs,
    held_out: list[Batch],
    out: Path,
    max_time: float,
    caught: list[int],
    quiet: bool,
) -> None:
    recipe, progress = state.recipe, state.progress
    began, deadline = time.monotonic() - progress.seconds, progress.seconds + max_time
    recent: list[float] = []
    rate = 0.0

    def done() -> float:
        return progress.step / recipe.steps if recipe.steps else progress.seconds / deadline

    def validate() -> None:
        loss, gain = _validate(state.network, held_out)
        mean = float(np.mean(recent)) if recent else None
        progress.log.append(
            {
                "step": progress.step,
                "seconds": round(progress.seconds, 1),
                "rate": rate,
                "train_loss": mean,
                "val_loss": loss,
                "val_gain_db": gain,
            }
        )
        recent.clear()
        if progress.best is None or loss < progress.best or not out.exists():
            progress.best = loss
            state.save_best(out)
        state.save(out)
        bar.set_postfix_str(f"{gain:+.2f} dB")

    layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(total=1.0, initial=min(done(), 1), bar_format=layout, disable=quiet or None) as bar:
        if not progress.log:
            validate()
        while done() < 1 and progress.seconds < deadline and not caught:
            pool.turn(progress.step // STEPS_PER_TURN)
            # Seeded by the step, so that a resumed run sees the same patches as an unbroken one.
            rng = np.random.default_rng([recipe.seed, 1, progress.step])
            batch = Batch.join([pairs.make(pool.pick(rng), rng, augment=True) for _ in range(recipe.batch)])
            rate = recipe.rate * min((progress.step + 1) / WARM_UP, 1, (1 - done()) / DECAY)
            recent.append(_step(state, batch, rate))
            progress.step += 1
            progress.seconds = time.monotonic() - began
            bar.update(min(done(), 1) - bar.n)
            if progress.step % recipe.validate_every == 0:
                validate()
        if caught:
            state.save(out)
        elif recent:
            validate()
    best = min(progress.log, key=lambda row: row["val_loss"] or 0)
    log.info(
        "%s: %+.2f dB over the linear start on validation, at step %d of %d",
        out,
        best["val_gain_db"],
        best["step"],
        progress.step,
    )


def _restore(network: Network, batch: Batch) -> Tensor:
    with device.autocast(batch.start.device):
        residual = wrapper.residuals(network, batch.start, batch.context)[0]
    return wrapper.combine(batch.start, residual, batch.trust, batch.context)


def _step(state: State, batch: Batch, rate: float) -> float:
    network = state.network.train()
    loss = losses.relative(_restore(network, batch), batch.target, batch.start)
    network.zero_grad()
    loss.backward()
    if network.symmetric:
        symmetry.constrain_gradients(network)
    size = torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
    if not (loss + size).isfinite():
        raise InputError(
            f"the loss is not finite at step {state.progress.step + 1}; "
            "what was saved before is intact, so --resume with a lower --rate"
        )
    state.optimiser.step(rate)
    return loss.item()


def _validation_batches(entries: Sequence[Entry], pairs: Pairs, recipe: Recipe) -> list[Batch]:
    """The same patches at every validation, spread evenly over the scans."""
    rng = np.random.default_rng([recipe.seed, 2])
    made = []
    for number, entry in enumerate(entries):
        scan = Scan.load(entry, pairs.device)
        made += [
            pairs.make(scan, rng, augment=False)
            for _ in range(number, recipe.validation_patches, len(entries))
        ]
    return [Batch.join(made[i : i + recipe.batch]) for i in range(0, len(made), recipe.batch)]


@torch.no_grad()
def _validate(network: Network, batches: list[Batch]) -> tuple[float, float]:
    """Return the mean loss, and the patches' mean gain over the linear start in dB."""
    images = torch.cat([_restore(network.eval(), batch) for batch in batches])
    whole = Batch.join(batches)
    before, after = (losses.patch_errors(x, whole.target) + 1e-8 for x in (whole.start, images))
    return losses.relative(images, whole.target, whole.start).item(), (
        10 * (before / after).log10()
    ).mean().item()


@contextmanager
def _signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM, so that the loop can stop between steps."""
    caught: list[int] = []
    previous = {
        s: signal.signal(s, lambda number, _: caught.append(number)) for s in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)

"""The training loop."""

import logging
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from tqdm import tqdm

from mrsr.cohort import manifests
from mrsr.cohort.manifests import Entry
from mrsr.io import images
from mrsr.neural import device
from mrsr.neural.data import datasets
from mrsr.neural.training import distributed, losses
from mrsr.neural.training.recipe import RECIPES
from mrsr.neural.training.schedule import Schedule
from mrsr.neural.training.state import State, beside
from mrsr.neural.training.step import Stepper
from mrsr.neural.training.validation import Validation
from mrsr.utils.errors import InputError
from mrsr.utils.runtime import Runtime

log = logging.getLogger(__name__)

FINE_TUNING = 0.2  # of the recipe's rate
# Of a patch at a network's coarsest scale. Below it, torch's bfloat16 kernel gradients on a CPU read
# memory that was never written.
MIN_SIDE = 3


@dataclass(frozen=True)
class Request:
    """What the user asked for. `settings` override the recipe's, or those of a resumed run."""

    model: str
    out: Path
    recipe: str | None
    settings: dict[str, Any]
    max_time: float | None = None
    init: Path | None = None
    resume: bool = False
    task: str | None = None


@device.memory_errors()
def train(request: Request, entries: Sequence[Entry], runtime: Runtime) -> int:
    """Train, keeping the best weights in `request.out`. Return the signal that stopped the run, or 0."""
    manifest = beside(request.out, "split.csv")
    if request.resume and manifest.exists():
        entries = manifests.as_before(entries, manifest)
    train_set, val_set = ([e for e in entries if e.split == split] for split in ("train", "val"))
    with distributed.joined(runtime.device) as processes:
        state = _state(request, processes.device)
        state.about |= {
            "train_scans": len(train_set),
            "val_scans": len(val_set),
            "device": processes.device.type,
        }
        recipe = state.recipe
        loss = losses.build(recipe.loss, recipe.features, processes.device)
        dataset = datasets.build(train_set, recipe, processes.device)
        loop = Loop(
            state,
            Stepper(state, dataset, loss, processes),
            Validation(val_set, dataset, recipe, processes.device),
            loss,
            Schedule.from_recipe(recipe, len(train_set), state.progress, request.max_time),
            processes,
            request.out,
        )
        if processes.rank == 0:
            manifests.save([replace(entry, path=entry.path.absolute()) for entry in entries], manifest)
            subjects = [len({entry.subject for entry in part}) for part in (train_set, val_set)]
            log.info("training on %d subjects, validating on %d", *subjects)
            if recipe.task != "denoise":
                _note_thick_slices(train_set)
        return loop.run(runtime.quiet or processes.rank > 0)


def _note_thick_slices(entries: Sequence[Entry]) -> None:
    voxels = {entry.path: images.read_grid(entry.path).voxel for entry in entries}
    if thick := [path for path, voxel in voxels.items() if voxel.max() >= 2 * voxel.min()]:
        log.warning(
            "%d of the scans have thick slices, such as %s; they teach nothing of the detail between slices",
            len(thick),
            thick[0],
        )


def _state(request: Request, where: torch.device) -> State:
    if request.resume and beside(request.out, "state.safetensors").exists():
        state = State.load(request.out, where)
        asked = (asdict(RECIPES[request.recipe]) if request.recipe else {}) | request.settings
        if (task := state.recipe.task) != (request.task or task):
            raise InputError(f"{request.out}: its run has --task {task}; choose another --out")
        for fixed in ("wrapper", "factors", "loss", "optimiser", "weights", "seed"):
            if asked.get(fixed, was := getattr(state.recipe, fixed)) != was:
                raise InputError(
                    f"{request.out}: its run has --{fixed} {was}; to change that, start from it with --init"
                )
        state.recipe = replace(state.recipe, **request.settings)
    elif request.out.exists():
        raise InputError(
            f"{request.out}: it exists; continue its run with --resume, or remove it to start anew"
        )
    else:
        recipe = RECIPES[request.recipe or "default"]
        recipe = replace(recipe, rate=recipe.rate * (FINE_TUNING if request.init else 1))
        state = State.begin(request.model, replace(recipe, **request.settings), request.init, where)
    if state.name != request.model:
        raise InputError(f"the weights to go on from are a {state.name}'s; give --model {state.name}")
    multiple = state.network.multiple
    if state.recipe.patch % multiple or state.recipe.patch < MIN_SIDE * multiple:
        raise InputError(
            f"{state.name} needs a --patch that is a multiple of {multiple}, from {MIN_SIDE * multiple} up"
        )
    return state


@dataclass
class Loop:
    state: State
    step: Stepper
    validation: Validation
    loss: losses.Loss
    schedule: Schedule
    processes: distributed.Processes
    out: Path

    def run(self, quiet: bool) -> int:
        progress, schedule = self.state.progress, self.schedule
        recent: list[float] = []
        rate = stopped = 0.0
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        with (
            _signals() as caught,
            tqdm(total=1.0, initial=schedule.done(progress), bar_format=layout, disable=quiet or None) as bar,
        ):
            if not progress.log:
                self._validate(rate, recent)
            began = time.monotonic() - progress.seconds
            while schedule.running(progress) and not stopped:
                rate = schedule.rate(progress)
                recent.append(self.step(rate))
                progress.step += 1
                progress.seconds, stopped = self.processes.highest(
                    time.monotonic() - began, max(caught, default=0)
                )
                bar.update(schedule.done(progress) - bar.n)
                if progress.step % schedule.validate_every == 0 or not schedule.running(progress):
                    self._validate(rate, recent)
                    bar.set_postfix_str(f"{progress.log[-1]['val_gain_db']:+.2f} dB")
            if stopped and self.processes.rank == 0:
                self.state.save(self.out)
        if not quiet:
            best = progress.best
            log.info(
                "%s: %+.2f dB over the linear start on validation, at step %d of %d",
                self.out,
                best["val_gain_db"],
                best["step"],
                progress.step,
            )
        return int(stopped)

    def _validate(self, rate: float, recent: list[float]) -> None:
        progress = self.state.progress
        loss, gain = self.processes.highest(*self.validation.score(self.state.network, self.loss))
        progress.log.append(
            {
                "step": progress.step,
                "seconds": round(progress.seconds, 1),
                "rate": rate,
                "train_loss": fmean(recent) if recent else None,
                "val_loss": loss,
                "val_gain_db": gain,
            }
        )
        recent.clear()
        if self.processes.rank == 0:
            # The state goes first: a checkpoint without one could be neither resumed nor overwritten.
            if not self.out.exists():
                self.state.save(self.out)
            if progress.best is progress.log[-1] or not self.out.exists():
                self.state.save_best(self.out)
            self.state.save(self.out)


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

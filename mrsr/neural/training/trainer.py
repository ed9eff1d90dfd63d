"""The training loop."""

import logging
import signal
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from math import inf
from pathlib import Path
from statistics import fmean

import torch

from mrsr import registry
from mrsr.cohort import manifests
from mrsr.cohort.manifests import Entry
from mrsr.io import images
from mrsr.neural import device
from mrsr.neural.data import datasets
from mrsr.neural.networks.lean import Lean
from mrsr.neural.training import distributed, losses
from mrsr.neural.training.best import BestCheckpoint
from mrsr.neural.training.outputs import LOG_COLUMNS, Outputs
from mrsr.neural.training.recipe import RECIPES
from mrsr.neural.training.request import Request
from mrsr.neural.training.schedule import NEGLIGIBLE, Schedule
from mrsr.neural.training.state import State
from mrsr.neural.training.step import Stepper
from mrsr.neural.training.validation import Validation, patches_asked
from mrsr.utils.errors import InputError, concerning
from mrsr.utils.progress import bar as progress_bar
from mrsr.utils.runtime import Runtime

log = logging.getLogger(__name__)

FINE_TUNING = 0.2  # of the recipe's rate
# Of a patch at a network's coarsest scale. Below it, torch's bfloat16 kernel gradients on a CPU read
# memory that was never written.
MIN_SIDE = 3
# The settings that a resumed run cannot change.
FIXED = ("wrapper", "factors", "loss", "optimiser", "weights", "specialists", "distil", "seed")


@device.memory_errors()
def train(request: Request, entries: Sequence[Entry], runtime: Runtime) -> int:
    """Train, keeping the best weights in `request.out`. Return the signal that stopped the run, or 0.

    `entries` are as `manifests.read` gives them.
    """
    outputs = Outputs(request.out)
    outputs.check(request.scans, entries)
    with distributed.joined(runtime.device) as processes:
        state = _state(request, outputs, processes.device)
        best, recipe = BestCheckpoint(request.out, state), state.recipe
        entries, absent = _split(entries, state, request.scans, outputs)
        train_set, val_set = ([e for e in entries if e.split == split] for split in ("train", "val"))
        loss = losses.build(recipe.loss, recipe.features, processes.device)
        dataset = datasets.build(train_set, recipe, processes.device)
        step = Stepper(state, dataset, loss, processes)
        schedule = Schedule.from_recipe(recipe, len(train_set), state.progress, request.max_time)
        validation, seconds = _validation(val_set, dataset, state, loss, schedule, processes)
        state.about |= {
            "train_scans": len(train_set),
            "val_scans": len(val_set),
            "val_patches": validation.count,
            "val_checksum": float(f"{validation.checksum:.6g}"),
            "device": processes.device.type,
        }
        if processes.rank == 0:
            outputs.save_split(request.scans, [*entries, *absent])
            subjects = [len({entry.subject for entry in part}) for part in (train_set, val_set)]
            log.info("training on %d subjects, validating on %d", *subjects)
            if recipe.task != "denoise":
                _note_thick_slices(train_set)
        loop = Loop(state, step, validation, loss, schedule, processes, outputs, best)
        return loop.run(seconds, runtime.quiet or processes.rank > 0)


def _split(
    entries: Sequence[Entry], state: State, source: Path, outputs: Outputs
) -> tuple[list[Entry], list[Entry]]:
    """Return the scans with their splits, and those of the run's earlier subjects that are now absent."""
    resumed = bool(state.progress.log)
    if resumed and outputs.split.exists():
        return manifests.as_before(entries, outputs.split)
    with concerning(source):
        split = manifests.split(entries, state.recipe.seed)
    if resumed and not entries[0].split:
        sizes = Counter(entry.split for entry in split)
        if any(sizes[name] != state.about[f"{name}_scans"] for name in ("train", "val")):
            raise InputError(
                f"{outputs.split}: it is gone and the scans have changed, so the run's split is unknown; "
                "give a manifest with a split column"
            )
    return split, []


def _validation(
    entries: Sequence[Entry],
    dataset: datasets.PatchDataset,
    state: State,
    loss: losses.Loss,
    schedule: Schedule,
    processes: distributed.Processes,
) -> tuple[Validation, float]:
    """Return a validation of as many of the patches asked for as there is time for, and its likely time."""
    count = asked = patches_asked(state.recipe, len(entries))
    allowed, each = schedule.validation_seconds(state.progress), 0.0
    if allowed < inf:
        trial = Validation(entries[:1], dataset, state.recipe, processes.device, 1)
        # A network's first run also prepares its kernels.
        (each,) = processes.highest(min(trial.seconds(state.network, loss) for _ in range(2)))
        if asked * each > max(allowed, NEGLIGIBLE):
            count = max(int(max(allowed, NEGLIGIBLE) / each), 1)
    if count < asked and processes.rank == 0:
        log.warning("validating on %d of the %d patches, to fit the time allowed", count, asked)
    return Validation(entries, dataset, state.recipe, processes.device, count), count * each


def _note_thick_slices(entries: Sequence[Entry]) -> None:
    voxels = {entry.path: images.read_grid(entry.path).voxel for entry in entries}
    if thick := [path for path, voxel in voxels.items() if voxel.max() >= 2 * voxel.min()]:
        log.warning(
            "%d of the scans have thick slices, such as %s; they teach nothing of the detail between slices",
            len(thick),
            thick[0],
        )


def _state(request: Request, outputs: Outputs, where: torch.device) -> State:
    if request.resume and outputs.state.exists():
        state = State.load(outputs.state, where)
        asked = (asdict(RECIPES[request.recipe]) if request.recipe else {}) | request.overrides
        with concerning(request.out):
            if (task := state.recipe.task) != (request.task or task):
                raise InputError(f"its run has --task {task}; choose another --out")
            for fixed in FIXED:
                if asked.get(fixed, was := getattr(state.recipe, fixed)) != was:
                    raise InputError(
                        f"its run has --{fixed} {was}; to change that, start from it with --init"
                    )
            if request.init and not state.about["init"]:
                raise InputError("its run began with no --init; leave that out, or choose another --out")
            state.revise(request.overrides)
    elif request.resume and request.out.exists():
        raise InputError(
            f"{outputs.state}: it is missing, so the run cannot be resumed; "
            f"to go on from its weights, give --init {request.out} and another --out"
        )
    elif request.out.exists():
        raise InputError(
            f"{request.out}: it exists; continue its run with --resume, or remove it to start anew"
        )
    else:
        recipe = RECIPES[request.recipe or "default"]
        recipe = replace(recipe, rate=recipe.rate * (FINE_TUNING if request.init else 1))
        recipe = replace(recipe, **request.overrides)
        init = None if request.init is None else registry.locate(request.init, recipe.task)
        state = State.begin(request.model, recipe, init, where)
    if state.name != request.model:
        raise InputError(f"the weights to go on from are a {state.name}'s; give --model {state.name}")
    multiple = max(state.network.multiple, Lean.multiple if state.recipe.distil else 1)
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
    outputs: Outputs
    best: BestCheckpoint

    def run(self, validation_seconds: float, quiet: bool) -> int:
        """`validation_seconds` is how long a validation is likely to take."""
        progress = self.state.progress
        recent: list[float] = []
        rate = stopped = 0.0
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        with (
            _signals() as caught,
            progress_bar(
                total=1.0, initial=self.schedule.done(progress), bar_format=layout, quiet=quiet, leave=True
            ) as bar,
        ):
            began = time.monotonic() - progress.seconds

            def tick() -> float:
                """Read the clock, and return any signal; both alike in every process."""
                progress.seconds, signal_number = self.processes.highest(
                    time.monotonic() - began, max(caught, default=0)
                )
                return signal_number

            if not progress.log:
                self._validate(rate, recent)
            elif self.processes.rank == 0:
                self._resume()
            stopped = tick()
            # A new run has timed a validation, with the saving of its files.
            measured = 0 if progress.step else progress.seconds
            schedule = self.schedule.leaving(max(validation_seconds, measured), progress)
            while schedule.running(progress) and not stopped:
                rate = schedule.rate(progress)
                recent.append(self.step(rate))
                progress.step += 1
                stopped = tick()
                bar.update(schedule.done(progress) - bar.n)
                if progress.step % schedule.validate_every == 0 or not schedule.running(progress):
                    self._validate(rate, recent)
                    bar.set_postfix_str(f"{progress.log[-1]['val_gain_db']:+.2f} dB")
                    stopped = tick()
            if self.processes.highest(self.processes.rank == 0 and not self.best.path.exists())[0]:
                self._validate(rate, recent)
            if stopped and self.processes.rank == 0:
                self.state.save(self.outputs)
        if not quiet:
            log.info(
                "%s: %+.2f dB over the initial estimate on validation, at step %d of %d",
                self.best.path,
                self.best.saved["val_gain_db"],
                self.best.saved["step"],
                progress.step,
            )
        return int(stopped)

    def _resume(self) -> None:
        progress = self.state.progress
        # The checkpoint may be gone, or the run killed between saving its state and its checkpoint.
        if progress.log[-1]["step"] == progress.step and (
            not self.best.saved or progress.best is progress.log[-1]
        ):
            self.best.offer()
        if self.schedule.running(progress):
            self.best.rescore(partial(self.validation.score, loss=self.loss), self.processes.device)

    def _validate(self, rate: float, recent: list[float]) -> None:
        progress = self.state.progress
        scores = self.processes.highest(*self.validation.score(self.state.network, self.loss))
        row = progress.step, round(progress.seconds, 1), rate, fmean(recent) if recent else None, *scores
        progress.log.append(dict(zip(LOG_COLUMNS, row, strict=True)))
        recent.clear()
        if self.processes.rank == 0:
            # The state goes first: a checkpoint that it does not know could be neither resumed nor replaced.
            self.state.save(self.outputs)
            self.best.offer()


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

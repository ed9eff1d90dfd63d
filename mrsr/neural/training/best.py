"""The checkpoint of a run: the weights that have validated best, of those that still exist."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from mrsr.io import checkpoint_metadata
from mrsr.neural.inference import checkpoint
from mrsr.neural.networks.base import Network
from mrsr.neural.training.state import State
from mrsr.utils.errors import InputError

log = logging.getLogger(__name__)


class BestCheckpoint:
    """Goes by the file and not by the log, whose best weights are lost if the file is removed."""

    def __init__(self, path: Path, state: State) -> None:
        self.path, self.state = path, state
        self.saved: dict[str, Any] = {}  # the file's account of its training
        if path.exists():
            with checkpoint_metadata.opened(path, "pt") as (metadata, _):
                self.saved = metadata.training
            logged = [(row["step"], row["val_loss"]) for row in state.progress.log]
            if (self.saved.get("step"), self.saved.get("val_loss")) not in logged:
                raise InputError(f"{path}: the run to resume did not write it; move it away to go on")

    def rescore(self, score: Callable[[Network], tuple[float, float]], device: torch.device) -> None:
        """Make the file's loss comparable with those to come, if it is of other scans or patches."""
        if self.saved and self.saved.get("val_checksum") != self.state.about["val_checksum"]:
            loss, gain = score(checkpoint.load(self.path, device, self.state.recipe.task)[1])
            self.saved |= {"val_loss": loss, "val_gain_db": gain}

    def offer(self) -> None:
        """Save the weights that were validated last, if there are no better ones."""
        row, exists = self.state.progress.log[-1], self.path.exists()
        if not exists and (self.saved or self.state.progress.best is not row):
            log.warning(
                "%s: it is gone, so the best weights are now those from step %d on", self.path, row["step"]
            )
        if not exists or not self.saved or row["val_loss"] < self.saved["val_loss"]:
            self.state.save_best(self.path)
            self.saved = dict(row)

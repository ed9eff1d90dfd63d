"""The files of a training run, and what keeps each from replacing something of the user's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mrsr.cohort import manifests
from mrsr.cohort.manifests import Entry
from mrsr.io import files
from mrsr.utils.errors import InputError

LOG_COLUMNS = ("step", "seconds", "rate", "train_loss", "val_loss", "val_gain_db")
FOREIGN = "the run would replace it with a table of its own; rename it, or choose another --out"


@dataclass(frozen=True)
class Outputs:
    best: Path  # the checkpoint, which the others lie beside

    @property
    def state(self) -> Path:
        return self._beside("state.safetensors")

    @property
    def log(self) -> Path:
        return self._beside("log.csv")

    @property
    def split(self) -> Path:
        return self._beside("split.csv")

    def check(self, source: Path, entries: Sequence[Entry]) -> None:
        """Refuse to replace a table that no run wrote. A `source` that gives the split may stand for it."""
        tables = {self.log: LOG_COLUMNS, self.split: manifests.COLUMNS}
        if _same(source, self.split):
            if not entries[0].split:
                raise InputError(f"{source}: {FOREIGN}")
            del tables[self.split]
        for path in filter(Path.is_file, tables):
            with files.reading(path) as stream:
                if stream.readline().strip() not in (b"", ",".join(tables[path]).encode()):
                    raise InputError(FOREIGN)

    def save_split(self, source: Path, entries: Sequence[Entry]) -> None:
        if _same(source, self.split):
            return
        entries = [replace(entry, path=entry.path.absolute()) for entry in entries]
        # With no other file of a run beside it, it is the user's, or this run's from a start that failed.
        alone = self.split.is_file() and not (self.state.exists() or self.log.exists())
        if alone and self.split.stat().st_size and manifests.read(self.split) != entries:
            raise InputError(f"{self.split}: {FOREIGN}")
        manifests.save(entries, self.split)

    def _beside(self, ending: str) -> Path:
        return self.best.with_name(f"{self.best.name.removesuffix('.safetensors')}.{ending}")


def _same(source: Path, output: Path) -> bool:
    return source.exists() and output.exists() and source.samefile(output)

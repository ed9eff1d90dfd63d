"""How mrsr made a volume, and the record in which headers and sidecars store that."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from math import inf
from typing import Any

from mrsr import __version__
from mrsr.image.acquisition import SMOOTH, Origin, Profile
from mrsr.image.kind import Kind
from mrsr.image.quality import Quality


@dataclass(frozen=True)
class RecordedAcquisition:
    """A profile an axis, or None where nothing is known; and the noise, in the scan's units."""

    profiles: tuple[Profile | None, ...] = (None, None, None)
    noise: float = 0.0

    def __post_init__(self) -> None:
        if len(self.profiles) != 3 or not 0 <= self.noise < inf:
            raise ValueError(f"no such acquisition: {self.profiles}, with noise {self.noise}")

    def to_record(self) -> dict[str, Any]:
        """Five digits fit the header's description too."""
        return {
            "kinds": [p and p.kind for p in self.profiles],
            "thickness": [p and float(f"{p.relative_width:.5g}") for p in self.profiles],
            "noise": float(f"{self.noise:.5g}"),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> RecordedAcquisition:
        axes = zip(record["kinds"], record["thickness"], strict=True)
        return cls(
            tuple(Profile(kind, float(width)) if kind else None for kind, width in axes), record["noise"]
        )


PARSERS: dict[str, Callable[[Any], Any]] = {
    "acquisition": RecordedAcquisition.from_record,
    "known_from": Origin,
    "assumed_from": Origin,
    "bands": tuple,
    "kind": Kind,
    "quality": Quality.from_record,
    "source_voxel": lambda sizes: tuple(float(size) for size, _ in zip(sizes, range(3), strict=True)),
}


@dataclass(frozen=True)
class Provenance:
    """The fields' names are the record's keys, so they never change. A field that is None is left out."""

    command: str
    model: str | None = None
    weights: str | None = None  # the checkpoint's SHA-256
    unchanged: bool | None = None  # the scan was already on the grid asked for
    acquisition: RecordedAcquisition | None = None
    known_from: Origin | None = None  # set where `acquisition` is this volume's own, and not its input's
    assumed_from: Origin | None = None  # set where it is its input's
    bands: Sequence[float] | None = None  # of a zero-filled input, as in `AcquisitionParameters`
    kind: Kind | None = None
    guide: str | None = None  # a digest of the guide's voxels
    transform: Sequence[Sequence[float]] | None = None  # from this volume's world to its input's
    sigma: float | None = None  # the noise that `denoise` removed
    residual: bool | None = None  # the volume is that noise
    noise_map: bool | None = None  # or its standard deviation
    pooled: int | None = None  # how many of a series' volumes were denoised together
    method: str | None = None  # of an uncertainty map, as are the next two
    summary: Mapping[str, float | None] | None = None
    variance: bool | None = None
    stacks: Sequence[Mapping[str, Any]] | None = None  # what `fuse` found of each, in the order given
    quality: Quality | None = None
    source_voxel: Sequence[float] | None = None  # the input's, in mm
    source_command: str | None = None  # that which made the input, if mrsr did
    settings: str | None = None  # a hash of the options and weights
    source: str | None = None  # a digest of the input's voxels
    metadata: str | None = None  # a digest of its position, its own record and the files beside it
    tables: Sequence[str] | None = None  # a digest of each table written beside this volume
    version: str = __version__
    # Found on reading, and never stored: another tool has saved the file and kept the header.
    rewritten: bool = field(default=False, compare=False)

    @property
    def own_acquisition(self) -> RecordedAcquisition:
        """What is on record about this volume itself. A restored scan's record describes its input."""
        own = self.command == "downsample" or self.known_from is not None
        return self.acquisition if own and self.acquisition else RecordedAcquisition()

    def profiles(self) -> str:
        """The acquisition's, in words; empty if it has none."""
        profiles = self.acquisition.profiles if self.acquisition else ()
        axes = zip(profiles, self.bands or (1, 1, 1), strict=False)
        return ", ".join(f"{p} ({band:.0%} measured)" if band < 1 else str(p) for p, band in axes if p)

    def assumptions(self) -> str:
        """In one line, what restoring the scan assumed, and from where; empty if nothing."""
        if self.kind is Kind.LABELS and not self.unchanged:
            return "resampled as labels; give --kind magnitude if it is a scan"
        if not (self.acquisition and self.assumed_from):
            return ""
        if self.kind is Kind.SIGNED and self.acquisition.profiles == (SMOOTH,) * 3:
            return "a CT or a smooth or noisy signed map: only interpolated, unless --acquisition is given"
        words = (
            f"assumed {self.profiles()} from {self.assumed_from}, and noise of {self.acquisition.noise:.3g}"
        )
        words += " in a signed map" * (self.kind is Kind.SIGNED) + " in a map" * (self.kind is Kind.MAP)
        if self.acquisition.profiles == (SMOOTH,) * 3:
            return f"{words}; so it is only interpolated, unless --acquisition names a blur"
        return words

    def measuring(self, **figures: float | None) -> Provenance:
        """Return it with these fields of its `quality` set."""
        return replace(self, quality=replace(self.quality or Quality(), **figures))

    def method_record(self) -> dict[str, Any]:
        """The part of the record that names the method."""
        return {key: value for key in ("command", "model", "weights") if (value := getattr(self, key))}

    def to_record(self) -> dict[str, Any]:
        record = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        record["acquisition"] = self.acquisition and self.acquisition.to_record()
        record["quality"] = self.quality and self.quality.to_record()
        return {key: value for key, value in record.items() if value is not None}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Provenance:
        """A value that cannot be read, such as a later version's, is left out."""
        values = {each.name: record[each.name] for each in fields(cls) if each.name in record}
        for key, parse in PARSERS.items():
            with suppress(KeyError, TypeError, ValueError):
                values[key] = parse(values.pop(key))
        return cls(**values)

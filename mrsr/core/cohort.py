"""Many scans: finding them in folders, and naming an output for each."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from mrsr.core import bids, nifti
from mrsr.core.errors import InputError, concerning

log = logging.getLogger(__name__)

NOT_SOURCES = {"derivatives", "sourcedata", "code"}  # folders of a BIDS data set


@dataclass(frozen=True)
class Destination:
    """A folder for one kind of output, and the BIDS entities that its names gain."""

    folder: Path
    labels: Mapping[str, str]


@dataclass(frozen=True)
class Job:
    source: str
    targets: tuple[str, ...]  # the output, then any second one
    in_folder: bool = False  # whether it was found in a folder, and so gets sidecars


def scans_in(folder: Path, skipped: Sequence[Path] = ()) -> list[Path]:
    """The scans under `folder`, relative to it. Links are followed; hidden files and derivatives are not."""
    found = list(_walk(folder, {path.resolve() for path in skipped}))
    wanted = [path.relative_to(folder) for path in found if not bids.NOT_INTENSITY.search(nifti.stem(path))]
    if len(wanted) < len(found):
        log.info("%s: left out %d masks, labels and phase images", folder, len(found) - len(wanted))
    return wanted


def _walk(folder: Path, closed: set[Path]) -> Iterator[Path]:
    closed = closed | {folder.resolve()}
    with concerning(folder):
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    for path in (Path(entry) for entry in entries if not entry.name.startswith(".")):
        if not path.is_dir():
            yield from [path] * path.name.lower().endswith(nifti.SUFFIXES)
        elif path.name not in NOT_SOURCES and path.resolve() not in closed:
            yield from _walk(path, closed)


def plan(
    inputs: Sequence[str], destinations: Sequence[Destination], patterns: Sequence[str], kept: Sequence[str]
) -> list[Job]:
    """Return a job a scan. No output may be another's, or replace an input or one of the files `kept`."""
    jobs: dict[tuple[str, ...], Job] = {}
    for source, place, in_folder in _sources(inputs, destinations):
        if not patterns or any(Path(source).match(pattern) for pattern in patterns):
            stem, ending = nifti.stem(source), ".nii" if source.lower().endswith(".nii") else ".nii.gz"
            named = in_folder and bids.is_name(stem)
            targets = tuple(
                str(to.folder / place / ((bids.derived(stem, to.labels) if named else stem) + ending))
                for to in destinations
            )
            jobs.setdefault((os.path.abspath(source), *targets), Job(source, targets, in_folder))  # noqa: PTH100
    if not jobs:
        cause = "none fits --match" if patterns else f"their names must end in {', '.join(nifti.SUFFIXES)}"
        raise InputError(f"{inputs[0]}: no scans found; {cause}")
    _check_apart(list(jobs.values()), kept)
    return list(jobs.values())


def _sources(inputs: Sequence[str], destinations: Sequence[Destination]) -> Iterator[tuple[str, Path, bool]]:
    """Yield each scan, the subfolder for its outputs, and whether it was found in a folder."""
    for name in inputs:
        folder = Path(name)
        if not folder.is_dir():
            yield name, Path(), False
            continue
        if any(to.folder.resolve() == folder.resolve() for to in destinations):
            raise InputError(f"{folder}: outputs would mix with its scans; choose another --out-dir")
        found = scans_in(folder, [to.folder for to in destinations])
        # A subject's folder, or a part of it, keeps its place in the data set.
        parts = Path(os.path.abspath(folder)).parts[-3:]  # noqa: PTH100
        first = next((n for n, part in enumerate(parts) if part.startswith("sub-")), len(parts))
        yield from ((str(folder / path), Path(*parts[first:], path.parent), True) for path in found)


def _check_apart(jobs: Sequence[Job], kept: Sequence[str]) -> None:
    def key(path: str | Path) -> str:
        # Some file systems ignore case, and how an accent is spelt.
        return normalize("NFC", os.path.realpath(path)).casefold()

    inputs = {key(path) for job in jobs for path in (job.source, nifti.sibling(job.source, ".json"))}
    inputs.update(map(key, kept))
    makers: dict[str, str] = {}
    for job in jobs:
        for target in job.targets:
            for path in (target, *[str(nifti.sibling(target, ".json"))] * job.in_folder):
                if (place := key(path)) in inputs:
                    raise InputError(
                        f"{job.source}: its output would replace an input; choose another --out-dir"
                    )
                if place in makers:
                    raise InputError(
                        f"{makers[place]} and {job.source} would both become {path}; "
                        "give the folder that holds both, or run them apart"
                    )
                makers[place] = job.source

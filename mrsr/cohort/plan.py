"""Many scans: finding them in folders, and naming an output for each."""

import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from mrsr.io import bids, files
from mrsr.utils.errors import InputError, concerning

log = logging.getLogger(__name__)

NOT_SOURCES = {"derivatives", "sourcedata"}  # folders of a BIDS data set
NOT_ANATOMY = {"func", "dwi", "fmap", "perf", "pet"}
# Labels and angles, which must be neither smoothed nor interpolated, as BIDS and the usual tools name them.
NOT_INTENSITY = re.compile(
    r"_part-phase_|(^|[_+.-])((brain|deface)?mask|[ad]?seg|probseg|labels?|ph|phase(diff|1|2)?|fieldmap)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Destination:
    """A folder for one kind of output, and the BIDS entities that its names gain."""

    folder: Path
    labels: Mapping[str, str]


@dataclass(frozen=True)
class Job:
    source: str
    targets: tuple[str, ...]  # the output, then any second one
    roots: tuple[Path, ...] = ()  # the targets' destinations, if it was found in a folder


def scans_in(folder: Path, skipped: Sequence[Path] = (), anatomy_only: bool = False) -> list[Path]:
    """The scans under `folder`, relative to it. Links are followed; hidden files and derivatives are not."""

    def without(paths: list[Path], unwanted: Callable[[Path], object], kind: str) -> list[Path]:
        if dropped := list(filter(unwanted, paths)):
            log.info("%s: left out %d %s, such as %s", folder, len(dropped), kind, dropped[0])
        return [path for path in paths if not unwanted(path)]

    found = [path.relative_to(folder) for path in _walk(folder, {path.resolve() for path in skipped})]
    found = without(found, lambda p: NOT_INTENSITY.search(files.stem(p)), "masks, labels or phase images")
    return without(
        found, lambda p: anatomy_only and NOT_ANATOMY & {*p.parts}, "scans that are not anatomical"
    )


def _walk(folder: Path, closed: set[Path]) -> Iterator[Path]:
    closed = closed | {folder.resolve()}
    with concerning(folder):
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    for path in paths:
        if path.is_dir():
            if path.name not in NOT_SOURCES and path.resolve() not in closed:
                yield from _walk(path, closed)
        elif path.name.lower().endswith(files.SUFFIXES):
            yield path


def plan(
    inputs: Sequence[str],
    destinations: Sequence[Destination],
    patterns: Sequence[str],
    kept: Sequence[str],
    anatomy_only: bool,
) -> list[Job]:
    """Return a job a scan. No output may be another's, or replace an input or one of the files `kept`.

    With `anatomy_only`, a folder's functional and like scans are taken only if `patterns` choose them.
    """
    jobs: dict[tuple[str, ...], Job] = {}
    for source, place in _sources(inputs, destinations, anatomy_only and not patterns):
        if not patterns or any(fnmatchcase(f"/{source}", f"*/{pattern}") for pattern in patterns):
            stem, ending = files.stem(source), ".nii" if source.lower().endswith(".nii") else ".nii.gz"
            named = place and bids.is_name(stem)
            targets = tuple(
                str(to.folder / (place or "") / ((bids.derived(stem, to.labels) if named else stem) + ending))
                for to in destinations
            )
            roots = tuple(to.folder for to in destinations if place)
            jobs.setdefault((os.path.normpath(source), *targets), Job(source, targets, roots))
    if not jobs:
        cause = "none fits --match" if patterns else f"their names must end in {', '.join(files.SUFFIXES)}"
        raise InputError(f"{inputs[0]}: no scans found; {cause}")
    _check_apart(list(jobs.values()), kept)
    return list(jobs.values())


def _sources(
    inputs: Sequence[str], destinations: Sequence[Destination], anatomy_only: bool
) -> Iterator[tuple[str, Path | None]]:
    """Yield each scan and, if it was found in a folder, the subfolder for its outputs."""
    for name in inputs:
        folder = Path(name)
        if not folder.is_dir():
            yield name, None
            continue
        if any(to.folder.resolve() == folder.resolve() for to in destinations):
            raise InputError(f"{folder}: outputs would mix with its scans; choose another --out-dir")
        above = Path(os.path.normpath(folder.absolute())).parts[-3:]
        for path in scans_in(folder, [to.folder for to in destinations], anatomy_only):
            # A subject's folder, or a part of it, keeps its place in the data set.
            subject = path.name.split("_")[0]
            outside = subject.startswith("sub-") and subject in above and subject not in path.parts
            yield str(folder / path), Path(*above[above.index(subject) :] if outside else (), path.parent)


def _check_apart(jobs: Sequence[Job], kept: Sequence[str]) -> None:
    inputs = {
        files.identity(path) for job in jobs for path in (job.source, files.sibling(job.source, ".json"))
    }
    inputs.update(map(files.identity, kept))
    makers: dict[str, Job] = {}
    for job in jobs:
        sidecars = [files.sibling(target, ".json") for target in job.targets if job.roots]
        for path in (*map(Path, job.targets), *sidecars):
            if (place := files.identity(path)) in inputs:
                raise InputError(f"{job.source}: its output would replace an input; choose another --out-dir")
            if makers.get(place) is job:
                raise InputError(f"both outputs of {job.source} would be {path}; give each its own folder")
            if place in makers:
                remedy = "choose one with --match" if job.roots else "give the folder that holds both"
                raise InputError(
                    f"{makers[place].source} and {job.source} would both make {path}; "
                    f"{remedy}, or run them apart"
                )
            makers[place] = job

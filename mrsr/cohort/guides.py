"""Each scan's own guide in a BIDS data set."""

import re
from pathlib import Path

import numpy as np

from mrsr.cohort.protocol import Protocol
from mrsr.image.field import transformed, within
from mrsr.image.grid import Grid
from mrsr.io import bids, files, images
from mrsr.utils.errors import InputError

SUFFIX = re.compile(r"[A-Za-z0-9]+")
SIMILAR = 1.5  # the ratio within which two guides are as sharp, or cover as much


def is_suffix(name: str) -> bool:
    """Whether a `guide` names a contrast, such as T1w, and not a file."""
    return bool(SUFFIX.fullmatch(name)) and not Path(name).is_file()


def find(scan: str | None, suffix: str) -> Path:
    """The session's scan with this suffix. Of several, the best."""
    if scan is None or not bids.is_name(stem := files.stem(scan)):
        raise InputError(f"its name is not BIDS, so its {suffix} cannot be found; give --guide a file")
    session = _session(stem)
    folder = Path(scan).absolute().parent
    found = [
        path
        for place in dict.fromkeys([folder, folder.parent / "anat"])
        for ending in (".nii", ".nii.gz")
        for path in sorted(place.glob(f"{session[0]}_*{suffix}{ending}"))
        if (name := files.stem(path)).endswith(f"_{suffix}")
        and _session(name) == session
        and not re.search("_part-(?!mag)", name)
    ]
    if not found:
        raise InputError(
            f"its session has no {suffix} to guide it; leave it out with --match, or drop --guide"
        )
    return _best(found, images.read_grid(scan)) if found[1:] else found[0]


def _best(paths: list[Path], scan: Grid) -> Path:
    """It covers the scan and has thin slices. It has no contrast agent, whose vessels would leave a trace."""
    protocols = {path: Protocol.of(path) for path in paths}
    paths = [path for path in paths if not protocols[path].is_localiser] or paths
    grids = {path: images.read_grid(path) for path in paths}
    shares = {path: _covered(scan, grid) for path, grid in grids.items()}
    sides = {
        p: sorted(grids[p].voxel.round(2), reverse=True)
        for p in paths
        if SIMILAR * shares[p] >= max(shares.values())
    }
    sharp = [path for path, own in sides.items() if own[0] <= SIMILAR * min(sides.values())[0]]
    return min(sharp, key=lambda path: (bool(protocols[path].enhanced), sides[path]))


def _covered(scan: Grid, guide: Grid) -> float:
    """The share of the scan's field of view that lies in the guide's."""
    points = scan.scaled(np.divide(scan.shape, 12))
    at = transformed(points.affine, np.indices(points.shape, np.float32).reshape(3, -1))
    return float(within(at, [guide.outline]).mean())


def partners(scan: str | None, suffix: str) -> tuple[str, ...]:
    """The scan's guide, if it has one other than itself. A lack is reported only if the scan needs one."""
    try:
        found = find(scan, suffix)
    except InputError:
        return ()
    return () if scan and files.is_same(found, scan) else (str(found),)


def _session(stem: str) -> list[str]:
    return [part for part in stem.split("_") if part.startswith(("sub-", "ses-"))]

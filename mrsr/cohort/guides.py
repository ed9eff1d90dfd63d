"""Each scan's own guide in a BIDS data set."""

import re
from pathlib import Path

from mrsr.io import bids, files, images
from mrsr.utils.errors import InputError

SUFFIX = re.compile(r"[A-Za-z0-9]+")


def is_suffix(name: str) -> bool:
    """Whether a `guide` names a contrast, such as T1w, and not a file."""
    return bool(SUFFIX.fullmatch(name)) and not Path(name).is_file()


def find(scan: str | None, suffix: str) -> Path:
    """The session's scan with this suffix. Of several, the one whose voxels' longest side is shortest."""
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
    return min(found, key=lambda path: sorted(images.read_grid(path).voxel.round(2), reverse=True))


def partners(scan: str | None, suffix: str) -> tuple[str, ...]:
    """The scan's guide, if it has one other than itself. A lack is reported only if the scan needs one."""
    try:
        found = find(scan, suffix)
    except InputError:
        return ()
    return () if scan and files.is_same(found, scan) else (str(found),)


def _session(stem: str) -> list[str]:
    return [part for part in stem.split("_") if part.startswith(("sub-", "ses-"))]

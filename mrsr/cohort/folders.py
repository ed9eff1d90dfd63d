"""Finding the scans' files in a folder, each once."""

import logging
from collections.abc import Sequence
from pathlib import Path

from mrsr.io import files
from mrsr.utils.errors import concerning

log = logging.getLogger(__name__)

NOT_SOURCES = {"derivatives", "sourcedata"}  # folders of a BIDS data set
UNREAD = (".nrrd", ".nhdr", ".mha", ".mhd", ".mif", ".mif.gz", ".mih", ".gipl", ".gipl.gz", ".dcm", ".ima")


def search(folder: Path, skipped: Sequence[Path] = ()) -> list[Path]:
    """The images under `folder`, relative to it. Hidden files, derivatives and `skipped` are left out.

    A link to a folder outside is followed only if `folder` is a collection of links, with no scan of its own.
    """
    seen = {path.resolve() for path in skipped}
    found, outward = _tree(folder, seen)
    if not any(map(files.suffix, found)):
        links, outward = outward, []
        for link in links:
            scans, further = ([], [link]) if link.resolve() in folder.resolve().parents else _tree(link, seen)
            found, outward = found + scans, outward + further
    if outward := [link for link in outward if link.resolve() not in seen]:
        message = "%s: left out %d links to folders outside it, such as %s; name those as inputs to take them"
        log.warning(message, folder, len(outward), outward[0].relative_to(folder))
    if unread := [path for path in found if not files.suffix(path)]:
        message = "%s: left out %d files of formats that are not read, such as %s; convert them to NIfTI"
        log.warning(message, folder, len(unread), unread[0].relative_to(folder))
        found = list(filter(files.suffix, found))
    real = {path.resolve() for path in found if not path.is_symlink()}
    return sorted(p.relative_to(folder) for p in found if not (p.is_symlink() and p.resolve() in real))


def _tree(root: Path, seen: set[Path]) -> tuple[list[Path], list[Path]]:
    """The images inside `root`, and the links that lead out of it. Adds its folders to `seen`."""
    found: list[Path] = []
    outward: list[Path] = []
    # Links wait, so that a folder with several names is found under its own.
    folders, links = [root], list[Path]()
    while folders or links:
        folder = (folders or links).pop(0)
        if folder.resolve() in seen:
            continue
        seen.add(folder.resolve())
        with concerning(folder):
            for path in sorted(path for path in folder.iterdir() if not path.name.startswith(".")):
                if not path.is_dir():
                    found += [path] * (_is_image(path) or path.name.lower().endswith(UNREAD))
                elif path.name not in NOT_SOURCES:
                    inside = path.resolve().is_relative_to(root.resolve())
                    (outward if not inside else links if path.is_symlink() else folders).append(path)
    return found, outward


def _is_image(path: Path) -> bool:
    """A pair is known by its header. A dead link counts, so that its scan is reported missing."""
    if files.suffix(path) not in files.STREAMED + files.NAMED:
        return False
    if files.is_stream(path):
        log.warning("%s: left out, since it is a pipe or a device", path)
    return not files.is_stream(path)

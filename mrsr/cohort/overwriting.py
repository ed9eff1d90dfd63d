"""Whether the file at an output's name may be replaced, and whether it need be."""

from contextlib import suppress
from pathlib import Path

from mrsr.cohort.plan import Job
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume
from mrsr.io import digests, files, images
from mrsr.utils.errors import DamagedError, InputError

REMEDY = "choose another name or folder, or replace it with --force"


def foreign(path: files.Location) -> InputError:
    return InputError(f"{path}: it is a file that mrsr did not make; {REMEDY}")


def check_plain(path: files.Location) -> None:
    """Refuse to write unasked into a named pipe, which would wait for a reader."""
    if files.is_stream(path):
        raise InputError(f"{path}: it is a folder, a pipe or a device; move it away")


def at_named_output(target: str, source: str, force: bool) -> Provenance | None:
    """The record of what `IN OUT` is to replace, which must be mrsr's, empty, or `IN` itself."""
    if files.is_stream(target) or not Path(target).exists() or not Path(target).stat().st_size:
        return None
    provenance = None
    with suppress(InputError):
        provenance = images.read_provenance(target)
        provenance = provenance and images.read_provenance(target, verify=True)
    if not (force or files.is_same(source, target)):
        if provenance is None:
            raise foreign(target)
        check_as_written(provenance, target)
    return provenance


def check_as_written(earlier: Provenance, target: str) -> None:
    """A mask or a defaced copy often keeps the header of the output that it came from."""
    if earlier.rewritten:
        raise InputError(f"{target}: another tool or a pipe wrote it, with a header of mrsr's; {REMEDY}")


def check_same_sort(earlier: Provenance, new: Provenance, target: str) -> None:
    """Outside BIDS, all of a scan's outputs have its name."""
    if _sort(earlier) != _sort(new):
        raise InputError(f"{target}: it is {_sort(earlier)}, and not {_sort(new)}; {REMEDY}")


def _sort(record: Provenance) -> str:
    maps = {
        "a residual": record.residual,
        "a noise map": record.noise_map,
        "an uncertainty map": record.method,
    }
    # The mean that `uncertainty` writes is a restored scan.
    return next(filter(maps.get, maps), f"an output of {record.command.replace('uncertainty', 'infer')}")


def in_folder(target: str, force: bool) -> Provenance | None:
    """The record of a cohort's output that is already there and whole."""
    check_plain(target)
    if not Path(target).exists():
        return None
    try:
        if provenance := images.read_provenance(target, verify=True):
            return provenance
    except DamagedError:
        # mrsr never leaves half a file under its own name, but an interrupted copy may.
        return None
    except InputError:
        pass
    if force:
        return None
    raise foreign(target)


def is_current(earlier: Provenance, target: str, scan: Volume, job: Job, force: bool) -> bool:
    """Whether the scan, as it now is, made the output at `target`. Refuse another scan's output."""
    source = job.source
    if earlier.source is None:
        return Path(source).stat().st_mtime <= Path(target).stat().st_mtime
    now = digests.of_scan(scan, source, job.partners)
    if earlier.source != now["source"] and not force:
        raise InputError(f"{target}: mrsr made it from other voxels than those of {source}; {REMEDY}")
    return (earlier.source, earlier.metadata) == (now["source"], now["metadata"])

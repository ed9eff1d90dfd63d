"""The files that go beside an output: its sidecar, its gradient tables and its ASL context."""

import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mrsr.cohort import derivatives, overwriting
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume
from mrsr.io import bids, digests, files, gradients, sidecar, sidecar_fields
from mrsr.utils.errors import InputError

log = logging.getLogger(__name__)

# What each file is to hold; None where it is to be removed.
Changes = dict[Path, bytes | None]


def prepare(
    source: str,
    scan: Volume,
    target: str,
    result: Volume,
    earlier: Provenance | None,
    force: bool,
    renamed: Mapping[str, str] | None = None,
) -> tuple[Volume, Changes]:
    """Return `result` with its tables on record, and what must change beside it. Nothing is written.

    `earlier` is the record of the output that it replaces. `renamed` is given for a scan from a folder, and
    maps the names of that folder's scans to their outputs'.
    """
    # A noise map is one volume, so the lists of a series' volumes are not its own.
    listed = source != files.PIPE and not (result.provenance and result.provenance.noise_map)
    originals = gradients.beside(source) if listed else {}
    if files.is_stream(target):
        if originals and not result.grid_in_source.is_parallel_to(scan.grid):
            log.warning(
                "%s: its gradient directions do not fit the new grid; write a file to turn them", source
            )
        return result, {}
    tables = {
        end: gradients.carried(path, scan.grid, result.grid_in_source) for end, path in originals.items()
    }
    together = source != files.PIPE and files.is_same(Path(source).parent, Path(target).parent)
    together = together and files.stem(source) == files.stem(target)
    in_place = together and files.is_same(source, target)
    if together and not in_place:
        _check_shared(originals, tables, target)
        return result, {}
    wanted = gradients.placed(tables, source, target)
    if listed and (contexts := bids.asl_contexts(Path(source))) and not in_place:
        wanted[bids.asl_context_for(Path(target))] = files.held(contexts[-1])
    result = result.noting(tables=[digests.of_bytes(table) for table in wanted.values() if table] or None)
    known = {
        *(earlier and earlier.tables or ()),
        *(digests.of_bytes(files.held(p)) for p in originals.values()),
    }
    changes: Changes = {}
    for path, table in wanted.items():
        held = _held(path)
        if held == table or (held is None and table is None):
            continue
        if not held or digests.of_bytes(held) in known or (force and (table or source != files.PIPE)):
            changes[path] = table
        # A pipe's tables are the user's to bring.
        elif source != files.PIPE:
            raise overwriting.foreign(path)

    path, text = files.sibling(target, ".json"), _sidecar(source, scan, target, result, in_place, renamed)
    held = _held(path)
    if held is None and text is None:
        return result, changes
    if not held or _is_mrsrs(held) or in_place or (force and (text or Path(target).exists())):
        changes[path] = text
    elif text:
        raise overwriting.foreign(path)
    return result, changes


def are_whole(earlier: Provenance, target: str, source: str, from_folder: bool) -> bool:
    """Whether the tables and the sidecar that went with an output are still beside it."""
    tables = [*gradients.beside(target), *bids.asl_contexts(Path(target))]
    if len(tables) < len(earlier.tables or ()):
        return False
    if earlier.source is None or files.sibling(target, ".json").exists():
        return True
    return not _needs_sidecar(sidecar.fields(source), target, from_folder)


def _needs_sidecar(found: Mapping[str, Any], target: str, from_folder: bool) -> bool:
    return bool(found) or (from_folder and bids.is_name(files.stem(target)))


def _held(path: Path) -> bytes | None:
    if not os.path.lexists(path):
        return None
    overwriting.check_plain(path)
    return files.held(path)


def _check_shared(originals: Mapping[str, Path], tables: Mapping[str, bytes], target: str) -> None:
    """An output that differs from its input only in its suffix shares the files beside it, which stay."""
    for ending, path in originals.items():
        if tables[ending] != files.held(path):
            raise InputError(
                f"{target}: it would share {path}, which does not fit its grid; give it another name"
            )


def _is_mrsrs(text: bytes) -> bool:
    try:
        return isinstance(json.loads(text)["mrsr"], dict)
    except ValueError, KeyError, TypeError, RecursionError:
        return False


def _sidecar(
    source: str, scan: Volume, target: str, result: Volume, in_place: bool, renamed: Mapping[str, str] | None
) -> bytes | None:
    found, stem = sidecar.fields(source), files.stem(target)
    if not _needs_sidecar(found, target, renamed is not None):
        return None
    assert result.provenance is not None
    perfusion = "ArterialSpinLabelingType" in found or stem.endswith("_m0scan")
    fields: dict[str, Any] = derivatives.required(scan, result, stem)
    if in_place:
        # It is the user's only copy, so it loses only what is no longer true.
        fields = {key: value for key, value in found.items() if key not in sidecar_fields.OF_GRID} | fields
    fields |= sidecar_fields.carried(found, scan.grid, result.grid_in_source, perfusion)
    if renamed is not None and "IntendedFor" in found:
        fields["IntendedFor"] = derivatives.intended_for(found["IntendedFor"], renamed)
    if result.provenance.variance:
        fields.pop("Units", None)
    return sidecar.encode(fields | {"mrsr": result.provenance.to_record()})

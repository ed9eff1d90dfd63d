"""A folder of outputs in, the report's rows out."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Lock

from mrsr.evaluate.report import flags, outliers, outputs, planes
from mrsr.evaluate.report.inputs import Inputs
from mrsr.evaluate.report.outputs import Found
from mrsr.evaluate.report.planes import View
from mrsr.evaluate.report.row import Flag, Level, Row
from mrsr.image import quality
from mrsr.image.intensity import Scale
from mrsr.image.kind import Kind
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume
from mrsr.io import images
from mrsr.utils import parallel
from mrsr.utils.errors import InputError
from mrsr.utils.progress import bar

LARGE = 2**26  # bytes: such files are read one at a time, whatever the number of threads


@dataclass(frozen=True)
class Survey:
    rows: list[Row]  # the most urgent first
    left_out: dict[Path, str]  # the folder's other images, and why


def run(folder: Path, inputs_folder: Path | None, pictures: bool, quiet: bool) -> Survey:
    each = partial(_each, quiet=quiet)
    with _readers_silenced():
        found = [Found.read(folder, name) for name in outputs.search(folder)]
        if not (made := [one for one in found if not one.why_left_out]):
            raise InputError(f"{folder}: it holds no output of infer, fuse or denoise; name their --out-dir")
        inputs = Inputs(inputs_folder, found) if inputs_folder else None

        def examine(output: Found, candidates: Sequence[Path] = ()) -> Row:
            return _row(output, inputs, candidates or (inputs.by_name(output) if inputs else ()), pictures)

        rows = dict(zip((one.name for one in made), each(examine, made, lambda one: one.path), strict=True))
        if inputs:
            wanted = {one.name: one.record.source for one in made if one.record and one.record.source}
            lost = [
                one
                for one in made
                if one.name in wanted
                and inputs.digests.get(rows[one.name].input or Path()) != wanted[one.name]
            ]
            known = inputs.by_voxels(lost, each)
            again = [one for one in lost if wanted[one.name] in known]
            redone = each(lambda one: examine(one, [known[wanted[one.name]]]), again, lambda one: one.path)
            rows.update(zip((one.name for one in again), redone, strict=True))
    table = list(rows.values())
    table += _passed_over(inputs, table, folder) if inputs else []
    outliers.flag(table)
    for row in table:
        row.flags.sort(key=lambda flag: -flag.level)
    table.sort(key=lambda row: (-row.urgency, row.name))
    return Survey(table, {one.name: why for one in found if (why := one.why_left_out)})


def _row(output: Found, inputs: Inputs | None, candidates: Sequence[Path], pictures: bool) -> Row:
    row, record, image, bright = Row(output.name), output.record, None, None
    try:
        image = images.read(output.path)
    except InputError as error:
        row.flags.append(Flag(Level.FAULT, "damaged", _cause(error, output.path)))
    else:
        row.shape, row.voxel = image.data.shape, image.grid.voxel.tolist()
        first = image.frames[image.first_filled]
        bright = Scale.from_data(first[quality.sample(first.shape)]).bright
        if image.data.min() == image.data.max():
            row.flags.append(Flag(Level.FAULT, "blank", "Every voxel has the same value."))
        if not output.in_header or (image.provenance and image.provenance.rewritten):
            detail = "Another tool has written the image since mrsr did, or saved it from a pipe."
            row.flags.append(Flag(Level.WARNING, "rewritten", detail))
    scan, is_its_own = _input(row, record, inputs, candidates) if inputs else (None, False)
    try:
        if record:
            row.describe(record, bright)
            row.flags += flags.of_record(row, record)
            row.cells()  # fails now, if it is going to
        # Where the output's voxels lay in its input, if that was registered.
        image = image and replace(image, grid=image.grid_in_source)
    except InputError, KeyError, TypeError, ValueError:
        row.record, row.figures = None, {}
        row.flags.append(Flag(Level.FAULT, "damaged", "Its record cannot be understood."))
    if pictures:
        _draw(row, scan, image, is_its_own)
    return row


def _input(
    row: Row, record: Provenance | None, inputs: Inputs, candidates: Sequence[Path]
) -> tuple[Volume | None, bool]:
    """Put the input in the row. Return its voxels, and whether they may be those that made the output."""
    source, doubt, other = record and record.source, None, None
    for name in candidates:
        try:
            scan = inputs.read(name)
            if source in (None, inputs.digests[name]):
                row.input, row.input_voxel = name, scan.grid.voxel.tolist()
                if record and not inputs.is_as_it_was(name, scan, record):
                    detail = "The input's position, sidecar or fellow stacks are not those that made it."
                    row.flags.append(Flag(Level.WARNING, "input edited", detail))
                return scan, True
        except InputError as error:
            doubt = doubt or Flag(Level.FAULT, "input damaged", _cause(error, inputs.folder / name))
        else:
            doubt, other = (doubt, other) if doubt else (_of_other_voxels(record, scan), scan)
    row.input = next(iter(candidates), None)
    row.flags.append(doubt or Flag(Level.WARNING, "input missing", "No scan among the inputs made it."))
    return other, doubt is not None and doubt.level is Level.NOTE


def _of_other_voxels(record: Provenance | None, scan: Volume) -> Flag:
    earlier = record and record.source_command
    if earlier and earlier != (scan.provenance and scan.provenance.command):
        detail = f"It was made from an output of {earlier}, so its input is matched by name alone."
        return Flag(Level.NOTE, "second step", detail)
    return Flag(Level.FAULT, "input changed", "Other voxels made it: the input has changed since.")


def _draw(row: Row, scan: Volume | None, image: Volume | None, together: bool) -> None:
    labels = bool(row.record and row.record.kind is Kind.LABELS)
    view = image and View.of_anatomy(image, labels)
    if view and scan and together and not labels:
        view = view.through_voxel_of(scan.grid)
    if image and view:
        row.after = planes.picture(image, view, labels)
    if scan:
        row.before = planes.picture(
            scan, view if view and together else View.of_anatomy(scan, labels), labels
        )


def _passed_over(inputs: Inputs, rows: Sequence[Row], folder: Path) -> list[Row]:
    used = {row.input for row in rows if row.input}
    fused = (row.input for row in rows if row.input and row.record and row.record.stacks)
    used.update(partner for first in fused for partner in inputs.partners(first))
    flag = Flag(Level.WARNING, "no output", "This input has none: it failed, or was not run.")
    return [Row(None, name, flags=[flag]) for name in inputs.passed_over(used, folder)]


def _cause(error: InputError, path: Path) -> str:
    """A sentence, without the folders above the cohort, which can name a person."""
    words = " ".join(str(error).removeprefix(f"{path}: ").replace(f"{path.parent}/", "").split())
    return f"{words[:1].upper()}{words[1:]}."


def _each[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], path: Callable[[Item], Path], quiet: bool
) -> Iterator[Result]:
    lock = Lock()

    def guarded(item: Item) -> Result:
        size = 0
        with suppress(OSError):
            size = path(item).stat().st_size
        with lock if size > LARGE else nullcontext():
            return function(item)

    hidden = quiet or not items
    yield from bar(parallel.each(guarded, items), total=len(items), unit="scan", quiet=hidden)


@contextmanager
def _readers_silenced() -> Iterator[None]:
    """Their notes were given when the scans were restored."""
    log = logging.getLogger("mrsr.io")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)

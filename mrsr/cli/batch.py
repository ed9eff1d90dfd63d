"""`IN OUT`, or `--out-dir DIR IN...`: reading, converting and writing scans."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mrsr.cli import options
from mrsr.core import files
from mrsr.core.errors import InputError, concerning

if TYPE_CHECKING:
    from mrsr.core.volume import Volume

Job = tuple[str, str]


def arguments(command: Any) -> Any:
    command = click.argument("paths", nargs=-1, required=True, type=options.FILE, metavar="IN OUT")(command)
    help_text = "Take every path as an input, and write each into DIR under its own name."
    return click.option("--out-dir", type=click.Path(path_type=Path), metavar="DIR", help=help_text)(command)


def plan(paths: tuple[str, ...], out_dir: Path | None, also_read: str | None = None) -> list[Job]:
    """Pair each input with its output, and refuse outputs that cannot be written or would collide."""
    from mrsr.core import nifti

    if out_dir is None:
        if len(paths) != 2:
            raise click.UsageError("give one input and one output, or --out-dir and any number of inputs")
        nifti.check_target(paths[1])
        return [(paths[0], paths[1])]
    if files.PIPE in paths:
        raise click.UsageError("--out-dir names outputs after inputs, so it cannot read -")
    sources: dict[Path, str] = {}
    inputs = {Path(path).resolve() for path in (*paths, also_read) if path}
    for path in dict.fromkeys(paths):
        target = out_dir / (nifti.stem(path) + (".nii" if path.lower().endswith(".nii") else ".nii.gz"))
        if target in sources:
            raise InputError(f"{sources[target]} and {path} would both become {target}; run them apart")
        if target.resolve() in inputs:
            raise InputError(f"{path}: its output would replace an input; choose another --out-dir")
        sources[target] = path
    with concerning(out_dir):
        out_dir.mkdir(parents=True, exist_ok=True)
    return [(source, str(target)) for target, source in sources.items()]


def run(jobs: list[Job], convert: Callable[["Volume", str], "Volume"]) -> None:
    """Write `convert(volume, its path)` for each job. One bad scan does not stop the rest."""
    from tqdm import tqdm

    from mrsr.core import nifti

    failures = 0
    for source, target in tqdm(jobs, unit="scan", disable=options.is_quiet() or len(jobs) == 1 or None):
        try:
            nifti.write(convert(nifti.read(source), source), target)
        except InputError as error:
            if len(jobs) == 1:
                raise
            options.report(error)
            failures += 1
    if failures:
        raise InputError(f"{failures} of {len(jobs)} scans failed")

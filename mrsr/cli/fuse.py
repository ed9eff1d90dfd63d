"""`mrsr fuse`."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from mrsr import registry
from mrsr.cli import batch, options
from mrsr.io import files
from mrsr.utils.errors import InputError
from mrsr.utils.runtime import Runtime

if TYPE_CHECKING:
    from mrsr.cohort.plan import Job
    from mrsr.image.provenance import Provenance
    from mrsr.image.volume import Volume

LABELS = {"res": "hi", "desc": "fused"}


class Stacks(batch.Scans):
    def check_count(self) -> None:
        if len(self.paths) < 2:
            raise click.UsageError("give the stacks and then the output, or --out-dir and a BIDS folder")

    def sessions(self, uncertainty: str | None, kept: list[str | None]) -> list[Job]:
        """A job for each set of stacks. `kept` are the other files that the command reads."""
        from mrsr.cohort import sessions
        from mrsr.io import images

        second = uncertainty, LABELS | {"desc": "fusedUncertainty"}
        if self.out_dir is not None:
            return self.share(sessions.gathered(replace(self, shard=None).plan(LABELS, second, kept, True)))
        first, *partners, target = self.paths
        self.check_one_pipe(*partners, *kept)
        batch.check_apart(target, [], [first, *partners, *kept])
        (job,) = replace(self, paths=(first, target)).plan(LABELS, second, [*partners, *kept])
        # Were an output's name forgotten, a stack would be taken for it.
        for path, remedy in zip(
            job.targets, ("name the output last", "give --uncertainty a name"), strict=False
        ):
            earlier = None
            if not self.force and not files.is_stream(path):
                with suppress(InputError):
                    earlier = images.read_provenance(path)
            if earlier and earlier.command in ("denoise", "downsample"):
                raise InputError(f"{path}: it may be a stack; {remedy}, or replace it with --force")
        return [replace(job, partners=tuple(partners))]


@click.command()
@options.voxel
@click.option("--like", metavar="GRID", type=options.FILE, help="Write on this scan's grid.")
@options.slice_thickness
@click.option(
    "--mask",
    "masks",
    multiple=True,
    type=options.FILE,
    metavar="FILE",
    help="Align only what is in it. Give the first stack's, or repeat it for every stack in turn.",
)
@click.option(
    "--motion",
    type=click.Choice(registry.MOTIONS),
    default="auto",
    help="What to correct. auto corrects each stack, and each slice if they seem to have moved.",
)
@click.option("--uncertainty", type=options.FILE, metavar="FILE", help="Also map each voxel's likely error.")
@batch.report("Write what was found of each stack.")
@options.gathering(
    "stacks",
    Stacks,
    click.argument("paths", nargs=-1, required=True, type=options.FILE, metavar="STACK STACK... OUT"),
    batch.cohort_options,
)
@options.runtime
def fuse(
    voxel: options.Numbers,
    like: str | None,
    slice_thickness: float | None,
    masks: tuple[str, ...],
    motion: str,
    uncertainty: str | None,
    report: str | None,
    stacks: Stacks,
    runtime: Runtime,
) -> None:
    """Make one sharp volume of several stacks of thick slices.

    The stacks are of one person and contrast, in any planes. OUT is isotropic, in the first one's position
    and units. With --out-dir, each BIDS session's stacks are fused, and --uncertainty names a folder too.

    Example: mrsr fuse ax.nii.gz cor.nii.gz sag.nii.gz fused.nii.gz
    """
    if masks and stacks.out_dir:
        raise click.UsageError("--mask is one session's, so it cannot go with --out-dir")
    if stacks.shard and report not in (None, files.PIPE):
        raise click.UsageError("shards would share --report; gather it afterwards, with --skip-existing")

    from mrsr import api
    from mrsr.io import images, table

    kept = [like, *masks]
    jobs = {job.source: job for job in stacks.sessions(uncertainty, kept)}
    inputs = [path for job in jobs.values() for path in (job.source, *job.partners)]
    batch.check_apart(report, [target for job in jobs.values() for target in job.targets], [*kept, *inputs])
    if report and report != files.PIPE:
        files.check_writable(report)
    command = api.Fuse(
        voxel=voxel,
        like=like and images.read_grid(like, runtime.max_memory),
        slice_thickness=slice_thickness,
        motion=motion,
        uncertainty=bool(uncertainty),
        runtime=runtime,
    )

    def convert(first: Volume, path: str) -> list[Volume]:
        partners = [(images.read(other, runtime.max_memory), other) for other in jobs[path].partners]
        return command.fuse([(first, path), *partners], [images.read(m, runtime.max_memory) for m in masks])

    outcome = stacks.run(list(jobs.values()), command, convert)
    if report and outcome.records:
        table.write(
            [row for path, record in outcome.records.items() for row in _rows(jobs[path], record)], report
        )
    outcome.check()


def _rows(job: Job, record: Provenance) -> list[dict[str, object]]:
    """A lone stack is not aligned, and has all the weight."""
    return [
        {"output": job.targets[0], "stack": path, **found}
        | {"rejected_slices": " ".join(map(str, found.get("rejected_slices", ())))}
        for path, found in zip((job.source, *job.partners), record.stacks or [{"weight": 1}], strict=True)
    ]

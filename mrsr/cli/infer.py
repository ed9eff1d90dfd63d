"""`mrsr infer`."""

from dataclasses import asdict, dataclass
from typing import Any

import click

from mrsr import registry
from mrsr.cli import batch, options
from mrsr.image.acquisition import KINDS
from mrsr.utils.runtime import Runtime

LABELS = {"res": "hi", "desc": "sr"}


@dataclass(frozen=True)
class Restoration:
    """The options that `infer` and `uncertainty` share."""

    model: str
    factor: options.Numbers
    voxel: options.Numbers
    like: str | None
    register: bool
    transform: str | None
    guide: str | None
    acquisition: str
    slice_thickness: float | None
    sigma: float | None
    kind: str

    @property
    def default_grid(self) -> bool:
        return not (self.factor or self.voxel or self.like)

    @property
    def inputs(self) -> list[str | None]:
        """The files that it reads, beside the scans."""
        return [self.like, self.transform, self.guide]

    def arguments(self, runtime: Runtime) -> dict[str, Any]:
        """The options as `api.Infer` takes them."""
        from mrsr.io import images

        read = images.read if self.register else images.read_grid
        return asdict(self) | {"like": self.like and read(self.like, runtime.max_memory)}


settings = options.gathering(
    "restoration",
    Restoration,
    click.option(
        "--model",
        default=registry.DEFAULT,
        show_default=True,
        metavar="NAME|FILE",
        shell_complete=options.completing(registry.UPSAMPLERS),
        help=f"{', '.join(registry.UPSAMPLERS)}, or a checkpoint.",
    ),
    options.factor("How many times finer"),
    options.voxel,
    click.option("--like", metavar="GRID", type=options.FILE, help="Write on this scan's grid."),
    click.option("--register", is_flag=True, help="Align to --like first, rigidly."),
    click.option(
        "--transform", type=options.FILE, metavar="FILE", help="Or apply this alignment, of ITK, ANTs or FSL."
    ),
    click.option(
        "--guide",
        type=options.FILE,
        metavar="SHARP",
        help="Borrow edges from a sharp scan of the same person; in BIDS, a suffix such as T1w.",
    ),
    click.option(
        "--acquisition",
        type=click.Choice(["auto", *KINDS]),
        default="auto",
        help="How the scan was made. auto asks the header's record, then the JSON sidecar, then the voxels.",
    ),
    options.slice_thickness,
    click.option(
        "--sigma",
        type=float,
        metavar="S",
        help="The noise's standard deviation, in the scan's units; 0 leaves it in.  [default: estimated]",
    ),
    options.kind,
)


@click.command()
@settings
@batch.arguments
@options.runtime
def infer(restoration: Restoration, scans: batch.Scans, runtime: Runtime) -> None:
    """Restore a coarse scan on a finer grid.

    With no grid option, every axis coarser than 1.1 mm becomes 1 mm.

    Example: mrsr infer --voxel 1 t2.nii.gz t2_1mm.nii.gz
    """
    scans.check_one_pipe(*restoration.inputs)

    from mrsr import api

    command = api.Infer(**restoration.arguments(runtime), runtime=runtime)
    scans.run(
        scans.plan(LABELS, kept=restoration.inputs, anatomy_only=restoration.default_grid), command
    ).check()

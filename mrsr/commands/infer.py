"""`mrsr infer`, without the files."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mrsr import registry
from mrsr.cohort import guides
from mrsr.commands import settings
from mrsr.commands.command import SILENT, Command, as_volume
from mrsr.commands.register import Register
from mrsr.commands.settings import Sizes
from mrsr.estimation.acquisition import Overrides
from mrsr.image import output_grid
from mrsr.image.acquisition import KINDS
from mrsr.image.grid import Grid
from mrsr.image.volume import Volume
from mrsr.io import files, images, naming, transforms
from mrsr.tasks.upsample import Upsampler
from mrsr.utils import checks
from mrsr.utils.errors import InputError, OptionError
from mrsr.utils.resources import SIMPLE_ITK
from mrsr.utils.runtime import Runtime

log = logging.getLogger(__name__)


class Infer(Command):
    """Restore a coarse scan on a finer grid.

    With none of `factor`, `voxel` and `like`, every axis coarser than 1.1 mm becomes 1 mm.

    Args:
        model: A shipped network, a solver or an interpolator, by name; or a checkpoint's path.
        factor: How many times finer: one number, or one for each axis.
        voxel: The output's voxel size in mm: one number, or one for each axis.
        like: A nibabel image, on whose grid to write.
        register: Align each scan to `like` rigidly, and restore it there with one interpolation.
        transform: Or apply this alignment: a file of ITK, ANTs or FSL, or a matrix from `Register`.
        guide: A nibabel image of the same person, sharp and in any contrast, to borrow edges from; or its
            path; or a BIDS suffix such as "T1w", for each scan's own. It is aligned to the scan.
        acquisition: How the scan was made: fsl, kspace, gaussian, box or point. auto asks mrsr's record
            in the header, then the JSON sidecar, then the voxels.
        slice_thickness: In mm, where it differs from the slices' spacing.
        sigma: The noise's standard deviation, in the scan's units. By default estimated; 0 leaves it in.
        kind: magnitude, map, signed, labels or phase. auto asks the image's name, header and values.
        runtime: The device, the memory limit, and whether to show progress.

    Example:
        >>> Infer(voxel=1)(nib.load("t2.nii.gz")).to_filename("t2_1mm.nii.gz")
    """

    def __init__(
        self,
        model: str | Path = registry.DEFAULT,
        *,
        factor: Sizes = None,
        voxel: Sizes = None,
        like: Any = None,
        register: bool = False,
        transform: Any = None,
        guide: Any = None,
        acquisition: str = "auto",
        slice_thickness: float | None = None,
        sigma: float | None = None,
        kind: str = "auto",
        runtime: Runtime = SILENT,
    ) -> None:
        checks.exclusive(factor=factor, voxel=voxel, like=like)
        checks.choice("acquisition", acquisition, ("auto", *KINDS))
        settings.check_slices(acquisition, slice_thickness=slice_thickness)
        self.factor, self.voxel = checks.sizes("factor", factor), checks.sizes("voxel", voxel)
        checks.exclusive(register=register or None, transform=transform)
        if like is None and (register or transform is not None):
            raise OptionError("`register` and `transform` need `like`")
        if guide is not None and model in registry.INTERPOLATORS:
            raise OptionError(f"`guide` needs a `model` that restores, and {model} only interpolates")
        self.register = Register(like) if register else None
        like = self.register.fixed.grid if self.register else like
        self.like = like if like is None or isinstance(like, Grid) else images.grid_of_image(like, "like")
        self.transform = None if transform is None else transforms.given(transform)
        if self.transform and self.transform.fsl:
            log.info("an FSL matrix holds only for images on the very two grids that it was made for")
        self.guide, self.guide_name = _guide(guide, runtime)
        checks.positive(sigma=sigma or None)
        self.overrides = Overrides(acquisition, slice_thickness, sigma=sigma, kind=settings.kind(kind))
        self.runtime, self.upsampler = runtime, Upsampler(str(model), runtime)
        if self.register or self.guide:
            self.upsampler.budget.keep("SimpleITK", SIMPLE_ITK)
        grid = self.like and (self.like.shape, self.like.affine.round(3).tolist())
        self.settings_hash = settings.hashed(
            self.upsampler.provenance.method_record(),
            self.factor,
            self.voxel,
            grid,
            acquisition,
            slice_thickness,
            *settings.stated(
                kind,
                sigma,
                self.register and ["register", settings.digest(self.register.fixed)],
                self.transform and self.transform.matrix.round(6).tolist(),
                settings.digest(self.guide) if isinstance(self.guide, Volume) else self.guide,
                None if guide is None else registry.identity(str(registry.GATE))[1],
            ),
        )

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        overrides = self._overrides(path, self.upsampler.model not in registry.INTERPOLATORS)
        return self._restore(lambda *given: [self.upsampler(*given)], volume, overrides, path, name)

    def _restore(
        self,
        task: Callable[..., Sequence[Volume]],
        volume: Volume,
        overrides: Overrides,
        path: str | None,
        name: str,
    ) -> list[Volume]:
        """Run `task` on the target as it lies in the scan's own world, then put its outputs in place."""
        target = there = self._target(volume.grid, name)
        matrix = self.transform.between(target, volume.grid) if self.transform else None
        if self.register:
            self.upsampler.budget.reserve(self.register.values(volume))
            matrix = self.register.align(volume, overrides)
        if matrix is not None:
            there = Grid(target.shape, matrix @ target.affine)
        if naming.holds_directions(name, len(volume.frames)) and not there.is_parallel_to(volume.grid):
            raise InputError(
                "by its name it holds directions, which would be wrong on a grid with other axes; "
                "move the diffusion series and fit it again, or use FSL's vecreg"
            )
        guide = None if there.matches(volume.grid) else self._guide_for(path)
        outputs = task(volume, there, overrides, guide)
        _note_assumptions(outputs[-1], name)
        notes = {
            "transform": None if matrix is None else matrix.tolist(),
            "guide": guide and settings.digest(guide[0]),
        }
        return [replace(output, grid=target).noting(**notes) for output in outputs]

    def partners(self, path: str | None) -> tuple[str, ...]:
        return guides.partners(path, self.guide) if isinstance(self.guide, str) else ()

    def _guide_for(self, path: str | None) -> tuple[Volume, str] | None:
        if not isinstance(self.guide, str):
            return None if self.guide is None else (self.guide, self.guide_name)
        found = guides.find(path, self.guide)
        if path is not None and files.is_same(found, path):
            return None
        log.info("%s: guided by %s", path, found.name)
        return images.read(found, self.runtime.max_memory), str(found)

    def _target(self, grid: Grid, name: str) -> Grid:
        if self.factor:
            return output_grid.scaled(grid, [1 / f for f in self.factor])
        if self.voxel or self.like:
            return self.like or output_grid.with_voxel(grid, self.voxel)
        if (target := output_grid.default(grid)).matches(grid):
            single = grid.voxel.max() > output_grid.COARSE
            reason = (
                "it has only one slice" if single else f"no axis is coarser than {output_grid.COARSE:g} mm"
            )
            log.info("%s: %s, so it is left unchanged; --factor or --voxel go finer", name, reason)
        return target


def _guide(guide: Any, runtime: Runtime) -> tuple[Volume | str | None, str]:
    """One volume for every scan, or the BIDS suffix of each scan's own; and its name for messages."""
    if guide is None or (isinstance(guide, str) and guides.is_suffix(guide)):
        return guide, ""
    if isinstance(guide, str | Path):
        return images.read(guide, runtime.max_memory), files.describe(guide)
    return as_volume(guide, "guide", runtime.max_memory), guide.get_filename() or "(an image)"


def _note_assumptions(image: Volume, name: str) -> None:
    if image.provenance and (assumed := image.provenance.assumptions()):
        log.info("%s: %s", name, assumed)

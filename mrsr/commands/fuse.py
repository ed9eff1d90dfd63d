"""`mrsr fuse`, without the files."""

import logging
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import nibabel as nib

from mrsr import registry
from mrsr.cohort.protocol import Protocol
from mrsr.commands import settings
from mrsr.commands.command import SILENT, Command
from mrsr.commands.infer import Infer
from mrsr.commands.settings import Sizes
from mrsr.commands.uncertainty import Uncertainty
from mrsr.evaluate import calibration
from mrsr.image.volume import Volume
from mrsr.io import digests, files, images
from mrsr.utils import checks
from mrsr.utils.errors import InputError, OptionError, concerning
from mrsr.utils.runtime import Runtime

log = logging.getLogger(__name__)


class Fuse(Command):
    """Make one sharp volume of several stacks of thick slices, in the first one's position and units.

    It is called with a list of nibabel images. One alone gives what `Infer` gives.

    Args:
        voxel: The output's voxel size in mm: one number, or one for each axis. By default it is
            isotropic, and as fine as the stacks support.
        like: A nibabel image, on whose grid to write. Its voxels are not read.
        slice_thickness: In mm, of every stack. By default, each one's sidecar says, or else its voxels.
        motion: What to correct. stack is each stack's movement, rigid and then smooth; slice is also each
            slice's; auto is slice if the slices seem to have moved, and otherwise stack; none is nothing.
        uncertainty: Make `outputs` give a map of the error's standard deviation, after the image.
        runtime: The device, the memory limit, and whether to show progress.

    Example:
        >>> Fuse()([nib.load("ax.nii.gz"), nib.load("cor.nii.gz")]).to_filename("fused.nii.gz")
    """

    def __init__(
        self,
        *,
        voxel: Sizes = None,
        like: Any = None,
        slice_thickness: float | None = None,
        motion: str = "auto",
        uncertainty: bool = False,
        runtime: Runtime = SILENT,
    ) -> None:
        from mrsr.tasks.fuse import Fuser  # only now, since SimpleITK is slow to load

        checks.choice("motion", motion, registry.MOTIONS)
        options: dict[str, Any] = {"voxel": voxel, "like": like, "slice_thickness": slice_thickness}
        self.infer = Infer(**options, runtime=runtime)
        self.uncertainty = Uncertainty(**options, runtime=runtime) if uncertainty else None
        self.runtime, self.overrides = runtime, self.infer.overrides
        self.fuser = Fuser(self.infer.upsampler, motion, runtime)
        self.settings_hash = settings.hashed(
            self.infer.settings_hash, self.fuser.provenance.method_record(), motion
        )

    def __call__(self, image: Any, masks: Any = ()) -> nib.Nifti1Image:
        """Return the fusion of the stacks in the list `image`.

        `masks` confine the alignment: one image, in the first stack's position, or one for each stack.
        """
        return self.outputs(image, masks)[0]

    def outputs(self, image: Any, masks: Any = ()) -> list[nib.Nifti1Image]:
        """Return the fusion, then any map of its error."""

        def read(given: Any, what: str) -> list[tuple[Volume, str | None]]:
            found = []
            for number, each in enumerate(given if isinstance(given, list | tuple) else [given], 1):
                images.check_image(each, name := f"{what} {number}")
                path = each.get_filename()
                found.append((images.from_image(each, path or name, self.runtime.max_memory), path))
            return found

        results = self.fuse(read(image, "stack"), [mask for mask, _ in read(masks, "mask")])
        return [images.to_image(result) for result in results]

    def fuse(self, stacks: Sequence[tuple[Volume, str | None]], masks: Sequence[Volume] = ()) -> list[Volume]:
        """The same for volumes, each with the path that it came from."""
        from mrsr.tasks.fuse import Source

        if not stacks or len(masks) not in (0, 1, len(stacks)):
            raise OptionError("give one or more stacks, and no `mask`, one, or one for each stack")
        (first, path), *rest = stacks
        if not rest:
            maps = self.uncertainty.run(first, path)[:1] if self.uncertainty else []
            return self.infer.run(first, path) + maps
        _check_agent([own for _, own in stacks if own and not files.is_stream(own)])
        sources = []
        for number, ((volume, own), mask) in enumerate(zip_longest(stacks, masks), 1):
            with concerning(name := files.describe(own or f"stack {number}")):
                sources.append(Source(name, volume, self._overrides(own), mask))
        results = self.fuser(sources, self.infer.voxel, self.infer.like, bool(self.uncertainty))
        if self.uncertainty:
            results[0] = results[0].measuring(error_percent=calibration.percent(results[1], results[0]))
        partners = [own for _, own in rest if own and not files.is_stream(own)]
        made_from = digests.of_scan(first, path, partners)
        return [result.noting(settings=self.settings_hash, **made_from) for result in results]


def _check_agent(paths: Sequence[str]) -> None:
    """A T1 before and after a contrast agent agree closely, and fusing them would dim what enhances."""
    enhanced = {Protocol.of(path).enhanced: path for path in paths}
    if True not in enhanced:
        return
    said = f"{enhanced[True]}: by its name or sidecar it has a contrast agent"
    if False in enhanced:
        raise InputError(f"{said}, and {enhanced[False]} has none; leave one out")
    if None in enhanced:
        log.warning("%s; if %s has none, what enhances is dimmed", said, enhanced[None])

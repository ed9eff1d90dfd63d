"""`mrsr downsample`, without the files."""

from mrsr.commands import settings
from mrsr.commands.command import Command
from mrsr.commands.settings import Sizes
from mrsr.estimation.acquisition import Overrides
from mrsr.image import output_grid
from mrsr.image.acquisition import KINDS, NOISE_MODELS
from mrsr.image.volume import Volume
from mrsr.tasks import downsample
from mrsr.utils import checks
from mrsr.utils.errors import OptionError

PROFILE_WIDTHS = (0.1, 4.0)


class Downsample(Command):
    """Simulate a scan with larger voxels, and record the acquisition in its header for `Infer`.

    Args:
        factor: How many times coarser: one number, or one for each axis.
        voxel: Or the output's voxel size in mm: one number, or one for each axis.
        acquisition: fsl, kspace, gaussian, box or point. By default fsl, or box with `slice_thickness`.
        slice_thickness: In mm, where it differs from the slices' spacing.
        profile_width: The width of a gaussian or box on every axis, in coarse voxels; 1 by default.
        noise: The noise's standard deviation, as a percentage of bright tissue.
        noise_model: rician or gaussian. By default, rician if the scan is a magnitude image.
        seed: Seeds the noise.
        kind: magnitude, map, signed, labels or phase. auto asks the image's name, header and values.

    Example:
        >>> thick = Downsample(factor=(1, 1, 5), slice_thickness=4, noise=2)(nib.load("t1.nii.gz"))
    """

    def __init__(
        self,
        *,
        factor: Sizes = None,
        voxel: Sizes = None,
        acquisition: str | None = None,
        slice_thickness: float | None = None,
        profile_width: float | None = None,
        noise: float = 0.0,
        noise_model: str | None = None,
        seed: int = 0,
        kind: str = "auto",
    ) -> None:
        checks.exclusive(factor=factor, voxel=voxel)
        if factor is None and voxel is None:
            raise OptionError("give `factor` or `voxel`")
        profile = acquisition or ("fsl" if slice_thickness is None else "box")
        checks.choice("acquisition", profile, KINDS)
        settings.check_slices(profile, slice_thickness=slice_thickness, profile_width=profile_width)
        checks.within("profile_width", width := profile_width or 1.0, *PROFILE_WIDTHS)
        checks.within("noise", noise, 0, 100)
        checks.choice("noise_model", noise_model, (None, *NOISE_MODELS))
        checks.within("seed", seed, *checks.SEEDS)
        self.factor, self.voxel = checks.sizes("factor", factor), checks.sizes("voxel", voxel)
        self.overrides = Overrides(kind=settings.kind(kind))
        self.settings = profile, slice_thickness, noise, noise_model, seed, width
        self.settings_hash = settings.hashed(self.factor, self.voxel, self.settings, *settings.stated(kind))

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        grid = volume.grid
        coarse = (
            output_grid.with_voxel(grid, self.voxel) if self.voxel else output_grid.scaled(grid, self.factor)
        )
        return [downsample.scan(volume, coarse, *self.settings, self._overrides(path, False))]

"""Rigid alignment of two scans of any contrasts, by SimpleITK's mutual information."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import SimpleITK as sitk
from nibabel.affines import apply_affine, from_matvec

from mrsr.image import kernels, separable, shading
from mrsr.image.grid import Grid, samplings
from mrsr.image.intensity import Scale
from mrsr.image.volume import Volume
from mrsr.utils.errors import InputError

POINTS = 12_000  # compared at each step
BINS = 24
MIN_SIDE = 8  # voxels, to which no axis is reduced further
SHADING = 1 / 15  # of the field of view: the sigma of what counts as a coil's doing
DIM = 0.01  # on the unit intensity scale: air, where the coils are far away


def register(
    fixed: Volume,
    moving: Volume,
    resolutions: Sequence[float],
    mask: np.ndarray | None = None,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Return the 4x4 map that takes a point of `fixed`, in mm, to the same anatomy in `moving`.

    Both are compared at each of the `resolutions` in turn, in mm, from coarse to fine. Only the voxels in
    `mask`, which is on the fixed grid, count. The search begins at `start`, or where the headers say.
    A wrong answer looks like a right one: check it against the images.
    """
    start = np.eye(4) if start is None else start
    inside = np.ones(fixed.grid.shape, np.float32) if mask is None else mask.astype(np.float32)
    points = apply_affine(fixed.grid.affine, np.argwhere(inside[::2, ::2] > 0) * (2, 2, 1))
    centre, radius = points.mean(axis=0), float(np.linalg.norm(points.std(axis=0)))
    # ITK's world is left, posterior, superior, but any one world serves while both images share it.
    transform = sitk.Euler3DTransform(centre.tolist())
    transform.SetMatrix(start[:3, :3].ravel().tolist(), 1e-4)
    transform.SetTranslation((apply_affine(start, centre) - centre).tolist())
    for resolution in resolutions:
        region = _image(inside, fixed.grid, resolution) > 0.3
        method = sitk.ImageRegistrationMethod()
        method.SetMetricAsMattesMutualInformation(BINS)
        method.SetMetricFixedMask(region)
        method.SetMetricSamplingStrategy(method.RANDOM)
        share = POINTS / max(int(sitk.GetArrayViewFromImage(region).sum()), POINTS)
        method.SetMetricSamplingPercentage(share, seed=1)
        method.SetMetricUseFixedImageGradientFilter(False)
        method.SetMetricUseMovingImageGradientFilter(False)
        method.SetInterpolator(sitk.sitkLinear)
        method.SetOptimizerAsRegularStepGradientDescent(resolution / 2, resolution / 50, 60, 0.6, 1e-12)
        # A turn counts by how far it moves a typical point.
        method.SetOptimizerScales([max(radius, resolution) ** 2 / 2] * 3 + [1] * 3)
        method.SetInitialTransform(transform, inPlace=True)
        try:
            with _one_quiet_thread():
                method.SetNumberOfThreads(1)
                method.SetNumberOfWorkUnits(1)
                method.Execute(*(_image(v.data, v.grid, resolution) for v in (fixed, moving)))
        except RuntimeError as error:
            raise InputError("it shares too little anatomy with the scan that it is aligned to") from error
    turn = np.reshape(transform.GetMatrix(), (3, 3))
    return from_matvec(turn, centre + transform.GetTranslation() - turn @ centre)


def field_of_view(*scans: Volume) -> float:
    """A typical side of the smallest, in mm."""
    return float(min(np.median(scan.grid.voxel * scan.grid.shape) for scan in scans))


def evenly_lit(fixed: Volume, moving: Volume) -> tuple[Volume, Volume]:
    """Mutual information would match the shading of two scans sooner than their anatomy."""
    millimetres = SHADING * field_of_view(fixed, moving)

    def even(scan: Volume) -> Volume:
        unit = Scale.from_data(scan.data[::2, ::2, ::2]).to_unit(scan.data)
        return Volume(shading.removed(unit, scan.grid, millimetres, DIM), scan.grid)

    return even(fixed), even(moving)


def _image(data: np.ndarray, grid: Grid, resolution: float) -> sitk.Image:
    """Blurred to about `resolution`, on voxels that are no longer than that."""
    coarse = grid.scaled(np.minimum(resolution / grid.voxel, np.divide(grid.shape, MIN_SIDE)))
    blurs = [
        kernels.gaussian(at, at.step / 2) if at.step > 1 else kernels.spline(at)
        for at in samplings(coarse, grid)
    ]
    image = sitk.GetImageFromArray(np.ascontiguousarray(separable.apply(blurs, data).T))
    image.SetSpacing(coarse.voxel.tolist())
    image.SetOrigin(coarse.affine[:3, 3].tolist())
    image.SetDirection((coarse.affine[:3, :3] / coarse.voxel).ravel().tolist())
    return image


@contextmanager
def _one_quiet_thread() -> Iterator[None]:
    """Threads would sum in a varying order, and ITK writes its warnings straight to stderr."""
    itk = sitk.ProcessObject
    threads, warnings = itk.GetGlobalDefaultNumberOfThreads(), itk.GetGlobalWarningDisplay()
    itk.SetGlobalDefaultNumberOfThreads(1)
    itk.SetGlobalWarningDisplay(False)
    try:
        yield
    finally:
        itk.SetGlobalDefaultNumberOfThreads(threads)
        itk.SetGlobalWarningDisplay(warnings)

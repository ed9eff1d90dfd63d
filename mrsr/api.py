"""mrsr from Python: a nibabel image in, a nibabel image out.

Each class takes the options of the command of its name, loads its model once, and is called with any
number of images. The commands are these classes with files around them, so options are checked only here.
Bad input raises `InputError`.
"""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from mrsr import registry
from mrsr.cohort import guides
from mrsr.estimation.acquisition import Overrides
from mrsr.estimation.content import Content
from mrsr.estimation.kind import named as named_kind
from mrsr.evaluate import calibration
from mrsr.image import output_grid
from mrsr.image.acquisition import KINDS, NOISE_MODELS, SLICE_KINDS
from mrsr.image.grid import Grid
from mrsr.image.kind import Kind
from mrsr.image.volume import Volume
from mrsr.io import digests, files, images, sidecar, transforms
from mrsr.tasks import downsample
from mrsr.tasks.denoise import Denoiser
from mrsr.tasks.uncertainty import STRENGTHS, UncertaintyEstimator
from mrsr.tasks.upsample import Upsampler
from mrsr.utils import checks
from mrsr.utils.errors import InputError, OptionError, concerning
from mrsr.utils.runtime import Runtime

__all__ = ["Denoise", "Downsample", "Fuse", "Infer", "InputError", "Register", "Runtime", "Uncertainty"]
log = logging.getLogger(__name__)

Sizes = float | Sequence[float] | None
SILENT = Runtime(quiet=True)
PROFILE_WIDTHS = (0.1, 4.0)
MAX_REPEATS = 10_000


class Command:
    """What the public classes share. An object serves one thread at a time."""

    settings_hash: str  # of the options and weights, by which `--skip-existing` knows its own outputs
    runtime = SILENT
    overrides = Overrides()

    def __call__(self, image: Any) -> nib.Nifti1Image:
        """Return the output for a nibabel `image`, which is left as it was.

        An image that was loaded from a file has its JSON sidecar read too.
        """
        return self.outputs(image)[0]

    def outputs(self, image: Any) -> list[nib.Nifti1Image]:
        """Return the output for `image`, then any second one that the command can write."""
        images.check_image(image, "the input")
        path = image.get_filename()
        volume = images.from_image(image, path or "the image", self.runtime.max_memory)
        return [images.to_image(result) for result in self.run(volume, path)]

    def run(self, volume: Volume, path: str | None) -> list[Volume]:
        """The same for a volume. `path` is where it came from, for its sidecar and for messages."""
        name = files.describe(path or "the image")
        with concerning(name):
            first, *rest = self._run(volume, path, name)
        made_from = digests.of_scan(volume, path, self.partners(path))
        if volume.provenance:
            made_from["source_command"] = volume.provenance.command
        return [result.noting(**made_from) for result in (first.noting(settings=self.settings_hash), *rest)]

    def partners(self, path: str | None) -> tuple[str, ...]:
        """The other scans that it would find for the one at `path`, and read with it."""
        return ()

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        raise NotImplementedError

    def _overrides(self, path: str | None, acquisition_matters: bool = True) -> Overrides:
        beside = sidecar.beside(path if acquisition_matters else None)
        return replace(self.overrides, sidecar=beside, named_kind=named_kind(path))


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
        kind: magnitude, signed, labels or phase. auto asks the image's name, its header and its values.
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
        _check_slices(acquisition, slice_thickness=slice_thickness)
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
        self.overrides = Overrides(acquisition, slice_thickness, sigma=sigma, kind=_kind(kind))
        self.runtime, self.upsampler = runtime, Upsampler(str(model), runtime)
        grid = self.like and (self.like.shape, self.like.affine.round(3).tolist())
        self.settings_hash = _hash(
            self.upsampler.provenance.method_record(),
            self.factor,
            self.voxel,
            grid,
            acquisition,
            slice_thickness,
            *_stated(
                kind,
                sigma,
                self.register and ["register", _digest(self.register.fixed)],
                self.transform and self.transform.matrix.round(6).tolist(),
                _digest(self.guide) if isinstance(self.guide, Volume) else self.guide,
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
            matrix = self.register.align(volume, overrides)
        if matrix is not None:
            there = Grid(target.shape, matrix @ target.affine)
        guide = None if there.matches(volume.grid) else self._guide_for(path)
        outputs = task(volume, there, overrides, guide)
        _note_assumptions(outputs[-1], name)
        notes = {
            "transform": None if matrix is None else matrix.tolist(),
            "guide": guide and _digest(guide[0]),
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
        return images.read(found, self.runtime.max_memory), str(found)

    def _target(self, grid: Grid, name: str) -> Grid:
        if self.factor:
            return output_grid.scaled(grid, [1 / f for f in self.factor])
        if self.voxel or self.like:
            return self.like or output_grid.with_voxel(grid, self.voxel)
        if (target := output_grid.default(grid)).matches(grid):
            message = (
                "%s: no axis is coarser than %g mm, so it is left unchanged; --factor or --voxel go finer"
            )
            log.info(message, name, output_grid.COARSE)
        return target


class Uncertainty(Infer):
    """Map how far each restored voxel may be from the truth, as a standard deviation in the scan's units.

    `outputs` gives the map, then the restored image.

    Args:
        model: As for `Infer`.
        method: predicted, dropout, noise or flips. By default predicted, the only calibrated one.
        strengths: The rates of dropout or the sigmas of noise, a pass each. By default, the first paper's.
        repeats: Passes at each strength; 1 by default.
        seed: Seeds the passes.
        variance: Give the square of the standard deviation.
        blocks: Give a coarse map, of blocks this many mm a side.
        reference: A nibabel image of the truth. The map's record then says how well it matches the error.
            With no other grid given, the outputs are on this one's.
        **options: Those of `Infer`.

    Example:
        >>> deviation, restored = Uncertainty(voxel=1).outputs(nib.load("t2.nii.gz"))
    """

    def __init__(
        self,
        model: str | Path = registry.DEFAULT,
        *,
        method: str | None = None,
        strengths: Sequence[float] | None = None,
        repeats: int | None = None,
        seed: int = 0,
        variance: bool = False,
        blocks: float | None = None,
        reference: Any = None,
        **options: Any,
    ) -> None:
        checks.within("seed", seed, *checks.SEEDS)
        checks.positive(blocks=blocks)
        perturbs = strengths is not None or repeats is not None
        strengths = checks.fractions("strengths", STRENGTHS if strengths is None else strengths)
        checks.within("repeats", repeats := 1 if repeats is None else repeats, 1, MAX_REPEATS)
        if len(strengths) * repeats < 2:
            raise OptionError("a deviation needs two or more passes; give more `strengths` or `repeats`")
        if perturbs and method not in ("dropout", "noise"):
            raise OptionError("`strengths` and `repeats` need `method` dropout or noise")
        if method == "flips" and options.get("guide") is not None:
            raise OptionError("`guide` does not go with `method` flips")
        if reference is not None:
            reference = _volume(reference, "reference", options.get("runtime", SILENT).max_memory)
        if reference is not None and all(options.get(key) is None for key in ("factor", "voxel", "like")):
            options["like"] = reference if options.get("register") else reference.grid
        super().__init__(model, **options)
        self.variance, self.blocks, self.reference = variance, checks.sizes("blocks", blocks), reference
        self.estimator = UncertaintyEstimator(self.upsampler, method, [*strengths] * repeats, seed)
        self.settings_hash = _hash(
            self.settings_hash, self.estimator.method, [*strengths], repeats, seed, variance, self.blocks
        )

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        deviation, image = self._restore(self.estimator, volume, self._overrides(path), path, name)
        scores = {} if self.reference is None else calibration.report(deviation, image, self.reference)
        summary = {"sd_percent": calibration.percent(deviation, image), **scores}
        if self.estimator.method == "predicted":
            image = image.measuring(error_percent=summary["sd_percent"])
        deviation = deviation.noting(summary=summary, variance=self.variance)
        deviation = calibration.blocks(deviation, self.blocks[0]) if self.blocks else deviation
        return [replace(deviation, data=np.square(deviation.data)) if self.variance else deviation, image]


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
        self.settings_hash = _hash(self.infer.settings_hash, self.fuser.provenance.method_record(), motion)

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


class Register:
    """Align scans rigidly to one fixed scan of the same person, in any contrasts.

    A call returns the 4x4 matrix that takes a point of the fixed scan, in mm, to the same anatomy in the
    moving one. It raises `InputError` if it finds no alignment under which their edges agree.

    Args:
        to: The fixed scan, as a nibabel image.

    Example:
        >>> matrix = Register(t1)(flair)
        >>> lesions_on_t1 = Infer(like=t1, transform=matrix)(lesions)
    """

    def __init__(self, to: Any) -> None:
        self.fixed = _volume(to, "the fixed scan")

    def __call__(self, image: Any) -> np.ndarray:
        return self.run(_volume(image, "the input"), image.get_filename())

    def run(self, volume: Volume, path: str | None) -> np.ndarray:
        """The same for a volume. `path` is where it came from."""
        with concerning(files.describe(path or "the image")):
            return self.align(volume, Overrides(named_kind=named_kind(path)))

    def align(self, volume: Volume, overrides: Overrides) -> np.ndarray:
        from mrsr.registration import contrasts  # only now, since SimpleITK is slow to load

        if volume.grid.matches(self.fixed.grid) and np.array_equal(volume.data, self.fixed.data):
            return np.eye(4)
        fixed, moving = (
            Content.from_volume(self.fixed),
            Content.from_volume(volume, overrides.kind, overrides.named_kind),
        )
        if Kind.LABELS in (fixed.kind, moving.kind):
            raise InputError(
                "a mask cannot be aligned; `mrsr register` its scan, and give that as --transform"
            )
        moving.check_intensities()
        return contrasts.register(fixed.standard(), moving.standard())


class Denoise(Command):
    """Remove a scan's noise, and the bias that Rician noise gives it.

    Args:
        method: net, patch-pca or patch-pca-literal; or a checkpoint's path.
        sigma: The noise's standard deviation, in the scan's units. By default, estimated place by place.
        noise_model: rician or gaussian. By default, rician if the scan is a magnitude image.
        apart: Denoise each volume of a series by itself. By default a network pools them.
        residual: Make `outputs` give what was removed, after the denoised scan.
        noise_map: Make `outputs` end with a 3D map of the noise's standard deviation.
        kind: magnitude, signed, labels or phase. auto asks the image's name, its header and its values.
        runtime: The device, the memory limit, and whether to show progress.

    Example:
        >>> clean, noise = Denoise(residual=True).outputs(nib.load("t2.nii.gz"))
    """

    def __init__(
        self,
        method: str | Path = registry.DENOISER,
        *,
        sigma: float | None = None,
        noise_model: str | None = None,
        apart: bool = False,
        residual: bool = False,
        noise_map: bool = False,
        kind: str = "auto",
        runtime: Runtime = SILENT,
    ) -> None:
        checks.positive(sigma=sigma)
        checks.choice("noise_model", noise_model, (None, *NOISE_MODELS))
        self.overrides = Overrides(kind=_kind(kind))
        self.sigma, self.noise_model, self.residual = sigma, noise_model, residual
        self.noise_map = noise_map
        self.runtime, self.denoiser = runtime, Denoiser(str(method), runtime, 1 + residual, apart)
        self.settings_hash = _hash(
            self.denoiser.provenance.method_record(), sigma, noise_model, *_stated(kind, apart or None)
        )

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        overrides = self._overrides(path)
        clean, noise_map = self.denoiser.run(volume, self.sigma, self.noise_model, overrides, self.noise_map)
        maps = [noise_map] if noise_map else []
        if not self.residual:
            return [clean, *maps]
        removed = replace(clean, data=np.nan_to_num(volume.data - clean.data, copy=False))
        return [clean, removed.noting(residual=True, acquisition=None, known_from=None), *maps]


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
        kind: magnitude, signed, labels or phase. auto asks the image's name, its header and its values.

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
        _check_slices(profile, slice_thickness=slice_thickness, profile_width=profile_width)
        checks.within("profile_width", width := profile_width or 1.0, *PROFILE_WIDTHS)
        checks.within("noise", noise, 0, 100)
        checks.choice("noise_model", noise_model, (None, *NOISE_MODELS))
        checks.within("seed", seed, *checks.SEEDS)
        self.factor, self.voxel = checks.sizes("factor", factor), checks.sizes("voxel", voxel)
        self.overrides = Overrides(kind=_kind(kind))
        self.settings = profile, slice_thickness, noise, noise_model, seed, width
        self.settings_hash = _hash(self.factor, self.voxel, self.settings, *_stated(kind))

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        grid = volume.grid
        coarse = (
            output_grid.with_voxel(grid, self.voxel) if self.voxel else output_grid.scaled(grid, self.factor)
        )
        return [downsample.scan(volume, coarse, *self.settings, self._overrides(path, False))]


def _volume(image: Any, name: str, max_memory: int | None = None) -> Volume:
    return image if isinstance(image, Volume) else images.from_image(image, name, max_memory)


def _guide(guide: Any, runtime: Runtime) -> tuple[Volume | str | None, str]:
    """One volume for every scan, or the BIDS suffix of each scan's own; and its name for messages."""
    if guide is None or (isinstance(guide, str) and guides.is_suffix(guide)):
        return guide, ""
    if isinstance(guide, str | Path):
        return images.read(guide, runtime.max_memory), files.describe(guide)
    return _volume(guide, "guide", runtime.max_memory), guide.get_filename() or "(an image)"


def _digest(volume: Volume) -> str:
    return digests.of_bytes(*(part.encode() for part in digests.of_scan(volume, None).values()))


def _note_assumptions(image: Volume, name: str) -> None:
    if image.provenance and (assumed := image.provenance.assumptions()):
        log.info("%s: %s", name, assumed)


def _kind(kind: str) -> Kind | None:
    checks.choice("kind", kind, ("auto", *Kind))
    return None if kind == "auto" else Kind(kind)


def _stated(*options: object) -> list[object]:
    """For the settings' hash, which stored outputs hold: an option left alone does not change it."""
    return [option for option in options if option not in ("auto", None)]


def _check_slices(acquisition: str, **widths: float | None) -> None:
    checks.positive(**widths)
    for name, width in widths.items():
        if width is not None and acquisition not in ("auto", *SLICE_KINDS):
            raise OptionError(f"`{name}` needs `acquisition` {' or '.join(SLICE_KINDS)}, not {acquisition}")


def _hash(*values: object) -> str:
    # 2 and 2.0 are one setting.
    text = json.dumps(json.loads(json.dumps(values, default=float), parse_int=float))
    return hashlib.sha256(text.encode()).hexdigest()[:12]

"""Each stack aligned, in turn, to the image that the stacks in other planes give."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from mrsr.image import kernels, separable
from mrsr.image.field import Field, transformed, within
from mrsr.image.grid import Grid, samplings
from mrsr.neural import filters
from mrsr.neural.fusion import spectra
from mrsr.neural.fusion.operator import LeastSquares, StackOperator
from mrsr.physics.stack import Placement, Stack, column_axis
from mrsr.registration import intensity, motion
from mrsr.registration.comparison import Comparison, Pixels, Reference
from mrsr.registration.stacks import MIN_PIXELS, apart

Step = Callable[[int, Placement, Comparison], Placement]

COARSE = 0.6  # of the thinnest slice: crossing stacks share little finer detail, so no voxel need be shorter
COLD_STEPS, WARM_STEPS = 4, 2  # of conjugate gradients, for a new reference and for one brought up to date
LATTICE = 3  # times the resolution, between the points of a warp or a bias
GLANCING = 0.05  # of a stack's pixels: too few to place it by
MARGIN = 4  # voxels around the shared anatomy
SMOOTHNESS = 200.0  # of a reference
RESTLESS = 0.15  # the jitter, as a share of the `doubt`, past which slices count as having moved
WARPED = 0.085  # and the warp, past which a stack is
SLICE_ROUNDS, WARP_ROUNDS = 6, 3
# Stacks that agree less than this may hold an organ that moved by several mm. They get more rounds first,
# from coarse to fine: each has a step's reach, and the reference's smoothness.
FAR, FAR_ROUNDS = 0.72, ((2.1, 3000.0), (1.4, 800.0), (1.0, SMOOTHNESS))


class Alignment:
    """Holds each stack's `placements`, relative to the first, and refines them at a `resolution` in mm.

    A stack is never compared with an image that it helped to make, since it would find itself there.
    """

    def __init__(
        self,
        stacks: Sequence[Stack],
        placements: Sequence[Placement],
        resolution: float,
        device: torch.device,
    ) -> None:
        self.placements, self.device, self.resolution = list(placements), device, resolution
        voxel = max(resolution, COARSE * min(stack.thickness for stack in stacks))
        # Aliasing across thick slices passes for some movement, however small the voxels.
        self.doubt = max(resolution, max(stack.grid.voxel[2] for stack in stacks) / 3)
        self.stacks = [stack.reduced(voxel) for stack in stacks]
        self.pixels = [Pixels.from_stack(stack) for stack in self.stacks]
        self.interiors = [stack.interior() if stack.is_brain else None for stack in stacks]
        self.grid = self._around_shared_anatomy(voxel)
        self.lattice = self.grid.with_voxel(LATTICE * resolution)
        planes = [column_axis(grid, self.grid) for grid in self._grids(range(len(stacks)))]
        self.crossed = len(set(planes)) > 1
        planes = planes if self.crossed else [number % 2 for number in range(len(stacks))]
        planes = [-n if self._stranded(n, planes) else plane for n, plane in enumerate(planes)]
        # The first stack's group comes last, when the others have come to it.
        self.groups = [[n for n, p in enumerate(planes) if p == plane] for plane in dict.fromkeys(planes)][
            ::-1
        ]
        self.agreements = np.zeros(len(stacks))
        self.comparisons: dict[int, Comparison] = {}
        self._operators: dict[int, StackOperator] = {}
        self._images: dict[tuple[int, ...], Tensor] = {}

    def begin(self, moves: bool) -> None:
        """Match each stack to the first, and then to all the others."""
        steps = [self._bias, *[self._whole] * 2 * moves]
        self._refine(range(1, len(self.stacks)), [0], [self._bias, *steps])
        self._round([*steps, self._weights])

    def restless(self) -> bool:
        """Whether any stack's slices seem to have moved apart. Only a stack that crosses them can tell."""
        jitters = []
        for number, stack in enumerate(self.stacks):
            trial = self._slices(number, self.placements[number], self.comparisons[number])
            normal = np.linalg.inv(trial.grid(stack).affine)[2, :3]
            jitters.append(motion.jitter(trial, self.comparisons[number], normal / np.linalg.norm(normal)))
        return self.crossed and max(jitters) > RESTLESS * self.doubt

    def move_slices(self) -> None:
        for _ in range(SLICE_ROUNDS):
            self._round([*[self._slices] * 3, self._weights, self._bias])

    def warp(self) -> bool:
        """Deform each stack smoothly. Return False, having done nothing, if they are rigid copies.

        It goes by the `agreements`, so `measure` comes first. Parallel stacks are never deformed: their
        slices show different tissue, and would only be drawn onto each other.
        """
        if not self.crossed:
            return False
        sizes = []
        for number, comparison in self.comparisons.items():
            trial = self._warp(number, self.placements[number], comparison).warp
            assert trial is not None
            sizes.append(np.sqrt(np.square(trial.at(comparison.points[:, ::10])).sum(axis=0).mean()))
        # A deformation shows from both sides. Against a coarse or noisy stack, a sharp one only seems bent.
        if np.minimum(sizes, 2 * sorted(sizes)[-2]).mean() < WARPED * self.doubt:
            return False
        for reach, smoothness in FAR_ROUNDS if self.agreements.min() < FAR else ():
            step = partial(self._warp, reach=reach, stiffness=motion.SUPPLE)
            self._round([*[step] * 4, self._bias, self._weights], smoothness)
        for _ in range(WARP_ROUNDS):
            self._round([self._warp, self._warp, self._bias, self._weights])
        return True

    def measure(self) -> None:
        """Find the `agreements`: the correlation of each stack's detail with the others', blurred alike."""
        detail = 1 - (-2 * spectra.roughness(self.grid.shape, self.device)).exp()
        if not self.crossed:
            detail *= spectra.between_slices(self.stacks[0].grid, self.grid, self.device)
        for group, others in self._splits():
            reference = torch.fft.rfftn(self._image(others))
            seen = torch.stack([self._operators[n].transfer for n in others]).amax(0).clamp_(min=0)
            for number in group:
                own = torch.fft.rfftn(self._image([number]))
                shared = self._operators[number].transfer.clamp(min=0) * seen * detail
                images = torch.stack(
                    [torch.fft.irfftn(x * shared, self.grid.shape) for x in (own, reference)]
                )
                field, points = Field(images.cpu().numpy(), self.grid), self.comparisons[number].points
                if interior := self.interiors[number]:
                    # Any two stripped brains share an outline, once they are aligned by it.
                    pose = np.linalg.inv(self.placements[number].pose)
                    deep = interior.at(transformed(pose, points))[0] > 0.5
                    points = points[:, deep] if deep.mean() > GLANCING else points
                self.agreements[number] = intensity.correlation(field, points, self.lattice)

    def _round(self, steps: Sequence[Step], smoothness: float = SMOOTHNESS) -> None:
        for group, others in self._splits():
            self._refine(group, others, steps, smoothness)
        self._anchor()

    def _splits(self) -> list[tuple[list[int], list[int]]]:
        return [(group, [n for n in range(len(self.stacks)) if n not in group]) for group in self.groups]

    def _refine(
        self,
        numbers: Sequence[int],
        others: Sequence[int],
        steps: Sequence[Step],
        smoothness: float = SMOOTHNESS,
    ) -> None:
        spectrum = torch.fft.rfftn(self._image(others, smoothness))
        placed = [replace(self.stacks[n], grid=g) for n, g in zip(others, self._grids(others), strict=True)]
        for number in numbers:
            stack, placement = self.stacks[number], self.placements[number]
            blurred = spectrum * spectra.transfer(stack, placement, self.grid, self.device)
            reference = Reference(self._doubled(blurred), placed, stack.thickness / 2 + self.resolution)
            for step in steps:
                comparison = Comparison.from_pixels(self.pixels[number], placement, reference)
                if len(comparison.slices) < MIN_PIXELS:
                    raise apart(stack)
                placement = step(number, placement, comparison)
            self.placements[number], self.comparisons[number] = placement, comparison
            self._operators.pop(number, None)

    def _image(self, numbers: Sequence[int], smoothness: float = SMOOTHNESS) -> Tensor:
        for n in numbers:
            if n not in self._operators:
                self._operators[n] = StackOperator(self.stacks[n], self.placements[n], self.grid, self.device)
        problem = LeastSquares([self._operators[n] for n in numbers])
        start = self._images.get(key := tuple(numbers))
        self._images[key] = problem.smooth(smoothness, COLD_STEPS if start is None else WARM_STEPS, start)
        return self._images[key]

    def _doubled(self, spectrum: Tensor) -> Field:
        """On voxels half as long, between which a straight line is close enough."""
        grid = self.grid.lattice(np.multiply(self.grid.shape, 2) - 1, 0.5, 0)
        along = filters.to_device([kernels.lanczos(at) for at in samplings(grid, self.grid)], self.device)
        return Field(
            separable.apply(along, torch.fft.irfftn(spectrum, self.grid.shape)).cpu().numpy()[None], grid
        )

    def _anchor(self) -> None:
        """Keep the image in the first stack's position, shape and brightness."""
        first = self.placements[0]
        back = np.linalg.inv(first.pose)

        def less(field: Field | None, common: Field | None) -> Field | None:
            return Field(field.values - common.values, field.grid) if field and common else field

        self.placements = [
            replace(p, poses=back @ p.poses, warp=less(p.warp, first.warp), bias=less(p.bias, first.bias))
            for p in self.placements
        ]
        self.placements[0] = replace(self.placements[0], warp=None, bias=None)
        self._operators.clear()

    def _grids(self, numbers: Sequence[int]) -> list[Grid]:
        return [self.placements[n].grid(self.stacks[n]) for n in numbers]

    def _stranded(self, number: int, planes: Sequence[int]) -> bool:
        """Whether a stack of the first's group hardly meets another group, and so needs one of its own."""
        if not number or planes[number] != planes[0]:
            return False
        points = self.pixels[number].placed(self.placements[number])
        others = self._grids([n for n, plane in enumerate(planes) if plane != planes[0]])
        return bool(within(points, others).sum() < max(MIN_PIXELS, GLANCING * points.shape[1]))

    def _around_shared_anatomy(self, voxel: float) -> Grid:
        shared = []
        for number, pixels in enumerate(self.pixels):
            points = pixels.placed(self.placements[number])
            if number and within(points, self._grids([0])).sum() < MIN_PIXELS:
                raise apart(self.stacks[number])
            shared.append(
                points[:, within(points, self._grids([n for n in range(len(self.stacks)) if n != number]))]
            )
        axes = self.stacks[0].grid.with_voxel(voxel)
        indices = transformed(np.linalg.inv(axes.affine), np.concatenate(shared, 1))
        return spectra.padded(axes, indices.min(axis=1), indices.max(axis=1), MARGIN)

    def _whole(self, number: int, placement: Placement, comparison: Comparison) -> Placement:
        return motion.moved_whole(placement, comparison)

    def _slices(self, number: int, placement: Placement, comparison: Comparison) -> Placement:
        return motion.moved_slices(placement, comparison, self.stacks[number].grid.voxel[2])

    def _warp(self, number: int, placement: Placement, comparison: Comparison, **options: float) -> Placement:
        return motion.warped(placement, comparison, self.lattice, **options)

    def _bias(self, number: int, placement: Placement, comparison: Comparison) -> Placement:
        return intensity.with_bias(placement, comparison, self.lattice)

    def _weights(self, number: int, placement: Placement, comparison: Comparison) -> Placement:
        return intensity.with_slice_weights(placement, comparison)

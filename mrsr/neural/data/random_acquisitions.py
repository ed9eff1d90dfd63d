"""Random acquisitions: the range that the default recipe trains for."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mrsr.image import kernels
from mrsr.image.acquisition import MAX_FACTOR, SLICE_KINDS, Profile
from mrsr.image.grid import Grid, Sampling
from mrsr.neural.data import slice_profiles
from mrsr.neural.data.distributions import Choice, LogNormal, LogUniform, Normal, Share, Triangular, Uniform
from mrsr.neural.data.slice_profiles import SequenceRanges
from mrsr.neural.networks.conditioning import MAX_NOISE
from mrsr.physics.operators import SeparableOperator

# At equal spread, a Gaussian's width at half maximum over a box's.
GAUSSIAN_PER_BOX = 0.68


@dataclass(frozen=True)
class VolumeRanges:
    """Scans that are coarse on every axis, or on two."""

    #: "slices" is a box or a Gaussian on every axis, and "mean" the mean of each block of voxels.
    kind: Choice = Choice("fsl", "kspace", "mean", "slices", "point", weights=(36, 46, 10, 4, 4))
    factor: Choice = Choice(2, 3, 4, LogUniform(1.15, 4.2), weights=(38, 25, 15, 22))
    #: The axes share one factor; failing that, the first may be sharp.
    isotropic: Share = 0.85
    one_sharp_axis: Share = 0.3
    #: A small step is the usual reason to resample with no filter.
    small_point_step: Share = 0.5
    point_step: Uniform = Uniform(1.1, 2)
    noisy: Share = 0.24
    noise: Triangular = Triangular(0.002, 0.02, MAX_NOISE)


@dataclass(frozen=True)
class StackRanges:
    """Scans with one thick axis."""

    #: "sequence" is a spin echo's profile, of which the network is told a box of the nominal thickness.
    #: "slices" is a box or a Gaussian, and "kspace" the partitions of a 3D scan.
    kind: Choice = Choice("sequence", "slices", "kspace", "fsl", "point", weights=(34, 51, 12, 1.5, 1.5))
    factor: Choice = Choice(
        Choice(2, 3, 4, 5, 6, 7, MAX_FACTOR, weights=(1.5, 3, 13, 16, 4, 2, 1.5)),
        Uniform(3.5, 7.5),
        LogUniform(1.15, MAX_FACTOR),
        weights=(48, 42, 10),
    )
    partition_factor: Choice = Choice(2, 3, 4, LogUniform(1.3, 6), weights=(2, 1, 3, 4))
    #: A sequence's nominal thickness, in slice spacings.
    thickness: Choice = Choice(1.0, Uniform(0.72, 0.92), Uniform(0.5, 1), weights=(3, 6, 1))
    sequence: SequenceRanges = SequenceRanges()
    #: The slices are coarse in plane too, by truncated k-space.
    coarse_in_plane: Share = 0.14
    in_plane_factor: Uniform = Uniform(1.1, 2.5)
    #: Noise is added, to a sequence's slices and to any others.
    noisy_sequence: Share = 0.8
    noisy: Share = 0.36
    noise: Choice = Choice(LogUniform(0.005, 0.05), Uniform(0.015, 0.04), weights=(3, 1))


@dataclass(frozen=True)
class ArtefactRanges:
    """What real stacks have and the network is not told of.

    Only noisy sequences move or vary in gain: without noise, data consistency would keep the fault.
    """

    #: Odd and even slices move opposite ways, each by this many voxels along each axis.
    moved: Share = 0.3
    movement: Normal = Normal(0.18)
    #: Slices differ in gain: each by itself, and odd from even by what removing banding leaves.
    uneven: Share = 0.35
    slice_gain: LogNormal = LogNormal(0.012)
    banding: Normal = Normal(0.012)
    #: One slice is dark or bright.
    outlier: Share = 0.12
    outlier_gain: Choice = Choice(Uniform(0.7, 0.95), Uniform(1.05, 1.2), weights=(2, 1))
    #: A vendor's filter in plane, on target, scan and noise alike: for a sequence, and for other slices.
    filtered_sequence: Share = 0.45
    filtered: Share = 0.08
    taper: Uniform = Uniform(0.15, 0.9)
    #: Along an axis so filtered, only this share of k-space was sampled.
    band: Choice = Choice(1.0, Uniform(0.7, 0.95), weights=(3, 2))
    #: Failing that, the noise alone is so filtered.
    correlated_noise: Share = 0.12


@dataclass(frozen=True)
class AcquisitionRanges:
    """Factors are in the target's voxels, and noise is on the unit intensity scale."""

    thick: Share = 0.6
    stack: StackRanges = StackRanges()
    volume: VolumeRanges = VolumeRanges()
    artefacts: ArtefactRanges = ArtefactRanges()
    #: Rounding a scan's size nudges its factor.
    nudge: Choice = Choice(1.0, Uniform(0.985, 1.015), weights=(3, 2))
    #: Where the samples fall: on the target's voxels, centred on its field of view, or anywhere.
    placement: Choice = Choice("aligned", "centred", "anywhere", weights=(2, 1, 2))
    #: The width of a box and of a Gaussian, in slice spacings.
    box_width: Choice = Choice(0.8, 1.0, Uniform(0.6, 1.3), weights=(4, 2, 4))
    gaussian_width: Choice = Choice(1.0, Uniform(0.6, 1.3), weights=(3, 2))
    #: The true profile is not the one assumed, but a box or a Gaussian whose spread is this much of it.
    mistaken: Share = 0.2
    true_spread: Uniform = Uniform(0.85, 1.2)
    #: Truncated k-space was also tapered, unknown to the network.
    tapered: Share = 0.12
    taper: Uniform = Uniform(0.2, 0.9)
    #: The noise that the network is told of, over the true noise.
    noise_error: LogNormal = LogNormal(0.17)
    #: What it is told of a stack to which none was added, since the target's own may be found.
    false_noise: Choice = Choice(0.0, Uniform(0.001, 0.008), weights=(4, 1))
    #: The scan keeps its sign, so its noise is Gaussian.
    signed: Share = 0.08
    #: The scan is masked once made, to this radius in sides of the patch: an edge that no blur explains.
    stripped: Share = 0.025
    mask_radius: Uniform = Uniform(0.55, 0.9)


@dataclass(frozen=True)
class Acquisition:
    """How a patch is scanned, and what the network is told, which is not always quite the truth."""

    assumed: SeparableOperator
    actual: list[np.ndarray]  # a matrix an axis
    noise: float = 0.0
    signed: bool = False
    thick: bool = False
    # Each of these has a matrix for each of the two axes in plane.
    target_filter: list[np.ndarray] | None = None
    noise_filter: list[np.ndarray] | None = None
    movement: list[np.ndarray] | None = None  # two matrices an axis: the even slices', then the odd ones'


def draw(side: int, ranges: AcquisitionRanges, rng: Generator) -> Acquisition:
    """Draw an acquisition of a cube. Factors ascend with the axis, as they do in inference."""
    thick, stack, volume, artefacts = (
        rng.random() < ranges.thick,
        ranges.stack,
        ranges.volume,
        ranges.artefacts,
    )
    kind = (stack if thick else volume).kind(rng)
    sequence, profile = kind == "sequence", _profile(kind, ranges, rng)
    if thick:
        steps, profiles = _stack_steps(kind, ranges, rng), [Profile("kspace", wraps=False)] * 2 + [profile]
        noise = stack.noise(rng) * (rng.random() < (stack.noisy_sequence if sequence else stack.noisy))
    else:
        steps, profiles = _volume_steps(kind, ranges, rng), [profile] * 3
        noise = volume.noise(rng) * (rng.random() < volume.noisy)
    fine = Grid((side,) * 3, np.eye(4))
    coarse = _placed(fine, steps, "centred" if kind == "mean" else ranges.placement(rng), rng)
    assumed_noise = noise * ranges.noise_error(rng) if noise else thick * ranges.false_noise(rng)
    assumed = true = SeparableOperator(fine, coarse, profiles, assumed_noise)
    if kind == "slices" and rng.random() < ranges.mistaken:
        true = SeparableOperator(fine, coarse, [_mistaken(p, ranges, rng) for p in profiles])
    actual = true.sampling.dense(fine.shape)
    if rng.random() < ranges.tapered:
        taper = ranges.taper(rng)
        for axis in assumed.sampled_axes:
            if profiles[axis].kind == "kspace":
                actual[axis] = vendor_filter(len(actual[axis]), taper) @ actual[axis]

    sharp_in_plane = thick and steps[0] == 1
    target_filter = noise_filter = movement = None
    if sequence:
        moved = noise and sharp_in_plane and rng.random() < artefacts.moved
        shifts = artefacts.movement(rng, 3) * moved
        actual[2] = _sequence(assumed.samplings[2], profile, shifts[2], stack.sequence, rng)
        if noise:
            actual[2] *= _slice_gains(len(actual[2]), artefacts, rng)[:, None]
        if moved:
            movement = [np.stack([_shift(side, by), _shift(side, -by)]) for by in shifts[:2]]
    if sharp_in_plane:
        if rng.random() < (artefacts.filtered_sequence if sequence else artefacts.filtered):
            target_filter = noise_filter = _in_plane_filter(side, artefacts, rng)
        elif rng.random() < artefacts.correlated_noise:
            noise_filter = _in_plane_filter(side, artefacts, rng)
    signed = rng.random() < ranges.signed
    return Acquisition(assumed, actual, noise, signed, thick, target_filter, noise_filter, movement)


def vendor_filter(length: int, taper: float) -> np.ndarray:
    """A raised cosine over k-space that falls by `taper` at its edge."""
    matrix = taper / 4 * (np.eye(length, k=1) + np.eye(length, k=-1))
    return matrix + np.diag(1 - matrix.sum(axis=1))


def noise_gain(matrix: np.ndarray) -> float:
    """What the matrix multiplies the standard deviation of white noise by."""
    return float(np.sqrt((matrix**2).sum(axis=1).mean()))


def _profile(kind: str, ranges: AcquisitionRanges, rng: Generator) -> Profile:
    match kind:
        case "sequence":
            return Profile("box", round(ranges.stack.thickness(rng), 2))
        case "mean":
            return Profile("box")
        case "slices":
            name, width = Choice(("box", ranges.box_width), ("gaussian", ranges.gaussian_width))(rng)
            return Profile(name, round(width(rng), 2))
        case _:
            return Profile(kind, wraps=False)


def _volume_steps(kind: str, ranges: AcquisitionRanges, rng: Generator) -> np.ndarray:
    volume = ranges.volume
    if kind == "point" and rng.random() < volume.small_point_step:
        return np.full(3, volume.point_step(rng))
    if rng.random() < volume.isotropic:
        return np.full(3, volume.factor(rng) * ranges.nudge(rng))
    steps = np.sort(volume.factor(rng, 3) * ranges.nudge(rng, 3))
    if rng.random() < volume.one_sharp_axis:
        steps[0] = 1
    return steps


def _stack_steps(kind: str, ranges: AcquisitionRanges, rng: Generator) -> np.ndarray:
    stack = ranges.stack
    through = (stack.partition_factor if kind == "kspace" else stack.factor)(rng) * ranges.nudge(rng)
    within = min(stack.in_plane_factor(rng), through) if rng.random() < stack.coarse_in_plane else 1
    return np.array([within, within, through], float)


def _placed(fine: Grid, steps: np.ndarray, placement: str, rng: Generator) -> Grid:
    counts = np.maximum(np.round(fine.shape / steps), 2)
    slack = fine.shape - steps * (counts - 1) - 1
    match placement:
        case "aligned":
            first = rng.integers(0, np.floor(steps / 2) + 1).astype(float)
        case "centred":
            first = slack / 2
        case _:
            first = rng.random(3) * np.maximum(slack, 1)
    return fine.lattice(counts, steps, np.where(steps == 1, 0, first))


def _mistaken(profile: Profile, ranges: AcquisitionRanges, rng: Generator) -> Profile:
    if profile.kind not in SLICE_KINDS:
        return profile
    per_box = {"box": 1.0, "gaussian": GAUSSIAN_PER_BOX}
    kind = Choice(*SLICE_KINDS)(rng)
    as_box = profile.relative_width / per_box[profile.kind] * ranges.true_spread(rng)
    return Profile(kind, as_box * per_box[kind])


def _sequence(
    at: Sampling, nominal: Profile, shift: float, ranges: SequenceRanges, rng: Generator
) -> np.ndarray:
    """The slices of a random sequence, with odd and even ones moved opposite ways by `shift`."""
    profile = slice_profiles.draw(1 / nominal.relative_width, ranges, rng)
    centres = at.positions + shift * (-1) ** np.arange(at.count)
    return slice_profiles.matrix(profile, nominal.relative_width * at.step, centres, at.length)


def _slice_gains(count: int, ranges: ArtefactRanges, rng: Generator) -> np.ndarray:
    gains = np.ones(count)
    if rng.random() < ranges.uneven:
        gains = ranges.slice_gain(rng, count) * (1 + ranges.banding(rng) * (-1) ** np.arange(count))
    if rng.random() < ranges.outlier:
        gains[rng.integers(count)] *= ranges.outlier_gain(rng)
    return gains


def _shift(length: int, by: float) -> np.ndarray:
    return kernels.fourier(Sampling(length, length, by, 1), wraps=False)


def _in_plane_filter(side: int, ranges: ArtefactRanges, rng: Generator) -> list[np.ndarray]:
    taper, matrices = ranges.taper(rng), []
    for count in np.round(side * ranges.band(rng, 2)).astype(int):
        step = side / count
        truncate = kernels.fourier(Sampling(side, count, (step - 1) / 2, step), wraps=False)
        zero_fill = kernels.fourier(Sampling(count, side, (1 / step - 1) / 2, 1 / step), wraps=False)
        matrices.append(kernels.flush_to_zero(zero_fill @ vendor_filter(count, taper) @ truncate))
    return matrices

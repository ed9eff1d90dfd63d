"""The slice profiles of spin-echo and turbo spin-echo sequences."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mrsr.neural.data.distributions import Share, Uniform

# Distances from a slice's centre at which its profile is worked out, in nominal thicknesses.
DISTANCES = np.linspace(-1.5, 1.5, 121)
_TIMES = np.linspace(-0.5, 0.5, 33)  # through a pulse


@dataclass(frozen=True)
class SequenceRanges:
    #: The time-bandwidth product of a pulse, which is a sinc under a Hamming window.
    time_bandwidth: Uniform = Uniform(2, 5)
    #: The excitation's full width at half its flip angle, over the nominal thickness.
    excitation_width: Uniform = Uniform(0.7, 1.05)
    #: The refocusing pulse's, over the excitation's.
    refocusing_width: Uniform = Uniform(1, 1.4)
    #: A train of echoes, refocused by `turbo_angle` degrees, rather than one echo refocused by 180.
    turbo: Share = 0.65
    turbo_angle: Uniform = Uniform(120, 180)
    #: How much of the saturation by the neighbouring slices has not recovered.
    cross_talk: Uniform = Uniform(0, 0.7)


def draw(spacing: float, ranges: SequenceRanges, rng: Generator) -> np.ndarray:
    """Return the signal at DISTANCES, for slices `spacing` nominal thicknesses apart.

    A pulse's flip angle follows its spectrum. One echo refocused by the angle a keeps sin²(a/2) of the
    signal; in a long train, stimulated echoes raise that to about sin(a/2).
    """
    width = ranges.excitation_width(rng)
    excitation = np.pi / 2 * _spectrum(ranges.time_bandwidth(rng), width)
    refocusing = _spectrum(ranges.time_bandwidth(rng), width * ranges.refocusing_width(rng))
    if rng.random() < ranges.turbo:
        echo = np.sin(np.radians(ranges.turbo_angle(rng)) * refocusing / 2)
    else:
        echo = np.sin(np.pi * refocusing / 2) ** 2
    saturation = 1 - np.cos(excitation) * (1 - echo**2)
    neighbours = sum(np.interp(DISTANCES + d, DISTANCES, saturation, 0, 0) for d in (-spacing, spacing))
    return np.sin(excitation) * echo * (1 - ranges.cross_talk(rng) * np.minimum(neighbours, 1))


def matrix(profile: np.ndarray, thickness: float, centres: np.ndarray, length: int) -> np.ndarray:
    """A row a slice and a column a voxel, reflecting at the borders. Lengths are in voxels."""
    integral = np.cumsum(profile) - profile / 2
    edges = np.arange(-length, 2 * length + 1) - 0.5
    weights = np.diff(np.interp((edges - centres[:, None]) / thickness, DISTANCES, integral))
    before, within, after = np.split(weights, 3, axis=1)
    return (before[:, ::-1] + within + after[:, ::-1]) / weights.sum(axis=1, keepdims=True)


def _spectrum(time_bandwidth: float, width: float) -> np.ndarray:
    """That of a windowed sinc at DISTANCES, scaled to a height of one and to `width` at half of it."""
    pulse = np.sinc(time_bandwidth * _TIMES) * np.hamming(len(_TIMES))
    frequencies = np.linspace(0, 2 * time_bandwidth, 64)
    gains = np.abs(np.cos(2 * np.pi * np.outer(frequencies, _TIMES)) @ pulse / pulse.sum())
    half = np.interp(-0.5, -np.minimum.accumulate(gains), frequencies)
    return np.interp(np.abs(DISTANCES) * 2 * half / width, frequencies, gains, right=0)

"""Statistics of a coarse scan that betray its blur and its noise.

A spectrum alone cannot tell a blurred scan from soft anatomy. Aliasing can: truncated k-space
looks the same halfway between its samples as on them, whereas an aliased scan rings there.
So most of these numbers compare the scan with itself shifted by half a voxel.
"""

import numpy as np

from mrsr.image import kernels
from mrsr.image.grid import ALIKE, Sampling
from mrsr.image.intensity import AIR

ORDERS = (1, 2, 4, 8)  # of finite differences: high-pass filters ever closer to the Nyquist frequency
BANDS = np.array([0.15, 0.3, 0.45, 0.6, 0.75, 0.88, 1.0, 1.25, 1.6])  # in units of the Nyquist frequency
MIN_SIDE = 12  # a shorter axis holds too little evidence
SAMPLES = 60_000  # voxels read an axis
TINY = 1e-4


def gather(scan: np.ndarray, voxel: np.ndarray) -> np.ndarray:
    """Return a row of statistics an axis, for a scan on the unit intensity scale."""
    lines = [_lines(scan, axis) for axis in range(3)]
    own = np.array([_aliasing(*pair) for pair in lines])
    others = (own.sum(axis=0) - own) / 2
    size = np.log(voxel)
    geometry = np.stack(
        [size.clip(-0.3, 2.2), (size - size.min()).clip(0, 2), (size.max() - size).clip(0, 2)], 1
    )
    spectra = _spectra([pair[0] for pair in lines], voxel)
    return np.hstack([own, others, geometry, spectra, np.tile(_noise(scan), (3, 1))]).astype(np.float32)


def roughness(scan: np.ndarray, axis: int) -> float:
    """The size of fourth differences over that of second ones, outside any mask: from 0 up to 4.

    It says how much of the finest detail lies near the Nyquist frequency. White noise gives 3.4.
    """
    lines = _lines(scan, axis)[0]
    inside = np.lib.stride_tricks.sliding_window_view(lines != 0, 5, axis=0).all(axis=-1)
    second, fourth = np.abs(np.diff(lines, 2, axis=0)[1:-1]), np.abs(np.diff(lines, 4, axis=0))
    return float((fourth.sum(where=inside) + 4 * TINY) / (second.sum(where=inside) + TINY))


def _lines(scan: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Return lines through tissue as columns, and what each has that its neighbours have not."""
    cube = np.moveaxis(scan, axis, 0)
    stride = max(1, int(np.sqrt(cube[:, ::4, ::4].size * 16 / (2 * SAMPLES))))
    rows, columns = stride * np.argwhere(cube[:, ::stride, ::stride].max(axis=0) > 3 * AIR).T
    if not len(rows):
        rows = columns = np.zeros(1, int)
    chosen = np.linspace(0, len(rows) - 1, min(len(rows), SAMPLES // len(cube))).astype(int)
    rows, columns = rows[chosen], columns[chosen]
    steps = [(0, 0), (0, 1), (1, 0), (1, 1)]
    a, b, c, d = (cube[:, (rows + i) % cube.shape[1], (columns + j) % cube.shape[2]] for i, j in steps)
    padding = ((0, max(0, MIN_SIDE - len(cube))), (0, 0))
    lines, fine = (
        np.ascontiguousarray(np.pad(x.clip(-3, 3), padding, "edge")) for x in (a, (a - b - c + d) / 2)
    )
    return lines, fine


def _spectra(lines: list[np.ndarray], voxel: np.ndarray) -> np.ndarray:
    """Each axis's spectrum, and how it departs from the others', since anatomy is much alike every way."""

    def bands(axis: int, spacing: float) -> np.ndarray:
        length = len(lines[axis])
        window = np.sqrt(np.hanning(length + 2)[1:-1, None])
        power = np.mean(
            np.abs(np.fft.rfft(np.diff(lines[axis], axis=0, prepend=lines[axis][:1]) * window, axis=0)) ** 2,
            1,
        )
        # In units of the Nyquist frequency at `spacing`; a band past this axis's own takes its last values.
        frequencies = 2 * np.fft.rfftfreq(length) * spacing / voxel[axis]
        distance = (frequencies - np.minimum(BANDS, frequencies[-1])[:, None]) / 0.08
        weights = np.exp(-0.5 * np.minimum(distance**2, 100))
        return np.log(weights @ power / weights.sum(axis=1) / length * (spacing / voxel[axis]) + TINY**2)

    rows = []
    for axis in range(3):
        own = bands(axis, voxel[axis])
        finer = [
            bands(other, voxel[axis])
            for other in range(3)
            if other != axis and voxel[other] < ALIKE * voxel[axis]
        ]
        across = np.mean(finer, axis=0) if finer else own
        rows.append(np.concatenate([own - own[0], own - across - (own - across)[0], [own[0] - across[0]]]))
    return np.array(rows)


def _aliasing(lines: np.ndarray, fine: np.ndarray) -> list[float]:
    length = len(lines)
    shift = kernels.fourier(Sampling(length, length, 0.5, 1), wraps=False).astype(np.float32)
    bright = (lines > AIR).astype(np.float32)
    statistics = [float(bright.mean()), float((lines == 0).mean())]
    for values in (lines, fine):
        on, between, inside = values, shift @ values, bright
        for order in range(1, max(ORDERS) + 1):
            on, between, inside = (
                np.diff(on, axis=0) / 2,
                np.diff(between, axis=0) / 2,
                inside[1:] * inside[:-1],
            )
            if order not in ORDERS:
                continue
            # Masks and magnitudes leave false edges beside air, so tissue is also measured alone.
            core = inside[1:] * inside[:-1]
            sizes = list(zip(_sizes(on), _sizes(between[:-1]), strict=True))
            for weights in (core, np.ones_like(core)) if values is lines else (core,):
                count = weights.sum() + 1e-6
                for size, shifted in sizes:
                    level = (np.vdot(size[1:], weights) + np.vdot(size[:-1], weights)) / 2 + 1e-15
                    statistics += [np.log(level / count), np.log((np.vdot(shifted, weights) + 1e-15) / level)]
    return statistics


def _sizes(values: np.ndarray) -> list[np.ndarray]:
    """Powers of the magnitude: the low ones weigh flat stretches, the high one edges."""
    size = np.abs(values) + np.float32(TINY)
    return [np.sqrt(size), size, size * size]


def _noise(scan: np.ndarray) -> list[float]:
    """The finest detail's size in tissue and in air, and the floor that Rician noise gives air."""
    stride = max(2, round((scan.size / SAMPLES) ** (1 / 3)))
    ends = [max(n - 1, 1) for n in scan.shape]
    corners, signs = [], []
    for offset in np.ndindex(*np.minimum(scan.shape, 2)):
        corners.append(
            scan[tuple(slice(o, o + end, stride) for o, end in zip(offset, ends, strict=True))].ravel()
        )
        signs.append((-1) ** sum(offset))
    cells = np.array(corners).clip(-1, 3)
    detail = np.abs(np.array(signs, np.float32) @ cells) / np.sqrt(len(signs))
    level, filled = cells.mean(axis=0), (cells != 0).all(axis=0)

    def quantiles(values: np.ndarray, shares: list[float]) -> list[float]:
        return list(
            np.log(np.quantile(values, shares) + TINY) if values.size else np.log([TINY] * len(shares))
        )

    return [
        *quantiles(detail[filled & (level > 0.25)], [0.1, 0.3, 0.5, 0.8]),
        *quantiles(detail[filled & (level < 0.15)], [0.1, 0.3, 0.5, 0.8]),
        *quantiles(np.abs(level[filled]), [0.002, 0.02, 0.1]),
        float(filled.mean()),
        float((cells < 0).mean() > 0.001),
    ]

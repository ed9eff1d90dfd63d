"""The share of each axis's spectrum that was measured. Scanners fill the rest with zeros."""

import numpy as np

LINES = 3000  # read along each axis
MIN_SIDE = 24
SHORT = 48  # an axis with fewer samples cannot tell a rounded cliff from smooth anatomy
REACH = 0.06  # of the Nyquist frequency: half the width of a cliff that a vendor's filter has rounded
CLIFF = np.log(5)  # the fall in power across one, beyond the spectrum's own slope
SHARP = np.log(4)  # a fall this large from one frequency to the next is the very end of the band
LOWEST, HIGHEST = 0.2, 0.86


def bands(scan: np.ndarray) -> tuple[float, ...]:
    """Return where each axis's spectrum ends in a cliff, as a share of its Nyquist frequency; else 1."""
    return tuple(_band(_lines(scan, axis)) if scan.shape[axis] >= MIN_SIDE else 1.0 for axis in range(3))


def _lines(scan: np.ndarray, axis: int) -> np.ndarray:
    cube = np.moveaxis(scan, axis, -1)
    stride = max(1, int(np.sqrt(cube[..., 0].size / LINES)))
    return cube[::stride, ::stride].reshape(-1, scan.shape[axis]).astype(np.float64)


def _band(lines: np.ndarray) -> float:
    length = lines.shape[1]
    lines = lines - lines.mean(axis=1, keepdims=True)
    tapered = _log_power(lines * np.hanning(length + 2)[1:-1])
    # The window spreads each frequency over two more on either side.
    reach = max(round(REACH * length / 2), 2)
    at = np.arange(
        max(round(LOWEST * length / 2), reach + 2), min(round(HIGHEST * length / 2), len(tapered) - reach)
    )
    if not len(at):
        return 1.0

    def fall(first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """The fall in log power, a frequency."""
        first, last = first.clip(1, len(tapered) - 2), last.clip(max=len(tapered) - 1)
        return (tapered[first] - tapered[last]) / (last - first)

    beside = np.maximum(fall(at - 2 * reach, at - reach), fall(at + reach, at + 2 * reach)).clip(0)
    cliffs = 2 * reach * (fall(at - reach, at + reach) - beside)
    near = at[np.abs(at - at[np.argmax(cliffs)]) <= reach]
    middle = int(near[np.argmax(fall(near - reach // 2, near + reach // 2))])
    # Periodic structure makes a dip or a peak. Past a true end, nothing comes back.
    if (
        cliffs.max() < CLIFF
        or np.median(tapered[middle + reach :]) > tapered[1 : middle - reach + 1].min() - CLIFF
    ):
        return 1.0
    # An uncropped scan is periodic, and needs no window.
    steps = -np.diff(_log_power(lines)[middle - reach : middle + reach + 1])
    if steps.max() > SHARP * (2 if length < SHORT else 1):
        return (2 * (middle - reach + int(np.argmax(steps))) + 1) / length
    return 1.0 if length < SHORT else (2 * middle + 1) / length


def _log_power(lines: np.ndarray) -> np.ndarray:
    power = np.square(np.abs(np.fft.rfft(lines))).mean(axis=0)
    return np.log(power + 1e-12 * power.max() + 1e-300)

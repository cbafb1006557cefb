"""Error figures, and what it means for two arrays to agree. Arrays here are finite, float64 and of one shape."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._arrays import Array

# A gain or an offset is clear when it is this much of the error, is no fluke of a few values, and is above 0.56 %.
# Truncation's half a step is three quarters of its error, so it stays noise.
_CLEAR_SHARE = 0.9
_CLEAR_CHANCE = 1e-6
_NEGLIGIBLE_DB = 45
# An explanation has to halve the error's power, or it would get the credit for nudging noise across the limit.
_LEAST_IMPROVEMENT_DB = 3
_PIECE = 1 << 14


def energy(x: Array) -> float:
    return float(np.einsum("i,i->", x.ravel(), x.ravel()))


def _pieces(reference: Array, device: Array) -> Iterator[tuple[Array, Array]]:
    """Short stretches of both, so that what is computed from them stays in the cache and takes no memory."""
    x, y = reference.ravel(), device.ravel()
    return ((x[start : start + _PIECE], y[start : start + _PIECE]) for start in range(0, x.size, _PIECE))


def error_energy(reference: Array, device: Array, unit: float = 1) -> float:
    return sum(energy((y - x) / unit) for x, y in _pieces(reference, device))


def largest_error(reference: Array, device: Array) -> tuple[float, int]:
    """Its size and its flat position."""
    errors = (np.abs(y - x) for x, y in _pieces(reference, device))
    peaks = ((float(error.max()), number * _PIECE + int(error.argmax())) for number, error in enumerate(errors))
    return max(peaks, key=lambda peak: math.inf if math.isnan(peak[0]) else peak[0])


def sqnr_db(reference: Array, device: Array) -> float:
    """Signal over error power: infinite for equal arrays, and never NaN."""
    unit = largest_error(reference, device)[0]  # so that no square leaves float64's range
    if unit == 0:
        return math.inf
    ratio = sum(energy(x / unit) for x, _ in _pieces(reference, device)) / error_energy(reference, device, unit)
    return 10 * math.log10(ratio) if ratio > 0 else -math.inf


def sample_of(size: int, count: int) -> Array:
    """Flat positions, the same each time. Even steps would fall in line with rows and planes."""
    return np.arange(size) if size <= count else np.sort(np.random.default_rng(0).integers(0, size, count))


@dataclass(frozen=True)
class Line:
    """The least-squares fit of device = gain * reference + offset, and the error's energy that it leaves."""

    gain: float
    offset: float
    residual: float

    @classmethod
    def fit(cls, reference: Array, device: Array, *, gain: bool = True, offset: bool = True) -> "Line":
        x_mean, y_mean = (float(reference.mean()), float(device.mean())) if offset else (0.0, 0.0)

        def centred() -> Iterator[tuple[Array, Array]]:
            return ((x - x_mean, y - y_mean) for x, y in _pieces(reference, device))

        spread = sum(energy(x) for x, _ in centred()) if gain else 0
        slope = sum(float(np.einsum("i,i->", x, y)) for x, y in centred()) / spread if spread else 1.0
        return cls(slope, y_mean - slope * x_mean, sum(energy(y - slope * x) for x, y in centred()))


def agree(reference: Array, device: Array, min_sqnr_db: float) -> bool:
    """Whether the SQNR reaches the limit and no clear gain or offset remains."""
    figure = sqnr_db(reference, device)
    if figure < min_sqnr_db or figure >= _NEGLIGIBLE_DB:
        return figure >= min_sqnr_db
    residual, error = Line.fit(reference, device).residual, error_energy(reference, device)
    if not residual < (1 - _CLEAR_SHARE) * error:
        return True
    # Equal values round alike, so only different ones are evidence. The power is the F-test's chance of such a fit.
    levels = len(np.unique(device.flat[sample_of(device.size, 4096)]))
    return levels <= 2 or bool((residual / error) ** ((levels - 2) / 2) > _CLEAR_CHANCE)


def brings_together(before: tuple[Array, Array], after: tuple[Array, Array], min_sqnr_db: float) -> bool:
    """Whether undoing a suspected cause, which turned one (reference, device) pair into the other, explains it."""
    return agree(*after, min_sqnr_db) and sqnr_db(*after) >= sqnr_db(*before) + _LEAST_IMPROVEMENT_DB

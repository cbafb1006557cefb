"""Comparing two arrays, and naming the cause of their difference."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from .._arrays import Array, as_array
from ..errors import TensorIOError
from . import figures, places, values

_EXCERPT_LENGTH = 200

_EXPLANATIONS: dict[str, Callable[[Array, Array, float], str | None]] = {
    "axis_order": places.axis_order,
    "pitch": places.pitch,
    "signedness": values.signedness,
    "saturation": values.saturation,
    "gain": partial(values.linear, gain=True, offset=False),
    "offset": partial(values.linear, gain=False, offset=True),
    "gain_and_offset": partial(values.linear, gain=True, offset=True),
}


@dataclass(frozen=True)
class Excerpt:
    """Both signals around the largest error, from the flat position `start` on."""

    start: int
    reference: Array
    device: Array


@dataclass(frozen=True)
class Comparison:
    """What `compare` gives. Where shapes or NaN leave nothing to measure, the SQNR is -inf and the errors inf."""

    cause: str | None
    detail: str
    excerpt: Excerpt = field(repr=False, compare=False)
    sqnr_db: float = -math.inf
    max_error: float = math.inf
    rms_error: float = math.inf

    @property
    def ok(self) -> bool:
        return self.cause is None

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        measured = f" (SQNR {self.sqnr_db:.1f} dB, max error {self.max_error:.4g})" * math.isfinite(self.max_error)
        return ("ok" if self.ok else f"{self.cause}: {self.detail}") + measured

    def _repr_html_(self) -> str:
        from .report import comparison_html

        return comparison_html(self)


def compare(reference: Any, device: Any, *, min_sqnr_db: float = 20) -> Comparison:
    """Measure how far the device's values are from the float model's, and say why. Axes of size 1 don't matter.

    A cause is named only if undoing it brings the arrays together; otherwise it is "unknown".

    >>> print(compare([0, 1, 2.35], [20, 120, 255]))
    gain_and_offset: device = 100 * reference + 20 (SQNR -40.8 dB, max error 252.7)
    """
    check_limit(min_sqnr_db)
    expected, found = _as_floats(reference, "the reference"), _as_floats(device, "the device's result")
    with np.errstate(all="ignore"):  # a wrong explanation may overflow, and then fails its test
        if expected.squeeze().shape != found.squeeze().shape:
            return _of_other_shape(expected, found, min_sqnr_db)
        return _of_same_shape(np.atleast_1d(expected.squeeze()), np.atleast_1d(found.squeeze()), min_sqnr_db)


def check_limit(min_sqnr_db: Any) -> None:
    if not isinstance(min_sqnr_db, numbers.Real) or not math.isfinite(min_sqnr_db):
        raise TensorIOError(f"min_sqnr_db must be a finite number of decibels, found {min_sqnr_db!r}")


def _as_floats(x: Any, what: str) -> Array:
    array = as_array(x, what)
    if not array.size:
        raise TensorIOError(f"{what} has shape {array.shape} and so no values; there is nothing to compare")
    with np.errstate(invalid="ignore"):  # bytes read as the wrong type hold signalling NaNs
        return np.ascontiguousarray(array, np.float64)


def _excerpt(reference: Array, device: Array, centre: int) -> Excerpt:
    start = max(0, min(centre - _EXCERPT_LENGTH // 2, reference.size - _EXCERPT_LENGTH))
    return Excerpt(start, *(array.flat[start : start + _EXCERPT_LENGTH] for array in (reference, device)))


def _of_other_shape(reference: Array, device: Array, min_sqnr_db: float) -> Comparison:
    excerpt = _excerpt(reference, device, 0)
    detail = f"expected shape {reference.shape}, found {device.shape}"
    if reference.size == device.size:
        if figures.agree(reference.ravel(), device.ravel(), min_sqnr_db):
            detail += ", with the same values in the same order"
        elif order := places.axis_order(reference.squeeze(), device.squeeze(), min_sqnr_db):
            return Comparison("axis_order", order, excerpt)
    return Comparison("shape", detail, excerpt)


def _of_same_shape(reference: Array, device: Array, min_sqnr_db: float) -> Comparison:
    finite = np.isfinite(reference) & np.isfinite(device)
    if not finite.all():
        differing = ~finite & (reference != device) & ~(np.isnan(reference) & np.isnan(device))
        if differing.any():
            first = int(differing.argmax())
            whose = "reference" if np.isfinite(device.flat[first]) else "device"
            detail = f"{differing.sum()} values are not finite; the first is the {whose}'s, at flat position {first}"
            return Comparison("nan", detail, _excerpt(reference, device, first))
        reference, device = np.where(finite, reference, 0), np.where(finite, device, 0)
    cause, detail = _cause(reference, device, min_sqnr_db)
    max_error, position = figures.largest_error(reference, device)
    rms_error = math.sqrt(figures.error_energy(reference, device) / reference.size)
    excerpt = _excerpt(reference, device, position)
    return Comparison(cause, detail, excerpt, figures.sqnr_db(reference, device), max_error, rms_error)


def _cause(reference: Array, device: Array, min_sqnr_db: float) -> tuple[str | None, str]:
    if figures.agree(reference, device, min_sqnr_db):
        return None, ""
    if not device.any():
        return "all_zero", f"the device gave only zeros, while the reference reaches {np.abs(reference).max():.4g}"
    for cause, explain in _EXPLANATIONS.items():
        if detail := explain(reference, device, min_sqnr_db):
            return cause, detail
    return "unknown", "no axis order, pitch, sign, saturation, gain or offset explains the difference"

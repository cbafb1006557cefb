"""What packing loses. Every figure comes from the core's own conversion, run into other buffer types."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._arrays import Array, arranged
from ._native import lib
from ._text import table
from ._value import Drawn
from .encoding import Encoding
from .layout import Axis, Layout
from .spec import TensorSpec

HISTOGRAM_BINS = 64

# Packs the measured values with the first spec and reads them back with the second.
RoundTrip = Callable[[TensorSpec, TensorSpec], Array]


@dataclass(frozen=True)
class Measurement(Drawn):
    """Errors are in the values' own unit, over the finite values, clipped ones included."""

    count: int
    clipped: int
    nan: int
    max_error: float
    rms_error: float
    codes_used: int
    name: str = ""
    code_range: tuple[float, float] = (0, 0)
    histogram: tuple[int, ...] = field(default=(), repr=False)  # how many codes lie in each equal part of code_range
    channels: tuple["Measurement", ...] = field(default=(), repr=False)  # the same for each channel or field

    def __str__(self) -> str:
        rows: list[tuple[object, ...]] = [("", "values", "clipped", "NaN", "max error", "rms error", "codes used")]
        for part in (*self.channels, self):
            errors = (f"{error:.3g}" for error in (part.max_error, part.rms_error))
            rows.append((part.name or "all", part.count, part.clipped, part.nan, *errors, part.codes_used))
        return table(rows)


def code_limits(spec: TensorSpec) -> tuple[float, float]:
    """The lowest and highest code that packing gives."""
    if spec.encoding and spec.encoding.code_range:
        return spec.encoding.code_range
    if spec.dtype.kind == "f":
        return float(np.finfo(spec.dtype).min), float(np.finfo(spec.dtype).max)
    return np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max


def measure_tensor(spec: TensorSpec, values: Array, axis: Axis | None) -> Measurement:
    spec._check_input(values.dtype)
    if axis is None and spec.encoding is not None:
        axis = spec.encoding.axis
    if axis is None and "C" in (spec.layout.axes or ""):
        axis = "C"
    position = None if axis is None else spec.layout.axis_index(axis)
    names = [] if position is None else [str(channel) for channel in range(spec.shape[position])]
    return measure(spec, values, _tensor_trip(values, 0.0), position or 0, names)


def measure(spec: TensorSpec, values: Array, trip: RoundTrip, axis: int, names: list[str]) -> Measurement:
    """Measure `values` in all, and for each of the named entries along `axis`."""
    dense = _dense(spec, spec.dtype, spec.encoding)
    codes = trip(dense, dense.raw)
    with np.errstate(all="ignore"):
        error = np.abs(np.subtract(trip(dense, dense), values, dtype=np.result_type(values, np.float32)))
    arrays = [np.atleast_1d(array) for array in (values, codes, error, _clipped(spec, trip, codes))]
    limits = code_limits(spec)
    channels = tuple(
        _summary(name, limits, *(array[(slice(None),) * axis + (slice(i, i + 1),)] for array in arrays))
        for i, name in enumerate(names)
    )
    return Measurement(**{**vars(_summary("", limits, *arrays)), "channels": channels})


def explain_failure(status: int, spec: TensorSpec, x: Array, axes: str | None, nan: Any) -> str:
    """Name the first element of `x` for which the core refused to pack."""
    if status == lib.TIO_OVERLAP:
        return "out overlaps the input in memory; give each its own memory"
    low, high = code_limits(spec)
    # Threads can meet either fault first, and NaN is the one that no option of clip= excuses.
    if x.dtype.kind == "f" and spec.dtype.kind != "f" and isinstance(nan, str) and np.isnan(x).any():
        return (
            f"NaN has no {spec.dtype} code, found {_first(np.isnan(x), x)}; pass nan=VALUE to pack that value instead"
        )
    if status == lib.TIO_INEXACT:
        limits = " without rounding" if spec.dtype.kind == "f" else f" ({low} to {high})"
        with np.errstate(over="ignore", invalid="ignore"):
            misfit = (x < low) | (x > high) | (x.astype(spec.dtype).astype(x.dtype) != x)
        return (
            f"integers are copied exactly, so {spec.dtype} must hold each{limits}, found {_first(misfit, x)}; "
            'to round and saturate them, pack x.astype("float32")'
        )
    trip = _tensor_trip(arranged(x, spec.layout, axes), nan)
    dense = _dense(spec, spec.dtype, spec.encoding)
    clipped = np.zeros(x.shape, bool)
    arranged(clipped, spec.layout, axes)[...] = _clipped(spec, trip, trip(dense, dense.raw))
    return (
        f"expected values whose codes lie from {low} to {high}, found {_first(clipped, x)}, which would be clipped; "
        "choose a larger scale, or pass clip='saturate'"
    )


def _first(faulty: Array, x: Array) -> str:
    index = tuple(int(i) for i in np.unravel_index(int(faulty.argmax()), faulty.shape))
    others = int(np.count_nonzero(faulty)) - 1
    return f"{x[index]} at index {index}" + (f" and {others} more" if others > 0 else "")


def _tensor_trip(values: Array, nan: Any) -> RoundTrip:
    return lambda writer, reader: reader.unpack(writer.pack(values, nan=nan))


def _dense(spec: TensorSpec, dtype: Any, encoding: Encoding | None) -> TensorSpec:
    return TensorSpec(Layout(spec.shape, dtype, axes=spec.layout.axes), encoding, spec.name)


def _clipped(spec: TensorSpec, trip: RoundTrip, codes: Array) -> Array:
    """Which values the clamp changed: those that get another code in a type with more room."""
    low, high = code_limits(spec)
    clipped = np.asarray((codes <= low) | (codes >= high))
    if spec.dtype == np.float32 or not clipped.any():
        return np.zeros(codes.shape, bool)
    free = (spec.encoding or Encoding()).replace(code_range=None)
    if spec.dtype.kind == "f":
        unrounded = _dense(spec, np.float32, free)
        scaled = trip(unrounded, unrounded.raw)
        return np.asarray(np.isfinite(scaled) & (np.abs(scaled) > high))
    roomy = _dense(spec, np.int64, free)
    wide = trip(roomy, roomy.raw)
    # At the ends of a 64-bit type there is no more room, and no float32 lands on the highest code unclipped.
    return np.asarray(clipped & ((wide != codes.astype(np.int64)) | (codes >= 2**63 - 1) | (wide == -(2**63))))


def _summary(
    name: str, limits: tuple[float, float], values: Array, codes: Array, error: Array, clipped: Array
) -> Measurement:
    nan = np.isnan(values)
    finite = np.isfinite(error)
    if nan.any():
        codes, clipped = codes[~nan], clipped[~nan]
    if not finite.all():
        error = error[finite]
    if codes.itemsize <= 2 and codes.size > 1 << 4 * codes.itemsize:
        tally = np.bincount(codes.ravel().view(f"u{codes.itemsize}"))
        used, counts = np.flatnonzero(tally).astype(f"u{codes.itemsize}").view(codes.dtype), tally[tally > 0]
    else:
        used, counts = np.unique(codes, return_counts=True)
    histogram = np.histogram(used.astype(float), HISTOGRAM_BINS, (limits[0] - 0.5, limits[1] + 0.5), weights=counts)[0]
    return Measurement(
        count=values.size,
        clipped=int(np.count_nonzero(clipped)),
        nan=int(np.count_nonzero(nan)),
        max_error=float(error.max(initial=0)),
        rms_error=float(np.sqrt(np.square(error, dtype=float).sum() / max(error.size, 1))),
        codes_used=len(used),
        name=name,
        code_range=limits,
        histogram=tuple(histogram.tolist()),
    )

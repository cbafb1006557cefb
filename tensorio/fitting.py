"""Choosing a step and a bias from samples that are read once, in memory that does not grow with their number."""

import numbers
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import Array, as_array
from ._native import buffer_dtype, integer
from .encoding import Encoding
from .errors import TensorIOError, about
from .layout import Layout
from .points.cloud import as_cloud
from .spec import TensorSpec

# Percentiles come from a histogram over a float32's leading bits, whose bins are at most 0.8% wide.
_BINS = 1 << 16
_MOST_HISTOGRAMS = 2048


@dataclass(frozen=True)
class Spread:
    """How the finite values of each channel are spread."""

    axis: int | None
    percentile: float | None
    low: Array
    high: Array
    histograms: Array | None

    def pooled(self) -> "Spread":
        """The spread of all channels together."""
        histograms = None if self.histograms is None else self.histograms.sum(axis=0, keepdims=True)
        return Spread(None, self.percentile, self.low.min(keepdims=True), self.high.max(keepdims=True), histograms)

    def limits(self) -> tuple[Array, Array]:
        """The range of each channel that is to be covered."""
        if self.histograms is None or self.percentile is None:
            return self.low, self.high
        share = self.percentile / 100
        low, high = (np.array([_quantile(row, q) for row in self.histograms]) for q in (1 - share, share))
        return np.clip(low, self.low, self.high), np.clip(high, self.low, self.high)

    def encoding(self, dtype: DTypeLike) -> Encoding:
        dtype = buffer_dtype(dtype)
        if dtype.kind == "f" or dtype.itemsize > 2:
            raise TensorIOError(f"a fit is for uint8, int8, uint16 or int16, found {dtype}, which needs none")
        low, high = self.limits()
        below, above, steps = -np.minimum(low, 0), np.maximum(high, 0), 256**dtype.itemsize - 1
        # 0.0 needs a whole code. Of the two beside its ideal place, the one that needs the smaller step wins.
        ideal = np.floor(steps * below / np.where(below + above > 0, below + above, 1))
        zeros = np.clip([ideal, ideal + 1], below > 0, steps - (above > 0))
        needed = np.maximum(below / np.maximum(zeros, 1), above / np.maximum(steps - zeros, 1))
        zero, step = np.choose(needed.argmin(axis=0), zeros), needed.min(axis=0)
        step = np.where(step > 0, np.maximum(step, np.finfo(np.float32).tiny), 1)
        return Encoding(step=step, bias=zero + np.iinfo(dtype).min, axis=self.axis)


def gather(samples: Any, axis: int | None, percentile: float | None, names: Sequence[object] = ()) -> Spread:
    """`names` are what messages call the samples."""
    if percentile is not None and not (isinstance(percentile, numbers.Real) and 50 < percentile <= 100):
        raise TensorIOError(f"percentile must be above 50 and at most 100, such as 99.9; found {percentile!r}")
    spread = None
    for number, rows in enumerate(_channel_rows(samples, axis)):
        if spread is None:
            spread = _empty_spread(len(rows), axis, None if percentile == 100 else percentile)
        if len(rows) != len(spread.low):
            name = names[number] if names else f"sample {number}"
            raise TensorIOError(
                f"{name} has {len(rows)} entries along axis {axis}, but the first has {len(spread.low)}"
            )
        finite = np.isfinite(rows)
        where = True if finite.all() else finite
        np.minimum(spread.low, rows.min(axis=1, initial=np.inf, where=where), out=spread.low)
        np.maximum(spread.high, rows.max(axis=1, initial=-np.inf, where=where), out=spread.high)
        for histogram, row, kept in zip(
            () if spread.histograms is None else spread.histograms, rows, finite, strict=False
        ):
            histogram += np.bincount(_ordered(row[kept].view(np.int32)) // _BINS + _BINS // 2, minlength=_BINS)
    if spread is None or not np.isfinite(spread.low).any():
        raise TensorIOError("a fit needs at least one sample with a finite value, found none")
    return spread


def errors(samples: Iterable[Any], axis: int | None, trials: Sequence[tuple[Encoding, DTypeLike]]) -> list[Array]:
    """For each encoding and type, the largest error in each channel of the samples."""
    worst: list[Any] = [0.0] * len(trials)
    for rows in _channel_rows(samples, axis):
        for i, (encoding, dtype) in enumerate(trials if rows.size else ()):
            spec = TensorSpec(Layout(rows.shape, dtype), encoding.replace(axis=0))
            error = np.abs(spec.unpack(spec.pack(rows, nan=0)) - rows)
            worst[i] = np.maximum(worst[i], error.max(axis=1, initial=0, where=np.isfinite(rows)))
    return worst


def _channel_rows(samples: Any, axis: int | None) -> Iterator[Array]:
    """Each sample as float32 with one row for each channel."""
    is_one = hasattr(samples, "shape") or not np.iterable(samples) or isinstance(samples, str | bytes)
    is_one |= isinstance(samples, list) and bool(samples) and all(isinstance(item, list) for item in samples)
    if isinstance(axis, str):
        raise TensorIOError(f"samples have no axis names, so give the position of {axis!r}, such as 1 for C in NCHW")
    for number, sample in enumerate([samples] if is_one else samples):
        with about(f"sample {number}"):
            x = as_cloud(sample) if isinstance(sample, np.ndarray) and sample.dtype.names else as_array(sample, "it")
            if axis is not None and not -x.ndim <= integer(axis, "axis") < x.ndim:
                raise TensorIOError(f"it has shape {x.shape}, and so no axis {axis}")
        x = x[None] if axis is None else np.moveaxis(x, axis, 0)
        with np.errstate(over="ignore"):
            rows = np.ascontiguousarray(x, np.float32).reshape(len(x), x.size // max(len(x), 1))
        yield rows


def _empty_spread(channels: int, axis: int | None, percentile: float | None) -> Spread:
    if percentile is not None and channels > _MOST_HISTOGRAMS:
        raise TensorIOError(f"a percentile takes up to {_MOST_HISTOGRAMS} channels, found {channels}; check the axis")
    histograms = None if percentile is None else np.zeros((channels, _BINS), np.int64)
    return Spread(axis, percentile, np.full(channels, np.inf), np.full(channels, -np.inf), histograms)


def _ordered(bits: Array) -> Array:
    """Turns float32's bits into integers of the same order, and back."""
    return np.asarray(bits ^ ((bits >> 31) & 0x7FFFFFFF))


def _quantile(histogram: Array, share: float) -> float:
    totals = np.cumsum(histogram)
    if not totals[-1]:
        return 0.0
    rank = share * totals[-1]
    index = int(np.searchsorted(totals, rank))
    within = 1 - (totals[index] - rank) / histogram[index]
    key = (index - _BINS // 2) * _BINS + int(within * (_BINS - 1))
    return float(_ordered(np.array([key], np.int32)).view(np.float32)[0])

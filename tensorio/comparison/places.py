"""Explanations in which the values are right but lie in the wrong places.

Each takes (reference, device, min_sqnr_db), without axes of size 1, and gives a sentence or None. Candidates are
ranked on a sample, and only the best is tested in earnest.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from .._arrays import Array
from .figures import agree, brings_together, energy, sample_of, sqnr_db

MAX_RANK = 6
MAX_PITCH_ERROR = 2048
_MAX_PAD = 3
_SAMPLES = 128
_MAX_VERIFIED = 1 << 20
_FEW = 16  # so few values meet by chance, and have to be all but equal

# (pitches, flat positions in one array) -> where those elements lie in the other; negative where they are lost
Placing = Callable[[Array, Array], Array]


def axis_order(reference: Array, device: Array, min_sqnr_db: float) -> str | None:
    if reference.ndim > MAX_RANK or reference.size != device.size:
        return None
    sample = sample_of(reference.size, 4096)
    expected = reference.flat[sample]
    candidates = list(_orders(reference.shape, device))
    if not candidates:
        return None
    undone, sentence = min(candidates, key=lambda candidate: energy(candidate[0].flat[sample] - expected))
    undone = undone.reshape(reference.shape)
    if reference.shape != device.shape:
        return sentence if agree(reference, undone, min_sqnr_db) else None
    return sentence if brings_together((reference, device), (reference, undone), min_sqnr_db) else None


def _orders(shape: tuple[int, ...], device: Array) -> Iterator[tuple[Array, str]]:
    orders = list(itertools.permutations(range(len(shape))))[1:]
    names = {(1, 2, 0): " (HWC for CHW)", (0, 2, 3, 1): " (NHWC for NCHW)"}
    names |= {(2, 0, 1): " (CHW for HWC)", (0, 3, 1, 2): " (NCHW for NHWC)"}
    for order in orders:
        stored = tuple(shape[axis] for axis in order)
        if device.shape in (shape, stored):
            sentence = f"the device holds the axes {shape} in the order {order}, as {stored}{names.get(order, '')}"
            yield device.reshape(stored).transpose(np.argsort(order).tolist()), sentence
    for order in orders if device.shape == shape else []:
        view = device.transpose(order)
        yield view, f"data of shape {shape} was taken for {view.shape}, order {order}, and transposed without need"


def pitch(reference: Array, device: Array, min_sqnr_db: float) -> str | None:
    for dense, spread, verb in ((reference, device, "lie"), (device, reference, "were read")):
        for placing, pitches, sentence in _pitched(dense, spread):
            found = _best(dense, spread, placing, pitches)
            if found is not None and _holds(dense, spread, partial(placing, np.array(found)), min_sqnr_db):
                return sentence.format(verb=verb, pitch=found)
    return None


def _pitched(dense: Array, spread: Array) -> Iterator[tuple[Placing, Array, str]]:
    """The ways in which one pitch can be wrong, the simplest first."""
    for axis in range(dense.ndim - 1, max(0, dense.ndim - MAX_RANK), -1):
        length = math.prod(dense.shape[axis:])
        what = {1: "rows", 2: "planes"}.get(dense.ndim - axis, "blocks")
        yield (
            partial(_rows, length, 0),
            _around(length),
            f"{what} of {length} {{verb}} at a pitch of {{pitch}} elements",
        )
    if dense.ndim < 2:
        return
    height, width = dense.shape[-2:]
    plane = height * width
    # A padded buffer taken for a dense one. The first plane shows the line pitch and the start.
    lines = np.arange(width, width + 65)
    starts = [
        (_misfit(dense, spread, partial(_rows, width, left + top * lines[:, None]), lines, plane), top, left)
        for top, left in itertools.product(range(_MAX_PAD + 1), repeat=2)
    ]
    misfits, top, left = min(starts, key=lambda start: start[0].min())
    line = int(lines[misfits.argmin()])
    start = top * line + left
    sentence = f"rows of {width} {{verb}} at a pitch of {line} elements from element {start}"
    if dense.size == plane:
        if line > width:
            yield partial(_rows, width, start), np.array([line]), sentence
        return
    pitches = np.setdiff1d(_around(height * line), [plane])  # dense planes that start late are only shifted
    pitches = pitches[start + pitches + plane // 4 < spread.size]  # one plane has no pitch
    yield partial(_planes, height, width, line, start), pitches, sentence + ", and planes at {pitch}"
    # A padded buffer read with the right line pitch and the wrong channel pitch.
    for pad in range(1, 2 * _MAX_PAD + 1):
        sentence = f"planes {{verb}} at a pitch that is off by {{pitch:+}} elements, with rows at {width + pad}"
        yield partial(_drifting, height, width, width + pad), _around(plane) - plane, sentence


def _around(length: int) -> Array:
    near = np.arange(max(length - MAX_PITCH_ERROR, (length + 1) // 2), length + min(MAX_PITCH_ERROR, 64 + 2 * length))
    return np.union1d(near, [-(-length // 2**bits) * 2**bits for bits in range(17)])


def _rows(length: int, start: int | Array, pitches: Array, at: Array) -> Array:
    return np.asarray(at // length * pitches + (start + at % length))


def _planes(height: int, width: int, line: int, start: int, pitches: Array, at: Array) -> Array:
    plane, within = np.divmod(at, height * width)
    return np.asarray(plane * pitches + _rows(width, start, np.array(line), within))


def _drifting(height: int, width: int, line: int, drifts: Array, at: Array) -> Array:
    row, column = np.divmod(_planes(height, width, line, 0, drifts, at), line)
    inside = (row >= 0) & (row < height) & (column < width)
    return np.asarray(np.where(inside, at - at % (height * width) + row * width + column, -1))


def _misfit(dense: Array, spread: Array, placing: Placing, pitches: Array, size: int) -> Array:
    """For each pitch, the relative error on a sample of the first `size` elements that it moves."""
    at = sample_of(size, 16 * _SAMPLES)
    at = at[dense.flat[at] != 0]  # after a ReLU, zeros meet zeros anywhere
    at = at[:: max(1, len(at) // _SAMPLES)]
    places = placing(pitches[:, None], at)
    moved = (places >= 0) & (places < spread.size) & (places != at)
    values = dense.flat[at]
    errors = (moved * (spread.take(places, mode="clip") - values) ** 2).sum(axis=1)
    signals = (moved * values**2).sum(axis=1)
    enough = (moved.sum(axis=1) >= max(1, len(at) // 32)) & (signals > 0)
    return np.asarray(np.where(enough, errors / signals, np.inf))


def _best(dense: Array, spread: Array, placing: Placing, pitches: Array) -> int | None:
    misfits = _misfit(dense, spread, placing, pitches, dense.size)
    return int(pitches[misfits.argmin()]) if misfits.min(initial=1) < 0.25 else None


def _holds(dense: Array, spread: Array, placing: Callable[[Array], Array], min_sqnr_db: float) -> bool:
    at = sample_of(dense.size, _MAX_VERIFIED)
    places = placing(at)
    kept = (places >= 0) & (places < spread.size)
    moved = kept & (places != at)
    values, found = dense.take(at[moved]), spread.take(places[moved])
    limit = min_sqnr_db if values.size >= _FEW else max(min_sqnr_db, 60)
    return (
        values.size >= 2
        and kept.sum() * dense.size > dense.shape[-1] * len(at)  # one row has no pitch
        and brings_together((values, spread.take(at[moved])), (values, found), limit)
        and sqnr_db(values - values.mean(), found - values.mean()) >= 10  # a flat signal fits at any pitch
        and agree(dense.take(at[kept]), spread.take(places[kept]), min_sqnr_db)
    )

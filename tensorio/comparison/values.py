"""Explanations in which every element is in its place but has the wrong value.

Each takes (reference, device, min_sqnr_db) and gives a sentence, or None if undoing it does not help.
"""

import math

import numpy as np

from .._arrays import Array
from .figures import Line, brings_together, error_energy, largest_error, sqnr_db

_EXACT_DB = 100  # only float32's rounding is left
_CLEAR_F = 30  # the F-statistic of a second parameter that is no fluke
_CLEAR_GAIN = 0.02


def signedness(reference: Array, device: Array, min_sqnr_db: float) -> str | None:
    undone = device - reference
    wrapped = undone / undone.flat[largest_error(reference, device)[1]] > 0.5
    if not wrapped.any():
        return None
    span = float(undone.mean(where=wrapped))
    undone[...] = device
    undone[wrapped] -= span
    if not brings_together((reference, device), (reference, undone), min_sqnr_db):
        return None
    # What wraps is one end of the range, by more than the whole range. A few stray spikes are neither.
    sign, slack = (
        math.copysign(1, span),
        3 * math.sqrt(error_energy(reference, undone) / undone.size) + 1e-6 * abs(span),
    )
    if wrapped.all():
        if not _is_half_of_the_codes(undone, span):
            return None
    elif (
        (sign * undone[wrapped]).max() > (boundary := (sign * undone[~wrapped]).min()) + slack
        or (sign * reference[wrapped]).mean() >= boundary
        or np.ptp(undone) > abs(span) + slack
    ):
        return None
    if span > 0:
        return f"signed codes were read as unsigned: the lowest {wrapped.sum()} values are {span:.4g} too high"
    return f"unsigned codes were read as signed, or overflowed: the highest {wrapped.sum()} are {-span:.4g} too low"


def _is_half_of_the_codes(values: Array, span: float) -> bool:
    """If all values moved, it is a mere offset unless they are whole codes in the half of the range that wraps."""
    for count in (1 << 8, 1 << 16):
        codes = values / abs(span) * count
        whole, lowest = codes.round(), -count // 2 if span > 0 else count // 2
        if np.abs(codes - whole).max() < 1e-3 and lowest <= whole.min() and whole.max() < lowest + count // 2:
            return True
    return False


def saturation(reference: Array, device: Array, min_sqnr_db: float) -> str | None:
    low, high = device.min(), device.max()
    if low == high:  # any reference, clipped to one value, would fit
        return None
    clipped = reference.clip(low, high)
    if not brings_together((reference, device), (clipped, device), min_sqnr_db):
        return None
    # An offset lifts the many zeros after a ReLU much as a floor would, but a line fits it better.
    if sqnr_db(clipped, device) < _EXACT_DB and error_energy(clipped, device) > Line.fit(reference, device).residual:
        return None
    return (
        f"the device's values stop at {low:.4g} and {high:.4g}, "
        f"while the reference runs from {reference.min():.4g} to {reference.max():.4g}"
    )


def linear(reference: Array, device: Array, min_sqnr_db: float, *, gain: bool, offset: bool) -> str | None:
    if reference.size <= gain + offset:  # as many unknowns as values always fit
        return None
    line = Line.fit(reference, device, gain=gain, offset=offset)
    if line.gain == 0:
        return None
    undone = (device - line.offset) / line.gain
    if not brings_together((reference, device), (reference, undone), min_sqnr_db):
        return None
    # Far from zero, a gain can pass for an offset and the reverse. The fit of both tells them apart.
    both = Line.fit(reference, device)
    is_significant = (line.residual - both.residual) * reference.size > _CLEAR_F * both.residual
    remains = line.residual > 2 * both.residual or (is_significant and abs(both.gain / line.gain - 1) > _CLEAR_GAIN)
    if reference.size > 8 and remains and sqnr_db(reference, undone) < _EXACT_DB:
        return None
    scaled = f"{line.gain:.4g} * reference" if gain else "reference"
    return f"device = {scaled}" + (f" {'-' if line.offset < 0 else '+'} {abs(line.offset):.4g}" if offset else "")

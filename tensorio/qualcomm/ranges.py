"""Encodings from Qualcomm's four numbers: scale, offset, min and max."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._native import integer
from ..encoding import Encoding
from ..errors import TensorIOError
from ..layout import Axis

_PRINTED_ERROR = 5e-13  # snpe-dlc-info prints twelve decimals


class Stated(NamedTuple):
    """What a file says of one tensor or channel. Any of them may be missing."""

    scale: Any = None
    offset: Any = None
    minimum: Any = None
    maximum: Any = None


def encoding_from_range(minimum: float, maximum: float, bits: int = 8, *, min_width: float = 0.01) -> Encoding:
    """SNPE's encoding for values from `minimum` to `maximum`, in unsigned codes.

    The range is widened to `min_width`, stretched to include 0, and slid so that 0.0 has a code.

    >>> encoding_from_range(-5.1, 5.1)
    Encoding(step=0.04, zero_point=128, rounding='half_up')
    """
    scale, offset, *_ = snpe_rule(minimum, maximum, bits, min_width)
    return Encoding.qnn(scale, offset).replace(code_range=None if bits in (8, 16, 32) else code_range(bits))


def snpe_rule(minimum: Any, maximum: Any, bits: int, min_width: float = 0.01) -> Stated:
    low, high, width = finite(minimum, "min"), finite(maximum, "max"), finite(min_width, "min_width")
    if low > high:
        raise TensorIOError(f"min must not be above max, found {low} and {high}")
    low, high = min(low, 0), max(high, low + width, 0)
    if not 0 < high - low < math.inf:
        raise TensorIOError(f"the range must have a finite width above 0, found {low} to {high}; check min_width")
    steps = code_range(bits)[1]
    return Stated((high - low) / steps, -math.floor(-low / (high - low) * steps + 0.5))


def code_range(bits: int, signed: bool = False) -> tuple[int, int]:
    if not 2 <= (bits := integer(bits, "the bit width")) <= 32:
        raise TensorIOError(f"the bit width must be 2 to 32, found {bits}")
    lowest = -(2 ** (bits - 1)) if signed else 0
    return lowest, lowest + 2**bits - 1


def finite(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not abs(value) < 1e300:  # type: ignore[operator]
        raise TensorIOError(f"{what} must be a finite number, found {value!r:.60}")
    return float(value)


def stated_encoding(channels: Sequence[Stated], codes: tuple[int, int], axis: Axis | None = None) -> Encoding:
    """The encoding that a file states, or an unknown one where its numbers contradict each other."""
    scales = [finite(channel.scale, "scale") for channel in channels]
    offsets = [finite(channel.offset, "offset") for channel in channels]
    if not channels or min(scales) <= 0:
        found = min(scales, default="none")
        return Encoding.unknown(f"the scale must be above 0, found {found}; was the model quantised?")
    for position, channel in enumerate(channels):
        if conflict := _conflict(channel, codes):
            return Encoding.unknown(conflict if len(channels) == 1 else f"in channel {position}, {conflict}")
    if len(channels) > 1 and axis is None:
        return Encoding.unknown(
            f"it has {len(channels)} channels, and the file does not store their axis; "
            "give read_encodings an axis=, or name the tensor's axis C with device_axes="
        )
    return Encoding.qnn(scales, offsets, axis=axis)


def _conflict(stated: Stated, codes: tuple[int, int]) -> str | None:
    if stated.minimum is None or stated.maximum is None or stated.minimum == stated.maximum == 0:
        return None
    ends = finite(stated.minimum, "min"), finite(stated.maximum, "max")
    implied = [(code + stated.offset) * stated.scale for code in codes]
    # Sliding the range moves its ends by up to half a step, and a symmetric range may leave one code unused.
    steps = 1 if math.isclose(ends[0], -ends[1], rel_tol=1e-6) else 0.5
    slack = (steps + 0.01) * stated.scale + (codes[1] - codes[0]) * (stated.scale * 1e-6 + _PRINTED_ERROR)
    if all(abs(end - other) <= slack for end, other in zip(ends, implied, strict=True)):
        return None
    return (
        f"its numbers disagree: scale {stated.scale:.9g} and offset {stated.offset:.10g} span {implied[0]:.7g} to "
        f"{implied[1]:.7g}, but min and max are {ends[0]:.7g} and {ends[1]:.7g}; "
        "choose between Encoding.qnn(scale, offset) and qualcomm.encoding_from_range(min, max, bits)"
    )

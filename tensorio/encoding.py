"""What a buffer's integers mean."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._native import call, ffi, integer, integers, lib, one_of
from ._value import Value, expect
from .errors import TensorIOError
from .layout import Axis, Layout

ROUNDINGS = ("half_even", "half_away", "half_up", "toward_zero")
IDENTITY = {"step": 1.0, "bias": 0.0, "gain": 1.0, "zero_point": 0}


class Encoding(Value):
    """The parameters of

        code = clamp(round((x / step + bias) * gain) + zero_point)
        x    = ((code - zero_point) / gain - bias) * step

    Each is one number, or one per entry of `axis`. The floats are held as the float32 values that are used.

    >>> Encoding.qnn(0.5, -128)
    Encoding(step=0.5, zero_point=128, rounding='half_up')
    """

    step: float | tuple[float, ...]
    bias: float | tuple[float, ...]
    gain: float | tuple[float, ...]
    zero_point: int | tuple[int, ...]
    axis: Axis | None
    rounding: str
    code_range: tuple[int, int] | None
    unknown_reason: str | None
    _c_arrays: dict[str, Any]

    def __init__(
        self,
        *,
        step: ArrayLike = 1,
        bias: ArrayLike = 0,
        gain: ArrayLike = 1,
        zero_point: ArrayLike = 0,
        axis: Axis | None = None,
        rounding: str = "half_even",
        code_range: Sequence[int] | None = None,
        unknown_reason: str | None = None,
    ) -> None:
        terms: dict[str, list[Any]] = {
            "step": _floats(step, "the scale (step)"),
            "bias": _floats(bias, "the mean (bias)"),
            "gain": _floats(gain, "the tensor scale (gain)"),
            "zero_point": _whole_numbers(zero_point, "the zero point"),
        }
        count = _common_length(terms)
        expect("" if unknown_reason is None else unknown_reason, str, "unknown_reason")
        if count > 1 and axis is None:
            raise TensorIOError(f"an encoding with {count} values needs axis=, the axis along which they run")
        if code_range is not None and len(code_range := integers(code_range, "code_range")) != 2:
            raise TensorIOError(f"code_range must be (lowest, highest), found {code_range}")
        self._set(
            **{name: values[0] if len(values) == 1 else tuple(values) for name, values in terms.items()},
            axis=None if count == 1 else axis if isinstance(axis, str) else integer(axis, "axis"),
            rounding=one_of(rounding, ROUNDINGS, "rounding"),
            code_range=code_range,
            unknown_reason=unknown_reason,
            _c_arrays={
                name: ffi.new("int64_t[]" if name == "zero_point" else "float[]", values * (count // len(values)))
                for name, values in terms.items()
            },
        )
        call(lib.tio_encoding_check, self._to_c(), ffi.NULL)

    @classmethod
    def affine(
        cls, scale: ArrayLike, zero_point: ArrayLike = 0, *, axis: Axis | None = None, rounding: str = "half_even"
    ) -> "Encoding":
        """x = (code - zero_point) * scale, as in ONNX. TFLite rounds `half_away`."""
        return cls(step=scale, zero_point=zero_point, axis=axis, rounding=rounding)

    @classmethod
    def tidl(
        cls,
        *,
        in_mean: ArrayLike = 0,
        in_scale: ArrayLike = 1,
        tensor_scale: ArrayLike = 1,
        zero_point: ArrayLike = 0,
        axis: Axis | None = None,
        rounding: str = "half_away",
    ) -> "Encoding":
        """x = ((code - zero_point) / tensor_scale - in_mean) * in_scale, as in TIDL."""
        return cls(step=in_scale, bias=in_mean, gain=tensor_scale, zero_point=zero_point, axis=axis, rounding=rounding)

    @classmethod
    def qnn(
        cls, scale: ArrayLike, offset: ArrayLike, *, axis: Axis | None = None, rounding: str = "half_up"
    ) -> "Encoding":
        """x = (code + offset) * scale, as in QNN and SNPE."""
        zero_point = [-value for value in _whole_numbers(offset, "the offset")]
        return cls(step=scale, zero_point=zero_point, axis=axis, rounding=rounding)

    @classmethod
    def fit(
        cls, samples: Any, dtype: DTypeLike, *, axis: int | None = None, percentile: float | None = None
    ) -> "Encoding":
        """The step and whole bias under which the samples' range fills `dtype`, with 0.0 exactly representable.

        `samples` is one array or an iterable of them, read once. `percentile=99.9` lets a thousandth of the values
        clip at each end. NaN and infinity are passed over.
        """
        from .fitting import gather

        return gather(samples, axis, percentile).encoding(dtype)

    @classmethod
    def unknown(cls, reason: str) -> "Encoding":
        """An encoding that refuses to convert, and gives `reason` when asked to."""
        expect(reason, str, "the reason")
        return cls(unknown_reason=reason)

    @property
    def known(self) -> bool:
        return self.unknown_reason is None

    @property
    def is_identity(self) -> bool:
        """Whether every code stands for its own value."""
        return self.known and all(set(self._c_arrays[name]) == {value} for name, value in IDENTITY.items())

    def replace(self, **changes: Any) -> "Encoding":
        """A copy with some keywords changed. An unknown encoding has no terms to keep, so it takes none."""
        if not self.known and changes.keys() & IDENTITY.keys() and "unknown_reason" not in changes:
            raise TensorIOError("this encoding is not known, so it has no other terms to keep; make a new one")
        return super().replace(**changes)

    def _to_c(self, layout: Layout | None = None) -> Any:
        """A `tio_encoding` that points at this object's arrays."""
        c = ffi.new("tio_encoding *", self._c_arrays)
        c.count, c.rounding = len(self._c_arrays["step"]), ROUNDINGS.index(self.rounding)
        if layout is not None and self.axis is not None:
            c.axis = layout.axis_index(self.axis)
        if self.code_range is not None:
            c.has_code_range, c.code_min, c.code_max = True, *self.code_range
        return c

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*IDENTITY, "axis", "rounding", "code_range", "unknown_reason")}

    def __repr__(self) -> str:
        if not self.known:
            return f"Encoding.unknown({self.unknown_reason!r})"
        defaults = {**IDENTITY, "rounding": ROUNDINGS[0]}
        shown = {name: value for name, value in self._arguments().items() if value != defaults.get(name)}
        return f"Encoding({', '.join(f'{name}={shortest(value)!r}' for name, value in shown.items())})"


def shortest(value: Any) -> Any:
    """Floats, alone or in a tuple, with the fewest digits that still give the same float32."""
    if isinstance(value, tuple):
        return tuple(map(shortest, value))
    if not isinstance(value, float):
        return value
    short = float(str(np.float32(value)))
    return short if np.float32(short) == np.float32(value) else value  # reading it back rounds twice


def _numbers(value: ArrayLike, what: str) -> np.ndarray[Any, Any]:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.dtype.kind not in "iuf" or not array.size or array.squeeze().ndim > 1:
        raise TensorIOError(f"{what} must be a number or a list of numbers, found {value!r:.80}")
    return array.ravel()


def _floats(value: ArrayLike, what: str) -> list[float]:
    with np.errstate(over="ignore"):  # the core refuses what became infinite
        return list(_numbers(value, what).astype(np.float32).tolist())


def _whole_numbers(value: ArrayLike, what: str) -> list[int]:
    numbers = _numbers(value, what).tolist()
    for number in numbers:
        if not float(number).is_integer():
            raise TensorIOError(f"{what} must be whole, found {number}; one that is added before rounding is a bias")
    return [integer(int(number), what) for number in numbers]


def _common_length(terms: dict[str, list[Any]]) -> int:
    lengths = {name: len(values) for name, values in terms.items() if len(values) > 1}
    if len(set(lengths.values())) > 1:
        found = " and ".join(f"{length} for {name}" for name, length in lengths.items())
        raise TensorIOError(f"the encoding's lists must have one length, found {found}")
    return max(lengths.values(), default=1)

"""Converting between a float model's arrays and a device's buffer."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from ._arrays import BYTES, Array, arranged, as_array, as_buffer, as_codes, as_output, memory_of, shape_in
from ._native import call, ffi, lib
from ._plan import CHARS, NULL, UNUSUAL, Plan, from_buffer, pack_options
from ._value import Drawn, Value, expect
from .encoding import Encoding
from .errors import TensorIOError, about
from .layout import Axis, Layout

if TYPE_CHECKING:
    from .measurement import Measurement

_FLOAT32 = np.dtype(np.float32)
_MAX_PLANS = 64
_run = lib.tio_run


class TensorSpec(Value, Drawn):
    """One input or output of a compiled network. `vendor` holds the vendor's own fields, for display only.

    >>> spec = TensorSpec(Layout((2, 3), "int8", strides=(4, 1)), Encoding.affine(0.5))
    >>> buffer = spec.pack([[0.5, 1.0, 1.5], [2.0, 2.5, 99.0]])
    >>> buffer.tolist()
    [1, 2, 3, 0, 4, 5, 127, 0]
    >>> spec.unpack(buffer).tolist()
    [[0.5, 1.0, 1.5], [2.0, 2.5, 63.5]]
    """

    layout: Layout
    encoding: Encoding | None
    name: str
    vendor: Mapping[str, Any]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    nbytes: int
    _c: Any
    _values_dtype: np.dtype[Any]
    _plans: dict[object, Plan]
    _field_axes: dict[object, int]  # of the kinds of cloud that `points.pack` has accepted

    def __init__(
        self,
        layout: Layout,
        encoding: Encoding | None = None,
        name: str = "",
        *,
        vendor: Mapping[str, Any] | None = None,
    ) -> None:
        expect(name, str, "name")
        expect({} if vendor is None else vendor, Mapping, "vendor")
        self._set(
            layout=layout,
            encoding=encoding,
            name=name,
            vendor=MappingProxyType(dict(vendor or {})),
            _plans={},
            _field_axes={},
        )
        with about(self.label if name else ""):
            expect(layout, Layout, "layout")
            c = ffi.new("tio_spec *", {"layout": layout._c[0]})
            if encoding is not None:
                expect(encoding, Encoding, "encoding")
                c_encoding = encoding._to_c(layout)
                call(lib.tio_encoding_check, c_encoding, layout._c)
                c.encoding = c_encoding[0]
        keeps_type = layout.dtype.kind != "f" and (
            encoding is None or (layout.dtype.itemsize >= 4 and encoding.is_identity)
        )
        values_dtype = layout.dtype if keeps_type else _FLOAT32
        self._set(shape=layout.shape, dtype=layout.dtype, nbytes=layout.nbytes, _c=c, _values_dtype=values_dtype)

    @cached_property
    def label(self) -> str:
        """How messages refer to this tensor."""
        return f"tensor {self.name!r}" if self.name else f"the {self.layout.dtype} tensor {self.layout.shape}"

    @cached_property
    def raw(self) -> "TensorSpec":
        """The same spec with no encoding: it packs and unpacks codes."""
        return self.replace(encoding=None)

    def pack(
        self,
        x: Any,
        out: Any = None,
        *,
        axes: str | None = None,
        fill_padding: bool = True,
        clip: str = "saturate",
        nan: float | str = "raise",
        threads: int | None = None,
    ) -> Array:
        """Convert what the float model takes into the device's buffer, a flat array of `dtype`.

        `axes` is the order of the axes of `x`. `fill_padding=False` says that the padding of `out` is in place.
        `clip="raise"` makes saturation an error, and `nan=VALUE` packs VALUE for NaN.
        """
        # A call like an earlier one goes straight to the core. Anything unusual, errors included, takes the long way.
        try:
            plan = self._plans[x.shape, x.strides, x.dtype, type(x), axes, fill_padding, clip, nan]
            codes: Array = (
                np.empty(self.nbytes // self.dtype.itemsize, self.dtype) if out is None and fill_padding else out
            )
            if codes.dtype is self.dtype and codes.ndim == 1 and (plan.small if threads is None else threads == 1):
                source, target = from_buffer(CHARS, x), from_buffer(CHARS, codes, True)
                if not _run(plan.c, source, len(source), target, len(target), NULL):
                    return codes
        except UNUSUAL:
            pass
        with about(self.label):
            return self._pack(as_array(x), out, axes, fill_padding, clip, nan, threads)

    def unpack(self, buffer: Any, out: Any = None, *, axes: str | None = None, threads: int | None = None) -> Array:
        """Convert a device's buffer into the float model's array, with its axes in the order `axes`.

        The result is float32, or integers where the codes have no scale.
        """
        try:
            values: Array = np.empty(shape_in(self.layout, axes), self._values_dtype) if out is None else out
            plan = self._plans[values.shape, values.strides, values.dtype, axes]
            suits = (
                buffer.dtype is self.dtype or buffer.dtype is BYTES
                if type(buffer) is ndarray
                else type(buffer) in (bytes, bytearray)
            )
            if suits and (plan.small if threads is None else threads == 1):
                source, target = from_buffer(CHARS, buffer), from_buffer(CHARS, values, True)
                if not _run(plan.c, source, len(source), target, len(target), NULL):
                    return values
        except UNUSUAL:
            pass
        with about(self.label):
            return self._unpack(buffer, out, axes, threads)

    def view(self, buffer: Any) -> Array:
        """The codes in the tensor's shape, without a copy. A blocked axis counts blocks, and their lanes come last."""
        layout = self.layout
        shape, strides = list(layout.shape), list(layout.strides)
        with about(self.label):
            data = as_buffer(buffer, layout)
            if layout.block:
                axis, lanes = layout.block
                if len(data) < (end := layout.end + -shape[axis] % lanes * self.dtype.itemsize):
                    raise TensorIOError(f"a view needs whole blocks, {end} bytes, found {len(data)}; use raw.unpack")
                shape[axis] = -(-shape[axis] // lanes)
                shape.append(lanes)
                strides.append(self.dtype.itemsize)
        return ndarray(shape, self.dtype, data.data, layout.offset, strides)

    def measure(self, x: Any, *, axes: str | None = None, axis: Axis | None = None) -> "Measurement":
        """What packing `x` would lose, in all and along `axis`: by default the encoding's, or the channels."""
        from .measurement import measure_tensor

        with about(self.label):
            return measure_tensor(self, arranged(as_array(x), self.layout, axes), axis)

    def _pack(
        self, x: Array, out: Any, axes: str | None, fill_padding: bool, clip: str, nan: float | str, threads: int | None
    ) -> Array:
        self._check_input(x.dtype)
        options = pack_options(fill_padding, clip, nan)
        if out is None and not fill_padding:
            raise TensorIOError("fill_padding=False says that the padding of out is in place, so it needs out")
        values = arranged(x, self.layout, axes)
        key = (x.shape, x.strides, x.dtype, ndarray, axes, bool(fill_padding), clip, nan)
        plan = self._plan(key, values, options)
        buffer = self._buffer_for(out)
        if status := plan.run(memory_of(values), from_buffer(buffer), threads):
            from .measurement import explain_failure

            raise TensorIOError(explain_failure(status, self, x, axes, nan))
        return self._result(buffer, out)

    def _unpack(self, buffer: Any, out: Any, axes: str | None, threads: int | None) -> Array:
        self._check_known()
        data = as_buffer(buffer, self.layout)
        dtype = self._values_dtype
        result = allocate(shape_in(self.layout, axes), dtype) if out is None else as_output(out, dtype)
        values = arranged(result, self.layout, axes, "out")
        plan = self._plan((result.shape, result.strides, dtype, axes), values)
        if plan.run(from_buffer(data), memory_of(values), threads):
            raise TensorIOError("out overlaps the buffer in memory; give each its own memory")
        return result

    def _plan(self, key: object, values: Array, options: Any = None) -> Plan:
        plan = self._plans.get(key)
        if plan is None:
            if len(self._plans) >= _MAX_PLANS:
                self._plans.clear()
            plan = self._plans[key] = Plan(self._c, values, options)
        return plan

    def _buffer_for(self, out: Any) -> Array:
        """The bytes to pack into."""
        return allocate((self.nbytes,), BYTES) if out is None else as_buffer(out, self.layout, writable=True)

    def _result(self, buffer: Array, out: Any) -> Array:
        flat = isinstance(out, ndarray) and out.ndim == 1 and out.dtype == self.dtype
        return out if flat else as_codes(buffer, self.layout)

    def _check_known(self) -> None:
        if self.encoding is not None and not self.encoding.known:
            raise TensorIOError(
                f"the encoding is not known: {self.encoding.unknown_reason}. "
                "Set one with spec.replace(encoding=...), or pack and unpack codes with spec.raw (--raw)"
            )

    def _check_input(self, dtype: np.dtype[Any]) -> None:
        self._check_known()
        if dtype.kind != "f" and self.encoding is not None and not self.encoding.is_identity:
            raise TensorIOError(
                f"expected floats, found {dtype}, which could be codes or values; "
                'pack codes with spec.raw.pack(x), or values with x.astype("float32")'
            )

    def _arguments(self) -> dict[str, Any]:
        return {"layout": self.layout, "encoding": self.encoding, "name": self.name, "vendor": dict(self.vendor)}

    def _key(self) -> tuple[Any, ...]:
        return self.layout, self.encoding, self.name

    def __repr__(self) -> str:
        return f"TensorSpec({self.layout!r}, {self.encoding!r}, name={self.name!r})"


def allocate(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    try:
        return np.empty(shape, dtype)
    except MemoryError:
        raise TensorIOError(f"there is not enough memory for {shape} of {dtype}; check the shape and pitches") from None

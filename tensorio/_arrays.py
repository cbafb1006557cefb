"""Taking users' arrays and buffers where they lie."""

import math
from typing import Any

import numpy as np

from ._native import DTYPE_CODES, ffi, lib
from .errors import TensorIOError
from .layout import Layout

Array = np.ndarray[Any, np.dtype[Any]]
BYTES = np.dtype(np.uint8)


def as_array(x: Any, what: str = "the input") -> Array:
    """Any array of numbers, as a NumPy array of a type that the core reads."""
    if hasattr(x, "mask") and isinstance(x, np.ma.MaskedArray):
        raise TensorIOError(f"{what} is a masked array, and a buffer has no mask; say what to pack with .filled(value)")
    try:
        if hasattr(x, "__dlpack__") and not isinstance(x, np.ndarray):
            x = np.from_dlpack(x)
        array: Array = np.asarray(memoryview(x) if isinstance(x, bytes) else x)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise TensorIOError(f"{what} must be an array in the CPU's memory, found {type(x).__name__}: {error}") from None
    if array.dtype.kind == "b":
        return array.view(BYTES)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype not in DTYPE_CODES:
        raise TensorIOError(f"{what} must hold floats or integers, found {array.dtype}; use .astype('float32')")
    return array


def as_output(out: Any, dtype: np.dtype[Any]) -> Array:
    """An array into which results of `dtype` can be written."""
    array = out if isinstance(out, np.ndarray) else None if isinstance(out, list | tuple) else as_array(out, "out")
    if array is None or array.dtype != dtype:
        found = type(out).__name__ if array is None else array.dtype
        raise TensorIOError(f"out must be an array of {dtype}, found {found}; or leave it out")
    if not array.flags.writeable:
        raise TensorIOError("out is read-only; pass a writable array, or leave it out")
    return array


def as_buffer(buffer: Any, layout: Layout, *, writable: bool = False) -> Array:
    """The bytes of anything with the buffer protocol, if its type and length suit the layout."""
    what = "out" if writable else "the buffer"
    try:
        array = np.asarray(buffer if isinstance(buffer, np.ndarray) else memoryview(buffer))
    except (TypeError, ValueError):
        raise TensorIOError(f"{what} must be bytes, an array or the like, found {type(buffer).__name__}") from None
    holds_bytes = array.dtype == BYTES or (array.itemsize == 1 and not isinstance(buffer, np.ndarray))
    if not holds_bytes and array.dtype != layout.dtype:
        raise TensorIOError(
            f"{what} must hold {layout.dtype} or bytes, found {array.dtype}; "
            "if its bytes are the right ones, pass .view('uint8')"
        )
    if not array.flags.c_contiguous:
        raise TensorIOError(f"{what} must be one stretch of memory, found strides {array.strides}; pass all of it")
    if writable and not array.flags.writeable:
        raise TensorIOError("out is read-only; pass a bytearray or a writable array, or leave it out")
    check_length(layout, array.nbytes)
    return array.reshape(-1).view(BYTES)


def as_codes(buffer: Array, layout: Layout) -> Array:
    """Bytes as a flat array of the layout's type."""
    return buffer[: len(buffer) - len(buffer) % layout.dtype.itemsize].view(layout.dtype)


def check_length(layout: Layout, found: int) -> None:
    if lib.tio_layout_accepts(layout._c, found):
        return
    expected, used = f"{layout.nbytes} bytes", layout.nbytes - layout.spare_bytes
    if layout.end < layout.nbytes:
        expected += f" (or {layout.end}{f' to {used}' if used > layout.end else ''} without its tail)"
    raise TensorIOError(f"expected a buffer of {expected}, found {found}; {_likely_cause(layout, found)}")


def _likely_cause(layout: Layout, found: int) -> str:
    kinds = {1: "8-bit codes", 2: "16-bit codes or float16", 4: "float32", 8: "float64"}
    size = layout.dtype.itemsize
    if found == layout.size * size:
        return "that is the elements without their padding, so read it with a dense layout"
    for elements in (layout.nbytes // size, layout.size):
        if found % elements == 0 and found // elements in kinds:
            ratio = found / (elements * size)
            return f"that is {ratio:g} times the size, as if it held {kinds[found // elements]}, not {layout.dtype}"
    if found and found % layout.nbytes == 0:
        return f"that is {found // layout.nbytes} times the size, as if it held several frames; take one at a time"
    return "check that it is this tensor's buffer, and whole"


def lowest_byte(array: Array) -> Any:
    """The memory that an array with any strides spans, as a C array. It does not keep the array alive."""
    reaches = [(length - 1) * stride for length, stride in zip(array.shape, array.strides, strict=True)]
    start = array.__array_interface__["data"][0] + sum(reach for reach in reaches if reach < 0)
    return ffi.cast("char *", start)[0 : sum(map(abs, reaches)) + array.itemsize if array.size else 0]


def memory_of(array: Array) -> Any:
    return ffi.from_buffer(array) if array.flags.c_contiguous else lowest_byte(array)


def shape_in(layout: Layout, axes: str | None) -> tuple[int, ...]:
    """The tensor's shape with its axes in the order `axes`."""
    return layout.shape if axes is None else tuple(layout.shape[axis] for axis in _positions(layout, axes))


def arranged(array: Array, layout: Layout, axes: str | None, what: str = "the input") -> Array:
    """A view in the layout's shape of an array whose axes are in the order `axes`."""
    expected = shape_in(layout, axes)
    if _squeezed(array.shape) != _squeezed(expected):
        in_order = f" ({axes or layout.axes})" if layout.axes else ""
        raise TensorIOError(
            f"expected {what} to have shape {expected}{in_order}, found {array.shape}; "
            f"{_shape_remedy(array.shape, layout)}"
        )
    if axes is not None:
        array = array.reshape(expected).transpose(np.argsort(_positions(layout, axes)).tolist())
    return array.reshape(layout.shape)


def _positions(layout: Layout, axes: str) -> list[int]:
    if not isinstance(axes, str) or len(set(axes)) != len(axes):
        raise TensorIOError(f"axes must be a string of different letters, found {axes!r}")
    positions = [layout.axis_index(letter) for letter in axes]
    if any(length > 1 and axis not in positions for axis, length in enumerate(layout.shape)):
        raise TensorIOError(f"axes must name each axis of {layout.axes} {layout.shape} above 1, found {axes!r}")
    return positions


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _shape_remedy(shape: tuple[int, ...], layout: Layout) -> str:
    if sorted(_squeezed(shape)) == sorted(_squeezed(layout.shape)):
        return "say what order it has with axes=" if layout.axes else "transpose it, or name the layout's axes"
    if len(shape) == 2 and shape[1] <= 16 and math.prod(shape) <= layout.size:
        return "a point cloud goes through tensorio.points.pack (--columns on the command line)"
    return "nothing is reshaped by guess, so reshape it first or check that this is the right tensor"

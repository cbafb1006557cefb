"""Where each element of a tensor lies in a buffer."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ._native import DTYPE_CODES, buffer_dtype, call, ffi, integer, integers, lib
from ._value import Drawn, Value, expect
from .errors import TensorIOError

Axis = int | str


class Block(NamedTuple):
    """`size` neighbours along `axis` lie side by side, innermost in memory."""

    axis: int
    size: int


class Layout(Value, Drawn):
    """The shape, type and place in memory of a tensor's elements. Strides, offset and sizes count bytes.

    Without `strides` the elements are dense, in the shape's order or in `order` (outermost first); `align` then
    rounds the strides of some axes up to a multiple of so many bytes.

    >>> Layout((2, 3), "int16", strides=(8, 2)).offset_of((1, 2))
    12
    >>> Layout((3, 2, 100), "int8", axes="CHW", align={"H": 64}).strides
    (256, 128, 1)
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    axes: str | None
    strides: tuple[int, ...]
    offset: int
    nbytes: int
    spare_bytes: int
    pad_value: int | float
    block: Block | None
    _c: Any

    def __init__(
        self,
        shape: Sequence[int] | int,
        dtype: DTypeLike,
        *,
        axes: str | None = None,
        strides: Sequence[int] | None = None,
        offset: int = 0,
        nbytes: int | None = None,
        spare_bytes: int = 0,
        pad_value: float = 0,
        order: Sequence[Axis] | None = None,
        align: Mapping[Axis, int] | None = None,
        block: tuple[Axis, int] | None = None,
    ) -> None:
        shape = integers(shape, "shape")
        if len(shape) > lib.TIO_MAX_RANK:
            raise TensorIOError(f"a tensor has at most {lib.TIO_MAX_RANK} axes, found {len(shape)}; merge some")
        self._set(shape=shape, dtype=buffer_dtype(dtype), axes=_checked_names(axes, shape), block=None)
        if block is not None:
            if not isinstance(block, list | tuple) or len(block) != 2:
                raise TensorIOError(f"block must be (axis, size), found {block!r}")
            self._set(block=Block(self.axis_index(block[0]), integer(block[1], "the block size", 1)))
        pad = _pad_code(pad_value, self.dtype)
        c = ffi.new("tio_layout *", {"dtype": DTYPE_CODES[self.dtype], "rank": len(shape), "shape": shape})
        c.offset_bytes, c.spare_bytes = integer(offset, "offset"), integer(spare_bytes, "spare_bytes")
        c.block_axis, c.block_size = self.block or (0, 0)
        c.pad_bits = int(pad.view(f"u{pad.itemsize}"))
        if strides is None:
            call(lib.tio_layout_dense, c, self._memory_order(order), self._alignments({} if align is None else align))
        elif order is not None or align is not None:
            raise TensorIOError("strides already fix the order and the alignment; leave out order and align")
        else:
            c.stride_bytes = integers(strides, "strides", len(shape))
        if nbytes is None:
            call(lib.tio_layout_fit_size, c)
        else:
            c.size_bytes = integer(nbytes, "nbytes")
            call(lib.tio_layout_check, c)
        self._set(_c=c, pad_value=pad.item(), **placement_of(c))

    @classmethod
    def blocked(
        cls, shape: Sequence[int], dtype: DTypeLike, *, axes: str | None = None, axis: Axis, size: int, **others: Any
    ) -> "Layout":
        """A layout in which `axis` is cut into blocks of `size`, such as NC1HWC2. Its stride steps between blocks.

        >>> Layout.blocked((1, 17, 5, 4), "int8", axes="NCHW", axis="C", size=8).strides
        (480, 160, 32, 8)
        """
        return cls(shape, dtype, axes=axes, block=(axis, size), **others)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def end(self) -> int:
        """One past the last byte of the last element."""
        return int(lib.tio_layout_end(self._c))

    def axis_index(self, axis: Axis) -> int:
        """The position of an axis that is given by its letter or its position."""
        if isinstance(axis, str):
            if not self.axes:
                raise TensorIOError(f"the layout's axes have no names, so {axis!r} means nothing; give it axes=")
            if len(axis) != 1 or axis not in self.axes:
                raise TensorIOError(f"an axis must be one of the letters {self.axes}, found {axis!r}")
            return self.axes.index(axis)
        rank, position = len(self.shape), integer(axis, "an axis")
        if not -rank <= position < rank:
            raise TensorIOError(f"shape {self.shape} has axes 0 to {rank - 1}, found axis {position}")
        return position % rank

    def offset_of(self, index: Sequence[int] | int) -> int:
        """An element's distance in bytes from the start of the buffer."""
        index = integers(index, "the index", len(self.shape))
        offset = int(lib.tio_layout_offset(self._c, index))
        if offset < 0:
            raise TensorIOError(f"index {index} is outside shape {self.shape}; each entry counts from 0")
        return offset

    def index_at(self, byte: int) -> tuple[int, ...] | None:
        """The index of the element that covers this byte, or None in padding."""
        if not 0 <= integer(byte, "the byte") < self.nbytes:
            raise TensorIOError(f"the buffer has bytes 0 to {self.nbytes - 1}, found {byte}")
        index = ffi.new("int64_t[]", len(self.shape))
        return tuple(index) if lib.tio_layout_index(self._c, byte, index) else None

    def replace(self, **changes: Any) -> "Layout":
        """A copy with some keywords changed.

        Another dtype keeps the pitches, counted in elements. The size follows a change of geometry, and so do the
        strides of a dense layout.
        """
        arguments = self._arguments()
        old, new = self.dtype.itemsize, buffer_dtype(changes.get("dtype", self.dtype)).itemsize
        arguments["strides"] = [stride // old * new for stride in self.strides]
        arguments.update({name: arguments[name] // old * new for name in ("offset", "nbytes", "spare_bytes")})
        if changes.keys() & {"shape", "strides", "offset", "spare_bytes", "order", "align", "block"}:
            arguments["nbytes"] = None
        dense = self.strides == Layout(self.shape, self.dtype, block=self.block).strides
        if changes.keys() & {"order", "align"} or (dense and changes.keys() & {"shape", "block"}):
            arguments["strides"] = None
        return self._with(arguments, changes)

    def _memory_order(self, order: Sequence[Axis] | None) -> Any:
        if order is None:
            return ffi.NULL
        if not np.iterable(order) or len(order) != len(self.shape):
            raise TensorIOError(f"order must list all {len(self.shape)} axes, outermost first; found {order!r}")
        return [self.axis_index(axis) for axis in order]

    def _alignments(self, align: Mapping[Axis, int]) -> list[int]:
        expect(align, Mapping, "align")
        by_position = {self.axis_index(axis): integer(size, "an alignment", 1) for axis, size in align.items()}
        return [by_position.get(axis, 0) for axis in range(len(self.shape))]

    def _arguments(self) -> dict[str, Any]:
        names = ("shape", "dtype", "axes", "strides", "offset", "nbytes", "spare_bytes", "pad_value", "block")
        return {name: getattr(self, name) for name in names}

    def _key(self) -> tuple[Any, ...]:
        return tuple({**self._arguments(), "pad_value": self._c.pad_bits}.values())  # NaN equals itself here

    def __repr__(self) -> str:
        shown = {name: value for name, value in self._arguments().items() if value and name not in ("shape", "dtype")}
        if self.block:
            shown["block"] = tuple(self.block)
        return f"Layout({self.shape}, {self.dtype.name!r}, {', '.join(f'{k}={v!r}' for k, v in shown.items())})"


def placement_of(c_layout: Any) -> dict[str, Any]:
    """The keywords of `Layout` that place the elements of a `tio_layout`."""
    return {
        "shape": tuple(c_layout.shape[0 : c_layout.rank]),
        "strides": tuple(c_layout.stride_bytes[0 : c_layout.rank]),
        "offset": c_layout.offset_bytes,
        "nbytes": c_layout.size_bytes,
        "spare_bytes": c_layout.spare_bytes,
    }


def _checked_names(axes: str | None, shape: tuple[int, ...]) -> str | None:
    if axes is None or (
        isinstance(axes, str) and all(map(str.isalpha, axes)) and len(set(axes)) == len(axes) == len(shape)
    ):
        return axes or None
    raise TensorIOError(f"axes needs {len(shape)} different letters for shape {shape}, found {axes!r}")


def _pad_code(value: Any, dtype: np.dtype[Any]) -> Any:
    number: Any = value.item() if isinstance(value, np.generic) else value
    if isinstance(number, numbers.Real):
        if dtype.kind == "f":
            fits = not float(np.finfo(dtype).max) < abs(number) < math.inf  # type: ignore[operator]
        else:
            fits = np.iinfo(dtype).min <= number <= np.iinfo(dtype).max and number == math.floor(number)  # type: ignore[operator]
        if fits:
            return dtype.type(number)
    raise TensorIOError(f"pad_value is a code and must fit {dtype}, found {value!r}")

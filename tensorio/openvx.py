"""What TI's OpenVX calls take and give for a tensor. Dimension 0 is the fastest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._native import DTYPE_CODES, buffer_dtype, call, ffi, integers, lib
from ._value import Drawn, expect
from .layout import Layout
from .spec import TensorSpec


@dataclass(frozen=True)
class Patch(Drawn):
    """What `tivxMapTensorPatch` gives for the half-open view from `start` to `end`."""

    dims: tuple[int, ...]
    dtype: np.dtype[Any]
    start: tuple[int, ...]
    end: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    offset: int  # of the returned pointer from the start of the tensor, in bytes
    nbytes: int  # of the whole tensor


def tensor_dims(spec: TensorSpec | Layout) -> tuple[int, ...]:
    """The dimensions for `vxCreateTensor`: (line pitch, padded height, channels), and the batch if it exceeds 1."""
    layout = spec.layout if isinstance(spec, TensorSpec) else spec
    expect(layout, Layout, "the spec's layout")
    dims, rank = ffi.new("int64_t[]", lib.TIO_OPENVX_MAX_RANK), ffi.new("int *")
    call(lib.tio_openvx_dims, layout._c, dims, rank)
    return tuple(dims[0 : rank[0]])


def map_patch(
    dims: Sequence[int], dtype: DTypeLike, start: Sequence[int] | None = None, end: Sequence[int] | None = None
) -> Patch:
    """The strides and the offset of a view of a tensor with these dimensions.

    >>> map_patch((401, 102, 1), "int16").strides
    (2, 802, 81804)
    """
    dims, dtype = integers(dims, "dims"), buffer_dtype(dtype)
    start = (0,) * len(dims) if start is None else integers(start, "start", len(dims))
    end = dims if end is None else integers(end, "end", len(dims))
    c = ffi.new("tio_openvx_patch *")
    call(lib.tio_openvx_map_patch, len(dims), dims, DTYPE_CODES[dtype], start, end, c)
    return Patch(dims, dtype, start, end, tuple(c.stride_bytes[0 : len(dims)]), c.offset_bytes, c.size_bytes)


def stride_warning(spec: TensorSpec) -> str | None:
    """Says so if stepping from plane to plane by the mapped stride would miss the planes."""
    layout = spec.layout
    if not (layout.axes or "").endswith("CHW") or layout.block or layout.size == layout.shape[-1] * layout.shape[-2]:
        return None
    pitch, mapped = layout.strides[-3], map_patch(tensor_dims(spec), spec.dtype).strides[2]
    if pitch == mapped or not pitch >= layout.strides[-2] >= layout.strides[-1]:
        return None
    return (
        f"the channel pitch ({pitch} bytes) differs from the mapped stride[2] ({mapped} bytes). "
        "Step from plane to plane by the channel pitch: the mapped stride shifts every channel after the first."
    )

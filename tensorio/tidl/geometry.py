"""A TIDL tensor from its pads and pitches."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._native import DTYPE_CODES, buffer_dtype, call, ffi, integer, lib, one_of
from ..encoding import Encoding
from ..errors import TensorIOError, about
from ..layout import Layout, placement_of
from ..spec import TensorSpec

LAYOUTS = ("NCHW", "NHWC")
MAX_ELEMENTS = 2**31 - 1

# TIDL's name for each field of tio_tidl_tensor.
FIELD_NAMES = {
    "width": "width",
    "height": "height",
    "channels": "channels",
    "dim1": "dim1",
    "dim2": "dim2",
    "batches": "batches",
    "pad_left": "padL",
    "pad_top": "padT",
    "pad_right": "padR",
    "pad_bottom": "padB",
    "pad_channels": "padCh",
    "channel_pitch": "channelPitch",
    "buffer_size": "bufSize",
}


def dtype_of(element_type: int) -> np.dtype[Any]:
    """The type behind TIDL's elementType number."""
    code = ffi.new("tio_dtype *")
    call(lib.tio_tidl_dtype, element_type, code)
    return next(dtype for dtype, known in DTYPE_CODES.items() if known == code[0])


def element_type_of(dtype: np.dtype[Any]) -> int:
    if dtype == np.float16:
        raise TensorIOError("TIDL has no float16; use float32 or an integer type")
    return next(number for number in range(len(DTYPE_CODES)) if dtype_of(number) == dtype)


def spec(
    *,
    width: int,
    height: int,
    channels: int = 1,
    batches: int = 1,
    dtype: DTypeLike,
    layout: str = "NCHW",
    name: str = "",
    pad_left: int = 0,
    pad_top: int = 0,
    pad_right: int = 0,
    pad_bottom: int | None = None,
    pad_channels: int = 0,
    channel_pitch: int | None = None,
    in_data_norm: bool | None = None,
    in_mean: ArrayLike = 0,
    in_scale: ArrayLike = 1,
    tensor_scale: float = 1,
    zero_point: int = 0,
    rounding: str = "half_away",
    dim1: int = 1,
    dim2: int = 1,
    buffer_size: int | None = None,
) -> TensorSpec:
    """A tensor of shape (N, C, H, W) or (N, H, W, C). Pads, pitch and size count elements, as TIDL's do.

    `pad_bottom` follows from `channel_pitch`, or is 0 without one. Mean and scale are one value or one per channel.
    DIM1 and DIM2 become the axes D and E, after N, where they exceed 1.

    >>> image = spec(width=224, height=224, channels=3, dtype="uint8", pad_left=1, pad_top=1, channel_pitch=50852)
    >>> image.layout.offset_of((0, 1, 0, 0)), image.nbytes
    (51078, 153225)
    """
    with about(f"tensor {name!r}" if name else ""):
        dtype = buffer_dtype(dtype)
        c = ffi.new("tio_tidl_tensor *", {"dtype": DTYPE_CODES[dtype], "pad_bottom": -1})
        c.channels_last = one_of(layout, LAYOUTS, "layout") == "NHWC"
        sizes = {"width": width, "height": height, "channels": channels, "batches": batches, "dim1": dim1, "dim2": dim2}
        pads = {"pad_left": pad_left, "pad_top": pad_top, "pad_right": pad_right, "pad_channels": pad_channels}
        optional = {"pad_bottom": pad_bottom, "channel_pitch": channel_pitch, "buffer_size": buffer_size}
        for field, value in {**sizes, **pads, **optional}.items():
            if value is not None or field not in optional:
                setattr(c, field, integer(value, field, 0 if field.startswith("pad") else 1))
        c_layout = ffi.new("tio_layout *")
        call(lib.tio_tidl_layout, c, c_layout)
        axes = "N" + "D" * (dim1 > 1) + "E" * (dim2 > 1) + layout[1:]
        placed = Layout(dtype=dtype, axes=axes, **placement_of(c_layout))

        encoding = Encoding.tidl(
            in_mean=in_mean,
            in_scale=in_scale,
            tensor_scale=tensor_scale,
            zero_point=zero_point,
            axis="C",
            rounding=rounding,
        )
        normalises = np.any(np.not_equal(encoding.bias, 0)) or np.any(np.not_equal(encoding.step, 1))
        if in_data_norm is not None and not in_data_norm and normalises:
            raise TensorIOError(
                "with in_data_norm off the device ignores in_mean and in_scale; turn it on, or leave those out"
            )
    return TensorSpec(placed, encoding, name, vendor={theirs: getattr(c, ours) for ours, theirs in FIELD_NAMES.items()})

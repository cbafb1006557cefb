"""The two forms in which Qualcomm's runtimes take a tensor: a user buffer and a `.raw` file."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from .._arrays import Array
from .._describing import memory_order
from .._files import PathLike, reading
from .._value import expect
from ..errors import TensorIOError
from ..layout import Layout
from ..spec import TensorSpec


class UserBuffer(NamedTuple):
    """What SNPE's createUserBuffer and UserBufferEncodingTfN take. The last three are None without an encoding."""

    dims: tuple[int, ...]
    strides: tuple[int, ...]
    nbytes: int
    step_exactly_0: int | None
    step_size: float | None
    bits: int | None


def user_buffer(spec: TensorSpec) -> UserBuffer:
    """A spec in SNPE's terms: axes in memory order, outermost first, and strides in bytes."""
    expect(spec, TensorSpec, "spec")
    layout, encoding = spec.layout, spec.encoding
    if layout.block or layout.offset:
        raise TensorIOError(f"{spec.label}: a user buffer has no blocks and no offset, found {layout}")
    order = memory_order(layout)
    geometry = tuple(layout.shape[axis] for axis in order), tuple(layout.strides[axis] for axis in order), spec.nbytes
    if encoding is None:
        return UserBuffer(*geometry, None, None, None)
    step, zero = encoding.step, encoding.zero_point
    plain = encoding.known and (encoding.bias, encoding.gain) == (0, 1) and spec.dtype.kind == "u"
    if not plain or isinstance(step, tuple) or isinstance(zero, tuple):
        raise TensorIOError(
            f"{spec.label}: a user buffer has unsigned codes with one step and one zero code, "
            f"found {spec.dtype} with {encoding}"
        )
    return UserBuffer(*geometry, zero, step, spec.dtype.itemsize * 8)


def file_spec(spec: TensorSpec, native: bool) -> TensorSpec:
    """The spec of a tensor's `.raw` file, which holds float32 unless it is `native`."""
    expect(spec, TensorSpec, "each tensor")
    layout = spec.layout
    if layout.block or layout.nbytes != layout.size * spec.dtype.itemsize:
        raise TensorIOError(f"{spec.label}: a .raw file has no padding, found {layout}; is this a Qualcomm model?")
    return spec if native else TensorSpec(layout.replace(dtype="float32"), name=spec.name)


def read_raw(path: PathLike, spec: TensorSpec, *, native: bool = False, axes: str | None = None) -> Array:
    """A `.raw` file as the float model's array. It holds float32, or with `native` the tensor's own type."""
    stored = file_spec(spec, native)
    with reading(path) as file:
        if (size := file.stat().st_size) != stored.nbytes:
            raise TensorIOError(
                f"{spec.label}: expected {stored.nbytes} bytes, {spec.shape} of {stored.dtype}, found {size}; "
                f"{_likely_cause(size, stored.layout, spec)}"
            )
        return stored.unpack(np.fromfile(file, np.uint8), axes=axes)


def _likely_cause(size: int, expected: Layout, spec: TensorSpec) -> str:
    ratio, width = Fraction(size, expected.nbytes), Fraction(size, expected.size)
    batch = spec.shape[0] if spec.shape else 1
    causes = []
    if width == spec.dtype.itemsize:
        causes.append(f"it held native {spec.dtype}: pass native=True (--native)")
    elif width == 4:
        causes.append("it held float32, the tools' default: leave out native=True (--native)")
    elif width == 8:
        causes.append("it held float64, NumPy's default: write it with .astype('float32')")
    elif width in (1, 2):
        causes.append(f"it held {width * 8}-bit elements: check that the description is of the model that ran")
    if ratio.denominator == 1 and ratio > 1:
        causes.append(f"it held {ratio} samples: give the whole shape with shapes= (--shape)")
    elif 0 < ratio < 1 and (ratio * batch).denominator == 1:
        causes.append(f"it held {ratio * batch} of a batch of {batch}: give that shape with shapes= (--shape)")
    if not causes:
        return f"that is {float(ratio):.4g} times the size, so check that it is this tensor's file, and whole"
    return f"that is {ratio} times the size, as if {'; or as if '.join(causes)}"

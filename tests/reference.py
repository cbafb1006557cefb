"""The design's arithmetic and addresses in plain NumPy. It shares no code with the library."""

import numpy as np

F32 = np.float32


def terms(spec):
    """step, bias, gain and zero point, shaped to broadcast over the tensor."""
    encoding = spec.encoding
    if encoding is None:
        return F32(1), F32(0), F32(1), np.int64(0)
    shape = [1] * len(spec.shape)
    if encoding.axis is not None:
        shape[spec.layout.axes.index(encoding.axis) if isinstance(encoding.axis, str) else encoding.axis] = -1
    floats = [np.array(term, F32).reshape(shape) for term in (encoding.step, encoding.bias, encoding.gain)]
    return *floats, np.array(encoding.zero_point, np.int64).reshape(shape)


def rounded(x, rounding):
    x = np.asarray(x, np.float64)  # a float32 plus one half is exact here
    if rounding == "half_even":
        return np.rint(x)
    if rounding == "half_away":
        return np.copysign(np.floor(np.abs(x) + 0.5), x)
    return np.floor(x + 0.5) if rounding == "half_up" else np.trunc(x)


@np.errstate(all="ignore")
def scaled(spec, x):
    step, bias, gain, _ = terms(spec)
    quotient = np.asarray(x).astype(F32) / step
    return (quotient + bias if bias.any() else quotient) * gain


def unclamped(spec, x):
    """The codes before the clamp: float64, or Python's integers where that is not exact."""
    steps = np.clip(rounded(scaled(spec, x), spec.encoding.rounding if spec.encoding else "half_even"), -1e30, 1e30)
    zero_point = terms(spec)[3]
    return (
        np.frompyfunc(int, 1, 1)(steps) + zero_point.astype(object) if spec.dtype.itemsize == 8 else steps + zero_point
    )


def limits(spec):
    return (spec.encoding and spec.encoding.code_range) or (np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max)


@np.errstate(all="ignore")
def encode(spec, x):
    if spec.dtype.kind == "f":
        zero_point = terms(spec)[3]
        codes = scaled(spec, x) + zero_point.astype(F32) if zero_point.any() else scaled(spec, x)
        largest = np.finfo(spec.dtype).max.astype(F32)
        return np.where(np.isfinite(codes), np.clip(codes, -largest, largest), codes).astype(spec.dtype)
    low, high = limits(spec)
    codes = np.array(unclamped(spec, x), object if spec.dtype.itemsize == 8 else float)
    codes[codes < low], codes[codes > high] = low, high
    return codes.astype(spec.dtype)


@np.errstate(all="ignore")
def decode(spec, codes):
    step, bias, gain, zero_point = terms(spec)
    if codes.dtype.kind == "f":
        difference = codes.astype(F32) - zero_point.astype(F32)
    else:
        exact = (
            np.asarray(codes.astype(object) - zero_point.astype(object), object)
            if codes.itemsize == 8
            else codes - zero_point
        )
        difference = np.sign(np.asarray(exact, float)).astype(F32) * np.asarray(abs(exact), np.uint64).astype(F32)
    return (difference / gain - bias) * step


def slots(layout):
    """Each element's position in the buffer, counted in elements."""
    size = layout.dtype.itemsize
    position = np.full(layout.shape, layout.offset // size)
    for axis, index in enumerate(np.indices(layout.shape, sparse=True)):
        lanes = layout.block[1] if layout.block and layout.block[0] == axis else 1
        position = position + index // lanes * (layout.strides[axis] // size) + index % lanes
    return position


def place(layout, codes):
    buffer = np.full(layout.nbytes // layout.dtype.itemsize, layout.pad_value, layout.dtype)
    buffer[slots(layout)] = codes
    return buffer


def pack(spec, x):
    return place(spec.layout, encode(spec, x))


def assert_same_bits(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if found.dtype.kind == "f":  # NaN's sign and payload are the CPU's choice
        found, expected = (
            np.where(np.isnan(a), a.dtype.type(np.nan), a).view(f"u{a.itemsize}") for a in (found, expected)
        )
    np.testing.assert_array_equal(found, expected)

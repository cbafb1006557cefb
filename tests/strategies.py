"""Random layouts, encodings and arrays. Sizes are drawn to reach the vector loops, their tails and several tiles."""

import math

import numpy as np
from hypothesis import strategies as st

import tensorio as tio

from . import reference

SMALL_INTEGERS = ["uint8", "int8", "uint16", "int16"]
INTEGERS = [*SMALL_INTEGERS, "uint32", "int32", "uint64", "int64"]
DTYPES = [*SMALL_INTEGERS, *INTEGERS, "float16", "float32"]
ROUNDINGS = ["half_even", "half_away", "half_up", "toward_zero"]

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@st.composite
def shapes(draw, min_rank=0, most=40_000):
    shape = []
    for _ in range(draw(st.integers(min_rank, 4) | st.integers(min_rank, 8))):
        length = draw(st.integers(1, 5) | st.integers(6, 40) | st.sampled_from([16, 64, 65, 131, 300, 1000]))
        shape.append(max(min(length, most // math.prod(shape)), 1))
    return tuple(draw(st.permutations(shape)))


@st.composite
def layouts(draw, dtypes=DTYPES, min_rank=0):
    shape, dtype = draw(shapes(min_rank)), np.dtype(draw(st.sampled_from(dtypes)))
    rank, size = len(shape), dtype.itemsize
    block = (
        draw(st.none() | st.tuples(st.integers(0, rank - 1), st.sampled_from([2, 3, 4, 8, 16, 32]))) if rank else None
    )
    gaps = st.sampled_from([0, 0, 0, 1, 3, 13])
    strides, span = [0] * rank, block[1] if block else 1
    for axis in draw(st.just(range(rank)[::-1]) | st.permutations(range(rank))):
        steps = -(-shape[axis] // block[1]) if block and block[0] == axis else shape[axis]
        strides[axis] = span + (draw(gaps) if span > 1 or draw(st.booleans()) else 0)
        span = draw(st.sampled_from([steps * strides[axis], span + (steps - 1) * strides[axis]]))
    return tio.Layout(
        shape,
        dtype,
        axes="ABCDEFGH"[:rank] or None,
        strides=[stride * size for stride in strides],
        offset=draw(gaps) * size,
        spare_bytes=draw(gaps) * size,
        pad_value=draw(st.sampled_from([0, 0, 7, 100])),
        block=block,
    )


@st.composite
def encodings(draw, layout, roundings=ROUNDINGS, narrowed=True):
    rng = draw(generators)
    axis = draw(st.none() | st.integers(0, len(layout.shape) - 1)) if layout.shape else None
    count = 1 if axis is None else layout.shape[axis]
    low, high = (-100, 100) if layout.dtype.kind == "f" else (np.iinfo(layout.dtype).min, np.iinfo(layout.dtype).max)
    high = min(high, 2**63 - 1)

    def scale(spread):
        return draw(st.sampled_from([2.0 ** rng.uniform(-spread, spread, count), 1, 2.0 ** rng.integers(-4, 4, count)]))

    zero_points = [0, rng.integers(max(low, -100), 100, count), rng.integers(low, high, count, endpoint=True)]
    narrow = narrowed and layout.dtype.kind != "f" and draw(st.integers(0, 4)) == 4
    return tio.Encoding(
        step=scale(12) * draw(st.sampled_from([1, 1, 1, -1, 2.0**-60])),
        bias=draw(st.sampled_from([0, 128, rng.uniform(-100, 100, count)])),
        gain=scale(3),
        zero_point=draw(st.sampled_from(zero_points)),
        axis=axis,
        rounding=draw(st.sampled_from(roundings)),
        code_range=sorted(rng.integers(low, high, 2).tolist()) if narrow else None,
    )


@st.composite
def specs(draw, dtypes=DTYPES, min_rank=0, **options):
    layout = draw(layouts(dtypes, min_rank))
    return tio.TensorSpec(layout, draw(encodings(layout, **options)))


def random_codes(rng, shape, dtype):
    return np.frombuffer(rng.bytes(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


@st.composite
def values(draw, spec, extremes=True):
    """float32 in and around the spec's range, with many values at or beside a tie."""
    rng = draw(generators)
    step, bias, gain, _ = reference.terms(spec)
    reach = 2.0 ** draw(st.sampled_from([7, min(8 * spec.dtype.itemsize, 40), 17]))
    steps = rng.uniform(-reach, reach, spec.shape)
    steps = np.where(rng.random(spec.shape) < 0.5, np.floor(steps) + 0.5, steps)
    x = np.array((steps / gain - bias) * step, np.float32)
    if extremes and draw(st.booleans()):
        special = rng.choice(np.float32([np.inf, -np.inf, 3e38, -3e38, 1e-42, -0.0, 2**31, -(2**63)]), spec.shape)
        x = np.where(rng.random(spec.shape) < draw(st.sampled_from([0.001, 0.3])), special, x)
    return x


@st.composite
def scattered(draw, x):
    """An array equal to `x` whose axes lie in any order, with gaps, backwards or off their alignment."""
    order = draw(st.just(range(x.ndim)) | st.permutations(range(x.ndim)))
    steps = [draw(st.sampled_from([1, 1, 1, 1, 1, 2, -1])) if place < 3 else 1 for place in range(x.ndim)][::-1]
    shape = [
        x.shape[axis] * abs(step) + (abs(step) == 1 and draw(st.integers(0, 3)) == 3)
        for axis, step in zip(order, steps, strict=True)
    ]
    shift = draw(st.sampled_from([0, 0, 1, 4]))
    home = np.zeros(math.prod(shape) * x.itemsize + shift, np.uint8)[shift:].view(x.dtype).reshape(shape)
    cut = tuple(slice(None, x.shape[axis]) for axis in order)
    view = home[(*(slice(None, None, step) for step in steps), ...)][(*cut, ...)].transpose(np.argsort(order))
    view[...] = x
    return view

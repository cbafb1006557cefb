"""pack and unpack against the NumPy reference, on every instruction set."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tensorio as tio

from . import reference
from .reference import assert_same_bits
from .strategies import INTEGERS, SMALL_INTEGERS, encodings, generators, layouts, random_codes, scattered, specs, values

pytestmark = pytest.mark.usefixtures("isa")
GUARD = 0xA5


def guarded(nbytes, shift):
    arena = np.full(nbytes + 200, GUARD, np.uint8)
    return arena, arena[100 + shift : 100 + shift + nbytes]


@given(specs(), st.data(), st.sampled_from(["float32", "float32", "float16", "float64"]), st.integers(0, 7))
def test_pack_equals_the_reference_and_stays_inside_the_buffer(spec, data, source, shift):
    with np.errstate(over="ignore"):
        x = data.draw(scattered(data.draw(values(spec)).astype(source)))
    length = data.draw(st.sampled_from([spec.nbytes, spec.layout.end]))
    arena, out = guarded(length, shift)
    spec.pack(x, out, threads=data.draw(st.sampled_from([None, 3])))
    assert_same_bits(out.view(spec.dtype), reference.pack(spec, x)[: length // spec.dtype.itemsize])
    out[:] = GUARD
    assert (arena == GUARD).all()


@given(specs(), st.data(), generators)
def test_unpack_equals_the_reference_and_writes_only_the_elements(spec, data, rng):
    codes = random_codes(rng, spec.shape, spec.dtype)
    keeps_type = spec.dtype.name in INTEGERS[4:] and spec.encoding.is_identity
    expected = codes if keeps_type else np.asarray(reference.decode(spec, codes))
    out = data.draw(scattered(np.zeros_like(expected)))
    buffer = reference.place(spec.layout, codes).tobytes()[: spec.layout.end]
    assert spec.unpack(buffer, out, threads=data.draw(st.sampled_from([None, 2]))) is out
    assert_same_bits(out, expected)
    out[...] = 0
    assert not out.base.any()


@given(specs(), st.data())
def test_padding_in_place_is_left_alone(spec, data):
    x = data.draw(scattered(data.draw(values(spec))))
    out = np.full(spec.nbytes // spec.dtype.itemsize, 55, spec.dtype)
    spec.pack(x, out, fill_padding=False)
    assert_same_bits(out, reference.place(spec.layout.replace(pad_value=55), reference.encode(spec, x)))


@given(specs(SMALL_INTEGERS), st.data())
def test_a_round_trip_is_within_half_a_step(spec, data):
    x = data.draw(values(spec, extremes=False))
    step, bias, gain, _ = (np.abs(term.astype(float)) for term in reference.terms(spec))
    low, high = reference.limits(spec)
    unclamped = reference.unclamped(spec, x)
    allowed = step / gain * (1 if spec.encoding.rounding == "toward_zero" else 0.5) + 2**-21 * (abs(x) + bias * step)
    error = np.abs(spec.unpack(spec.pack(x)).astype(float) - x)
    assert ((error <= allowed) | (unclamped < low) | (unclamped > high)).all()


@given(specs(SMALL_INTEGERS, roundings=["half_even", "half_away", "half_up"], narrowed=False), generators)
def test_codes_survive_unpack_then_pack(spec, rng):
    buffer = reference.place(spec.layout, random_codes(rng, spec.shape, spec.dtype))
    assert_same_bits(spec.pack(spec.unpack(buffer)), buffer)


@given(specs(INTEGERS), st.data(), generators)
def test_nan_is_named_or_replaced(spec, data, rng):
    x = data.draw(values(spec))
    index = tuple(int(rng.integers(length)) for length in spec.shape)
    x[index] = 1.5
    expected = reference.pack(spec, x)
    x[index] = np.nan
    x = data.draw(scattered(x))
    with pytest.raises(tio.TensorIOError, match="NaN") as caught:
        spec.pack(x)
    assert f"index {index}" in str(caught.value)
    assert_same_bits(spec.pack(x, nan=1.5), expected)


@given(specs(INTEGERS), st.data())
def test_clipping_is_counted_and_can_be_refused(spec, data):
    x = data.draw(values(spec))
    low, high = reference.limits(spec)
    unclamped = reference.unclamped(spec, x)
    clipped = np.asarray((unclamped < low) | (unclamped > high), bool)
    if spec.dtype.itemsize < 8:
        assert spec.measure(x).clipped == clipped.sum()
    if clipped.any():
        with pytest.raises(tio.TensorIOError, match="clipped"):
            spec.pack(x, clip="raise")
    else:
        assert_same_bits(spec.pack(x, clip="raise"), reference.pack(spec, x))


@given(layouts(), st.sampled_from(INTEGERS), st.data(), generators)
def test_integers_are_copied_exactly_or_refused(layout, source, data, rng):
    x = np.asarray(
        random_codes(rng, layout.shape, np.dtype(source))
        >> np.dtype(source).type(data.draw(st.integers(0, 8 * np.dtype(source).itemsize - 1))),
        source,
    )
    with np.errstate(over="ignore"):
        codes = x.astype(layout.dtype)
    x = data.draw(scattered(x))
    if codes.tolist() == x.tolist():
        assert_same_bits(tio.TensorSpec(layout).pack(x), reference.place(layout, codes))
    else:
        with pytest.raises(tio.TensorIOError, match="copied exactly"):
            tio.TensorSpec(layout).pack(x)


@given(layouts(INTEGERS), st.data(), generators)
def test_codes_without_an_encoding_keep_their_type(layout, data, rng):
    codes, spec = random_codes(rng, layout.shape, layout.dtype), tio.TensorSpec(layout)
    buffer = spec.pack(data.draw(scattered(codes)))
    assert_same_bits(buffer, reference.place(layout, codes))
    assert_same_bits(spec.unpack(buffer, data.draw(scattered(np.zeros_like(codes)))), codes)


@given(specs(min_rank=1), st.data())
def test_a_broadcast_input_equals_its_copy(spec, data):
    kept = tuple(slice(data.draw(st.sampled_from([None, 1]))) for _ in spec.shape)
    x = np.broadcast_to(data.draw(values(spec))[kept], spec.shape)
    assert_same_bits(spec.pack(x), reference.pack(spec, x))


@pytest.mark.parametrize("order", ["HWC", "CHW"])
def test_a_tensor_large_enough_for_prefetching_and_threads(order):
    layout = tio.Layout((801, 230, 37), "uint8", axes="HWC", order=order, align={"H": 64})
    spec = tio.TensorSpec(layout, tio.Encoding.affine(np.linspace(0.01, 0.03, 37), 128, axis="C"))
    x = np.random.default_rng(0).standard_normal(spec.shape, np.float32)
    assert np.array_equal(spec.pack(x), reference.pack(spec, x))


@pytest.mark.parametrize("shape", [(300, 11), (1000, 2, 3), (33, 31)])
def test_many_channels_of_few_elements(shape):
    rng = np.random.default_rng(0)
    spec = tio.TensorSpec(tio.Layout(shape, "int8"), tio.Encoding.affine(rng.uniform(0.01, 0.1, shape[0]), 3, axis=0))
    x = rng.standard_normal(shape, np.float32)
    assert_same_bits(spec.pack(x), reference.pack(spec, x))
    assert_same_bits(spec.unpack(spec.pack(x)), reference.decode(spec, reference.encode(spec, x)))


def test_every_float16_both_ways():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    spec = tio.TensorSpec(tio.Layout(halves.shape, "float16"))
    assert_same_bits(spec.unpack(halves), halves.astype(np.float32))
    finite = np.where(np.isfinite(halves), halves, 0).astype(np.float32)
    ties = (finite + np.roll(finite, 1)) / 2
    for x in (finite, ties, np.nextafter(ties, np.float32(0)), np.nextafter(ties, np.float32(np.inf))):
        assert_same_bits(spec.pack(x), reference.encode(spec, x))


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32"])
@pytest.mark.parametrize("fields", [2, 3, 4, 5, 6, 8, 11, 16, 21])
def test_points_and_planes_change_places(isa, dtype, fields):
    rng = np.random.default_rng(0)
    for count, gap in itertools.product((17, 64, 203), (0, 1, 2)):
        layout = tio.Layout((fields, count), dtype, strides=np.dtype(dtype).itemsize * np.array([1, fields + gap]))
        spec, codes = tio.TensorSpec(layout), random_codes(rng, layout.shape, layout.dtype)
        assert_same_bits(spec.pack(codes), reference.place(layout, codes))
        assert_same_bits(spec.unpack(reference.place(layout, codes)), codes)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32"])
@pytest.mark.parametrize("shape", [(70, 1024), (17, 2048), (1024, 70)])
def test_rows_that_share_the_caches_sets_change_places(isa, dtype, shape):
    codes = random_codes(np.random.default_rng(0), shape, np.dtype(dtype))
    spec = tio.TensorSpec(tio.Layout(shape, dtype, axes="CW", order="WC"))
    assert_same_bits(spec.pack(codes), codes.T.ravel())
    assert_same_bits(spec.unpack(codes.T.ravel()), codes)


@pytest.mark.parametrize("dtype", SMALL_INTEGERS)
@pytest.mark.parametrize(
    ("fields", "axes", "orders"),
    [
        *((fields, "HWC", ["CHW", "HCW"]) for fields in (3, 4, 5, 15, 16, 47)),
        *((fields, "CHW", ["HWC"]) for fields in (2, 3, 4, 8, 16)),
    ],
)
@settings(max_examples=settings.default.max_examples // 3)
@given(data=st.data())
def test_fields_are_converted_as_they_change_places(dtype, fields, axes, orders, data):
    lengths = {
        "H": data.draw(st.integers(1, 3)),
        "W": data.draw(st.integers(8, 200) | st.integers(1000, 3000)),
        "C": fields,
    }
    shape, order = [lengths[axis] for axis in axes], data.draw(st.sampled_from(orders))
    layout = tio.Layout(shape, dtype, axes=axes, order=order, align={"H": 6})
    encoding = data.draw(encodings(layout, narrowed=False))
    plain = encoding.replace(bias=0, gain=1)
    for spec in (tio.TensorSpec(layout, each) for each in (plain, encoding.replace(rounding="half_away"))):
        x = data.draw(values(spec))
        assert_same_bits(spec.pack(data.draw(scattered(x))), reference.pack(spec, x))
        assert_same_bits(spec.pack(x), reference.pack(spec, x))


@pytest.mark.parametrize("dtype", SMALL_INTEGERS)
@pytest.mark.parametrize("fields", [2, 4, 8, 16])
def test_points_of_whole_lanes_are_unpacked_to_planes(isa, dtype, fields):
    rng = np.random.default_rng(0)
    scales, zero_points = rng.uniform(0.1, 9, fields), rng.integers(1, 100, fields)
    formulas = [
        tio.Encoding.affine(0.3),
        tio.Encoding.affine(scales, zero_points, axis=0),
        tio.Encoding.tidl(tensor_scale=scales, axis=0),
        tio.Encoding.tidl(tensor_scale=3.7, zero_point=5),
    ]
    for count, encoding in itertools.product((15, 16, 31, 33, 203, 5003), formulas):
        spec = tio.TensorSpec(tio.Layout((fields, count), dtype, axes="CW", order="WC"), encoding)
        codes = random_codes(rng, spec.shape, spec.dtype)
        for out in (None, np.empty((fields, 2 * count), np.float32)[::-1, ::2]):
            assert_same_bits(spec.unpack(reference.place(spec.layout, codes), out), reference.decode(spec, codes))


@pytest.mark.parametrize(
    ("shape", "dtype", "align", "axis"),
    [
        ((7, 3001, 301), "int8", {1: 64}, 0),
        ((7, 3001, 301), "int8", {1: 64, 0: 4096}, 1),
        ((7, 901, 1001), "float16", {1: 64}, 0),
        ((7, 91, 10001), "uint16", {1: 64}, 0),
        ((3001, 701, 3), "int16", {0: 64}, 2),
        ((7001, 301, 3), "int64", {0: 64}, 2),
        ((7, 3001, 301), "uint8", None, 0),
    ],
)
def test_an_input_too_large_for_the_cache(shape, dtype, align, axis):
    layout = tio.Layout(shape, dtype, align=align, pad_value=7)
    spec = tio.TensorSpec(layout, tio.Encoding.affine(2.0 ** -(np.arange(shape[axis]) % 3), axis=axis))
    codes = np.random.default_rng(0).integers(0, 128, shape).astype(dtype)
    x, expected = codes.astype(np.float32) * reference.terms(spec)[0], reference.place(layout, codes).view(np.uint8)
    for nbytes, threads in ((layout.nbytes, 1), (layout.end, 2)):
        arena, out = guarded(nbytes, shift=1)
        spec.pack(x, out, threads=threads)
        assert np.array_equal(out, expected[:nbytes])
        assert (arena[:101] == GUARD).all()
        assert (arena[101 + nbytes :] == GUARD).all()


def test_codes_that_are_made_again_replace_those_on_their_way_past_the_cache():
    layout = tio.Layout((7, 3001, 301), "int8", strides=(3002 * 303, 303, 1))
    spec = tio.TensorSpec(layout, tio.Encoding.affine(0.3))
    for rows in (4, 108, 3001):  # the value spoils the last codes of a tile, and of a batch of tiles
        x = np.ones(spec.shape, np.float32)
        x[0, rows - 1, -1] = 1e30
        assert_same_bits(spec.pack(x, threads=1), reference.pack(spec, x))


@pytest.mark.parametrize("shift", [0, 1, 4])
@pytest.mark.parametrize("shape", [(7, 1001, 1203), (7, 10001, 101)])
def test_an_output_too_large_for_the_cache(shape, shift):
    layout = tio.Layout(shape, "int8", align={1: 64})
    spec = tio.TensorSpec(layout, tio.Encoding.affine(np.linspace(0.1, 0.7, 7), 3, axis=0))
    codes = random_codes(np.random.default_rng(0), spec.shape, spec.dtype)
    out = np.empty(4 * layout.size + shift, np.uint8)[shift:].view(np.float32).reshape(spec.shape)
    assert np.array_equal(spec.unpack(reference.place(layout, codes), out), reference.decode(spec, codes))

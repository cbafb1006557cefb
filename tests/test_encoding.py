"""Encodings, with the mistakes that users have reported as cases."""

import pickle

import numpy as np
import pytest
from hypothesis import given

import tensorio as tio
from tensorio import Encoding

from .strategies import specs


def flat(count, dtype, encoding):
    return tio.TensorSpec(tio.Layout(count, dtype), encoding)


TIES = [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5]


@pytest.mark.parametrize(
    ("dtype", "encoding", "x", "codes"),
    [
        ("int8", Encoding.affine(0.1), [0.19, -0.19], [2, -2]),
        ("uint8", Encoding.affine(1), [300, -3, np.inf, -np.inf], [255, 0, 255, 0]),
        ("int8", Encoding.affine(1), [-129, -128, 128], [-128, -128, 127]),
        ("int8", Encoding(zero_point=1), [0.5], [1]),
        ("int8", Encoding(bias=1), [0.5], [2]),
        ("int8", Encoding.affine(0.3), [2.25], [7]),
        ("int8", Encoding(rounding="half_away"), [0.49999997], [0]),
        ("int8", Encoding(rounding="half_up"), [0.49999997, -0.50000006], [0, -1]),
        ("int8", Encoding.affine(1, 3), TIES, [1, 1, 3, 3, 5, 5]),
        ("int8", Encoding.tidl(zero_point=3), TIES, [0, 1, 2, 4, 5, 6]),
        ("uint8", Encoding.qnn(1, -3), TIES, [1, 2, 3, 4, 5, 6]),
        ("int8", Encoding(bias=3, rounding="toward_zero"), TIES, [0, 1, 2, 3, 4, 5]),
        ("int8", Encoding(code_range=(-8, 7)), [-20, 3, 20], [-8, 3, 7]),
        ("float16", None, [1, -2, 1e6, -np.inf], [1, -2, 65504, -np.inf]),
    ],
)
@pytest.mark.parametrize("repeats", [1, 100])
def test_known_codes(isa, dtype, encoding, x, codes, repeats):
    assert flat(len(x) * repeats, dtype, encoding).pack(np.float32(x * repeats)).tolist() == codes * repeats


@pytest.mark.parametrize(
    ("dtype", "encoding", "buffer", "x"),
    [
        ("int8", Encoding.affine(0.25), b"\xff", [-0.25]),
        ("int8", Encoding.affine(1 / 256, -128), b"\x80\x00\x7f", [0, 0.5, 0.99609375]),
        ("uint8", Encoding.affine(0.5, 128), b"\x0a", [-59]),
        ("int16", Encoding.tidl(tensor_scale=256), b"\x00\x02", [2]),
        ("float16", None, b"\x00\x3c\x00\xc0\xff\x7b", [1, -2, 65504]),
    ],
)
def test_known_values(isa, dtype, encoding, buffer, x):
    assert flat(len(x), dtype, encoding).unpack(buffer).tolist() == x


@given(specs())
def test_encodings_and_specs_are_values(spec):
    assert pickle.loads(pickle.dumps(spec)) == spec
    assert eval(repr(spec), vars(tio)) == spec
    assert len({spec, spec.replace(vendor={"for": "display"}), spec.raw}) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"step": 0}, "scale.*not zero"),
        ({"step": np.nan}, "finite"),
        ({"gain": 1e39}, "finite"),
        ({"bias": np.inf}, "finite"),
        ({"bias": 5e6}, "subtract an origin"),
        ({"step": "0.1"}, "number"),
        ({"step": [1, 2]}, "needs axis="),
        ({"step": [1, 2], "bias": [1, 2, 3], "axis": 0}, "2 for step and 3 for bias"),
        ({"step": [1, 2], "axis": 0}, "2 values.*length 3"),
        ({"step": [1, 2, 3], "axis": "C"}, "no names"),
        ({"zero_point": 229}, "fit int8.*found 229.*uint8"),
        ({"zero_point": 0.5}, "bias"),
        ({"rounding": "nearest"}, "half_even"),
        ({"code_range": (5, 1)}, "lowest, highest"),
        ({"code_range": (0, 200)}, "fit int8"),
    ],
)
def test_impossible_encodings(arguments, message):
    with pytest.raises(tio.TensorIOError, match=message):
        flat(3, "int8", Encoding(**arguments))


def test_an_unknown_encoding_refuses_but_keeps_its_geometry():
    spec = flat(2, "uint8", Encoding.unknown("it is in the config"))
    for convert in (lambda: spec.pack([1.0, 2.0]), lambda: spec.unpack(b"ab"), lambda: spec.measure([1.0, 2.0])):
        with pytest.raises(tio.TensorIOError, match=r"it is in the config.*spec\.raw"):
            convert()
    assert spec.raw.unpack(b"ab").tolist() == spec.view(b"ab").tolist() == [97, 98]


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
@pytest.mark.parametrize("axis", [None, 0, 2])
def test_onnx_runtime_gives_the_same_bits(isa, dtype, axis):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    rng, shape = np.random.default_rng(0), (5, 301, 7)
    entries = () if axis is None else shape[axis]
    scale, zero_point = np.array(rng.uniform(0.01, 1, entries), "f4"), np.array(rng.integers(0, 100, entries), dtype)
    ties = (rng.integers(-300, 300, shape) + 0.5) * (scale[:, None, None] if axis == 0 else scale)
    x = np.float32(np.where(rng.random(shape) < 0.5, ties, rng.normal(0, 9000, shape)))
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 21]>
        both (float[5,301,7] x, float{list(scale.shape) or ""} s, {dtype}{list(scale.shape) or ""} z)
            => ({dtype}[5,301,7] q, float[5,301,7] y) {{
            q = QuantizeLinear<axis={axis or 0}>(x, s, z)
            y = DequantizeLinear<axis={axis or 0}>(q, s, z) }}""")
    codes, back = runtime.InferenceSession(model.SerializeToString()).run(None, {"x": x, "s": scale, "z": zero_point})
    spec = tio.TensorSpec(tio.Layout(shape, dtype), Encoding.affine(scale, zero_point, axis=axis))
    assert spec.pack(x).tobytes() == codes.tobytes()
    assert spec.unpack(codes).tobytes() == back.tobytes()

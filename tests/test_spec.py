"""What pack, unpack, view and measure take, and what they refuse."""

import array
import mmap

import numpy as np
import pytest

import tensorio as tio

X = np.arange(1, 7, dtype=np.float32).reshape(2, 3)


@pytest.fixture(params=["first call", "planned"])
def spec(request):
    """Calls take a shorter way once a plan exists, and both ways must make the same checks."""
    spec = tio.TensorSpec(
        tio.Layout((2, 3), "int16", axes="HW", strides=(8, 2), spare_bytes=8), tio.Encoding.affine(0.5), "cube"
    )
    if request.param == "planned":
        spec.unpack(spec.pack(X, spec.pack(X), fill_padding=False))
    return spec


def test_axis_order():
    spec = tio.tidl.spec(width=2, height=2, channels=2, dtype="uint8", layout="NHWC")
    x = np.arange(8.0).reshape(1, 2, 2, 2)
    assert spec.pack(x, axes="NCHW").tolist() == spec.pack(x[0], axes="CHW").tolist() == [0, 4, 1, 5, 2, 6, 3, 7]
    assert spec.unpack(bytes([0, 4, 1, 5, 2, 6, 3, 7]), axes="CHW").tolist() == x[0].tolist()
    swapped = tio.TensorSpec(tio.Layout((1, 2, 3), "int8", order=(0, 2, 1)))
    assert swapped.pack(np.arange(6.0).reshape(1, 2, 3)).tolist() == [0, 3, 1, 4, 2, 5]


def test_quantise_and_reorder():
    spec = tio.TensorSpec(tio.Layout((2, 2), "int8", axes="CW", order="WC"), tio.Encoding.affine(1 / 255, -128))
    assert spec.pack([[0, 1], [0.2, 0.4]]).tolist() == [-128, -77, 127, -26]


def test_axes_of_size_one_do_not_matter():
    spec = tio.TensorSpec(tio.Layout((1, 1, 1, 2, 5, 5), "int8"))
    assert spec.pack(np.ones((1, 2, 5, 5))).tolist() == [1] * 50
    with pytest.raises(tio.TensorIOError, match=r"\(1, 1, 1, 2, 5, 5\), found \(1, 5, 5, 2\)"):
        spec.pack(np.ones((1, 5, 5, 2)))


class Exported:
    def __dlpack__(self, **options):
        return X.__dlpack__(**options)

    def __dlpack_device__(self):
        return X.__dlpack_device__()


@pytest.mark.parametrize("x", [X.tolist(), memoryview(X), Exported(), X.astype(">f4"), np.asfortranarray(X)])
def test_any_array_is_taken(spec, x):
    assert spec.pack(x).tolist() == [2, 4, 6, 0, 8, 10, 12, 0, 0, 0, 0, 0]


@pytest.mark.parametrize("make", [bytearray, lambda n: mmap.mmap(-1, n), lambda n: array.array("h", bytes(n))])
@pytest.mark.parametrize("length", [14, 16, 24])
def test_any_buffer_is_taken(spec, make, length):
    buffer = make(length)
    assert spec.pack(X, buffer).dtype == np.int16
    assert spec.unpack(buffer).tolist() == spec.unpack(bytes(buffer)).tolist() == X.tolist()
    spec.view(buffer)[1, 2] = 100
    assert spec.unpack(buffer)[1, 2] == 50


def test_a_blocked_view_has_its_lanes_last():
    spec = tio.TensorSpec(tio.Layout.blocked((3, 2), "int8", axes="CW", axis="C", size=2))
    assert spec.view(spec.pack(X.reshape(3, 2))).tolist() == [[[1, 3], [2, 4]], [[5, 0], [6, 0]]]


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (X.T, {}, r"shape \(2, 3\) \(HW\), found \(3, 2\).*axes="),
        (X.ravel(), {}, "reshape"),
        (X, {"axes": "W"}, "name each axis"),
        (X, {"axes": "HC"}, "letters HW"),
        (X.astype("int16"), {}, r'spec\.raw\.pack\(x\).*x\.astype\("float32"\)'),
        (X.astype(complex), {}, "floats or integers"),
        (np.ma.masked_less(X, 2), {}, "filled"),
        (None, {}, "floats or integers"),
        (np.where(X == 6, np.nan, X), {}, r"NaN.*index \(1, 2\).*nan=VALUE"),
        (X * 5000, {"clip": "raise"}, r"20000.0 at index \(1, 0\) and 2 more"),
        (X, {"clip": "wrap"}, "saturate, raise"),
        (X, {"nan": np.nan}, "must be a number"),
        (X, {"nan": "zero"}, "nan must be"),
        (X, {"threads": 0}, "at least 1"),
        (X, {"fill_padding": False}, "needs out"),
        (X, {"out": bytes(24)}, "read-only"),
        (X, {"out": read_only(np.zeros(12, "int16"))}, "read-only"),
        (X, {"out": np.zeros(6, "float32")}, "int16 or bytes, found float32"),
        (X, {"out": np.zeros(24, "int16")[::2]}, "one stretch"),
        (X, {"out": np.zeros(9, "int16")}, r"24 bytes \(or 14 to 16 without its tail\), found 18"),
        (X, {"out": X.ravel().view("int16")}, "overlaps"),
    ],
)
def test_bad_input_to_pack(spec, x, options, message):
    with pytest.raises(tio.TensorIOError, match=f"^tensor 'cube': .*{message}"):
        spec.pack(x, **options)


@pytest.mark.parametrize(
    ("buffer", "out", "message"),
    [
        (bytes(13), None, "found 13"),
        (bytes(12), None, "without their padding"),
        ("buffer.bin", None, "found str"),
        (np.zeros(12, "uint16"), None, "int16 or bytes, found uint16"),
        (bytes(24), np.zeros((2, 3)), "float32, found float64"),
        (bytes(24), np.zeros((3, 2), "float32"), "shape"),
        (bytes(24), read_only(X.copy()), "read-only"),
        (X.view("uint8"), X, "overlaps"),
    ],
)
def test_bad_input_to_unpack(spec, buffer, out, message):
    with pytest.raises(tio.TensorIOError, match=f"^tensor 'cube': .*{message}"):
        spec.unpack(buffer, out)


@pytest.mark.parametrize(("length", "message"), [(16384, "'mask'.*262144.*16384"), (8 << 18, "8 times.*float64")])
def test_the_wrong_buffer(length, message):
    with pytest.raises(tio.TensorIOError, match=message):
        tio.tidl.spec(width=512, height=512, dtype="uint8", name="mask").unpack(bytes(length))


@pytest.mark.parametrize(("dtype", "result"), [("uint8", "float32"), ("int32", "int32"), ("int64", "int64")])
def test_the_identity_keeps_wide_integers(dtype, result):
    spec = tio.tidl.spec(width=1, height=1, dtype=dtype)
    code = np.array([np.iinfo(dtype).max], dtype)
    assert spec.unpack(spec.pack(code)).dtype == result
    assert spec.unpack(spec.pack(code)).item() == code.item()


def test_measure():
    spec = tio.tidl.spec(width=3, height=1, channels=2, dtype="uint8", in_scale=[1, 2.56])
    measured = spec.measure([[300, -3, np.nan], [0.1, 0.5, 1]])
    assert (measured.clipped, measured.nan, measured.max_error) == (2, 1, 45)
    assert [(c.clipped, c.codes_used, c.max_error) for c in measured.channels] == [(2, 2, 45), (0, 1, 1)]
    assert measured.channels[1].rms_error == pytest.approx((1.26 / 3) ** 0.5)


def test_float16_saturation_counts_as_clipping_but_infinity_does_not():
    spec = tio.TensorSpec(tio.Layout(3, "float16"))
    assert spec.measure([1e6, np.inf, np.nan]).clipped == 1
    with pytest.raises(tio.TensorIOError, match=r"index \(1,\)"):
        spec.pack([np.inf, 1e6, np.nan], clip="raise")


@pytest.mark.parametrize(
    "call",
    [
        lambda spec: spec.replace(dtype="int8"),
        lambda spec: spec.layout.replace(name="x"),
        lambda spec: tio.Model([spec]).save(None),
        lambda spec: tio.Model([spec]).inputs[None],
        lambda spec: tio.points.measure(None, X),
        lambda spec: tio.points.pack(spec, X, field_axis=np.array([1, 2])),
        lambda spec: tio.tidl.config_lines(None, "uint8"),
        lambda spec: tio.tidl.config_lines(spec.encoding, "uint8", channels=-1),
        lambda spec: tio.tidl.write_calibration("never", spec, 5),
    ],
)
def test_arguments_of_the_wrong_kind(spec, call):
    with pytest.raises(tio.TensorIOError):
        call(spec)

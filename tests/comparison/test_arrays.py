from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import tensorio as tio

X = np.random.default_rng(0).normal(size=(1, 6, 20, 24))
STEP = np.abs(X).max() / 127


def rounded(x):
    return np.round(x / STEP) * STEP


def misread(buffer, x):
    return buffer.ravel()[: x.size].reshape(x.shape)


def padded(x, left=0, top=0, tail=0):
    planes = np.pad(x[0], ((0, 0), (top, top), (left, 0))).reshape(x.shape[1], -1)
    return np.pad(planes, ((0, 0), (0, tail)))


def read_with_openvx_stride(x):
    buffer = np.pad(padded(x, 1, 1, 2).ravel(), (0, 200))
    return buffer[: 6 * 23 * 25].reshape(1, 6, 23, 25)[..., 1:21, 1:]


FAULTS = [
    ("shape", lambda x: x[..., 1:], "(1, 6, 20, 23)"),
    ("shape", lambda x: x.reshape(6, 24, 20), "same order"),
    ("nan", lambda x: np.where(x > 3, np.nan, x), "device's"),
    ("nan", lambda x: np.where(x > 3, np.inf, x), "not finite"),
    ("all_zero", np.zeros_like, "only zeros"),
    ("axis_order", lambda x: x.transpose(0, 2, 3, 1), "HWC"),
    ("axis_order", lambda x: x.transpose(0, 2, 3, 1).reshape(x.shape), "(1, 2, 0)"),
    ("axis_order", lambda x: x.transpose(0, 1, 3, 2).reshape(x.shape), "(0, 2, 1)"),
    ("axis_order", lambda x: x.reshape(20, 24, 6).transpose(2, 0, 1), "(20, 24, 6)"),
    ("pitch", lambda x: misread(np.pad(x, [(0, 0)] * 3 + [(0, 1)]), x), "pitch of 25"),
    ("pitch", lambda x: misread(np.pad(x, [(0, 0)] * 3 + [(0, 104)]), x), "pitch of 128"),
    ("pitch", lambda x: misread(padded(x, tail=7), x), "pitch of 487"),
    ("pitch", lambda x: np.pad(x.ravel(), (0, 240)).reshape(6, 20, 26)[..., :24], "read at a pitch of 26"),
    ("pitch", lambda x: misread(padded(x, 1, 1, 2), x), "25 elements from element 26, and planes at 552"),
    ("pitch", read_with_openvx_stride, "23 elements"),
    ("signedness", lambda x: np.round(x / STEP) % 256 * STEP, "read as unsigned"),
    ("saturation", lambda x: x.clip(-1, 1), "stop at -1 and 1"),
    ("saturation", lambda x: x.clip(None, 0.5), "0.5"),
    ("gain", lambda x: 2 * x, "* reference"),
    ("gain", lambda x: 0.5 * x, "* reference"),
    ("gain", lambda x: 0.9 * x, "* reference"),
    ("gain", lambda x: 1.05 * x, "1.05"),
    ("gain", lambda x: -x, "* reference"),
    ("offset", lambda x: x + 3, "reference + 3"),
    ("offset", lambda x: x - 0.06, "reference - 0.0"),
    ("gain_and_offset", lambda x: 100 * x + 20, "100 * reference"),
    ("unknown", lambda x: np.random.default_rng(1).permutation(x.ravel()).reshape(x.shape), "explains"),
    ("unknown", lambda x: x + np.random.default_rng(1).normal(0, 0.102, x.shape), "explains"),
    ("unknown", lambda x: x * (np.arange(6) < 3)[:, None, None], "explains"),
    ("unknown", lambda x: x + 50 * (np.arange(x.size) == 9).reshape(x.shape), "explains"),
    ("unknown", np.ones_like, "explains"),
]


@pytest.mark.parametrize("noise", [np.asarray, rounded])
@pytest.mark.parametrize("cause, fault, words", FAULTS)
def test_each_cause_is_named(cause, fault, words, noise):
    result = tio.compare(X, fault(noise(X)))
    assert (result.ok, result.cause) == (False, cause)
    assert words in result.detail
    assert "nan" not in ElementTree.tostring(ElementTree.fromstring(result._repr_html_())).decode().replace("nan:", "")


def test_figures():
    device = rounded(X)
    result = tio.compare(X, device[0, :, None])
    assert result.ok and result.cause is None
    assert result.sqnr_db == pytest.approx(10 * np.log10((X**2).sum() / ((X - device) ** 2).sum()))
    assert result.max_error == np.abs(X - device).max()
    assert result.rms_error == pytest.approx(np.sqrt(np.mean((X - device) ** 2)))
    assert tio.compare(X, device, min_sqnr_db=60).cause == "unknown"


@pytest.mark.parametrize(
    "reference, device, cause",
    [
        ([0, 1, 2.35], [20, 120, 255], "gain_and_offset"),
        ([1, 2, 3], [0, 0, 0], "all_zero"),
        ([0, 0, 0], [0, 0, 0], None),
        ([1, -np.inf, np.nan], [1, -np.inf, np.nan], None),
        ([-0.25, 1, 3], [63.75, 1, 3], "signedness"),
        ([10, 200, 130, 50], [10, -56, -126, 50], "signedness"),
        ([[1, 2, 3], [4, 5, 6]], [[1, 2, 3], [0, 4, 5]], "pitch"),
        ([0, 0, 0, 1, 2], [9, 0, 0, 1, 2], "unknown"),
        ([0.3] * 99, [0.3086] * 99, None),
        (X.clip(1.5) - 1.5, X.clip(1.5) - 1.47, "offset"),
        (X[0, 0], np.roll(X[0, 0], 1, 0), "unknown"),
        (X, np.roll(X, 24), "unknown"),
        (X + 100, X + 150, "offset"),
        (X * 1e-200, X[..., ::-1] * 1e-200, "unknown"),
        (2.0, 2.0, None),
    ],
)
def test_small_cases(reference, device, cause):
    assert tio.compare(reference, device).cause == cause


@given(st.integers(0, 2**32), st.integers(2, 3000), st.sampled_from([np.round, np.floor, np.trunc]), st.booleans())
def test_honest_8_bit_noise_is_ok(seed, size, rounding, relu):
    x = np.random.default_rng(seed).normal(size=size).clip(0 if relu else -np.inf, None)
    step = (np.abs(x).max() or 1) / 127
    assert tio.compare(x, rounding(x / step) * step).ok


@given(array_shapes(max_dims=4, max_side=4).flatmap(lambda shape: st.tuples(*[arrays("f4", shape)] * 2)))
def test_any_floats_give_figures_without_nan(pair):
    result = tio.compare(*pair)
    assert not np.isnan([result.sqnr_db, result.max_error, result.rms_error]).any()
    assert tio.compare(pair[0], pair[0]).ok


def test_bad_arguments():
    for arguments, words in [(([], []), "no values"), ((["a"], [1]), "floats or integers")]:
        with pytest.raises(tio.TensorIOError, match=words):
            tio.compare(*arguments)
    with pytest.raises(tio.TensorIOError, match="min_sqnr_db"):
        tio.compare([1], [1], min_sqnr_db=np.nan)


def test_a_gain_and_an_offset_are_told_apart_far_from_zero():
    far = 100 + np.random.default_rng(0).normal(size=9600)
    step = far.max() / 127
    codes = np.round(far / step)
    found = [tio.compare(far, device * step).cause for device in (codes + 8, 2 * codes + 30, 2 * codes)]
    assert found == ["offset", "gain_and_offset", "gain"]


def test_signedness_where_every_value_wraps():
    assert tio.compare([-0.25], [63.75]).cause == "signedness"
    assert tio.compare([-1, -2, -3], [255, 254, 253]).cause == "signedness"
    assert tio.compare([255, 254, 253], [-1, -2, -3]).cause == "signedness"
    assert tio.compare([-1, -2, -3], [99, 98, 97]).cause == "offset"

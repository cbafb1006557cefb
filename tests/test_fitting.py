import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensorio as tio

from . import reference
from .strategies import SMALL_INTEGERS, generators


@given(generators, st.sampled_from(SMALL_INTEGERS), st.sampled_from([None, 0, -1]))
def test_the_range_is_filled_without_clipping_and_zero_is_exact(rng, dtype, axis):
    x = np.float32((rng.normal(size=(3, 50, 3)) + rng.choice([-9, 0, 9], 3)) * 10 ** rng.uniform(-4, 4, 3))
    encoding = tio.Encoding.fit((x[:, i : i + 10] for i in range(0, 50, 10)), dtype, axis=axis)
    assert encoding == tio.Encoding.fit(x, dtype, axis=axis)
    spec = tio.TensorSpec(tio.Layout(x.shape, dtype), encoding)
    codes, (low, high) = reference.unclamped(spec, x), reference.limits(spec)
    assert low <= codes.min() and codes.max() <= high
    assert not spec.unpack(spec.pack(np.zeros(x.shape))).any()
    others = tuple(a for a in range(3) if axis is None or a != axis % 3)
    span = np.maximum(x.max(others), 0) - np.minimum(x.min(others), 0)
    assert np.allclose(encoding.step, span / (high - low), rtol=0.01)


def test_a_percentile_passes_over_outliers_nan_and_infinity():
    x = np.random.default_rng(0).normal(5, 20, 100_000)
    low, high = np.percentile(x, [1, 99])
    encoding = tio.Encoding.fit([x, [1e9, np.nan, -np.inf]], "uint8", percentile=99)
    assert (encoding.step, encoding.bias) == pytest.approx(((high - low) / 255, -low / (high - low) * 255), rel=0.01)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ([], {}, "found none"),
        ([[np.nan]], {}, "finite"),
        ([np.ones((2, 3)), np.ones((2, 4))], {"axis": 1}, "sample 1 has 4"),
        (np.ones(3), {"axis": 1}, "no axis 1"),
        (np.ones(3), {"percentile": 0.999}, "above 50"),
        (np.ones(3), {"dtype": "float32"}, "needs none"),
    ],
)
def test_impossible_fits(samples, options, message):
    with pytest.raises(tio.TensorIOError, match=message):
        tio.Encoding.fit(samples, **{"dtype": "int8", **options})


def test_the_command_prints_config_lines_and_writes_calibration_frames(cli):
    np.float32([[0, -64, 0], [255, 63.5, 0.25]]).tofile("a.bin")
    np.float32([[100, 0, 0.99609375]]).tofile("b.bin")
    text = cli("fit a.bin b.bin --columns 3 --dtype uint8 --calibration frames --width 3")
    assert "inMean = 0 128 0\ninScale = 1 0.5 0.00390625\n" in text
    assert "x, y, z to share a scale" in text
    assert list(Path("frames").read_bytes()) == [0, 255, 0, 0, 255, 128, 0, 64, 0, 100, 0, 0, 128, 128, 128, 255, 0, 0]
    facts = json.loads(cli("fit a.bin b.bin --columns 3 --dtype uint8 --interleaved --json"))
    assert facts["in_scale"] == pytest.approx([319 / 255], rel=0.01)
    assert facts["fields"][2]["max_error"]["shared"]["uint8"] == pytest.approx(0.26, abs=0.01)


def test_tensors_get_planar_frames(cli):
    np.save("x.npy", np.float32([[[255, 0], [51, 510]]]))
    assert "inScale = 1 2\n" in cli("fit x.npy --dtype uint8 --axis 2 --calibration frames")
    assert list(Path("frames").read_bytes()) == [255, 51, 0, 255]

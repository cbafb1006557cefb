"""The recipes of docs/other-accelerators.md, taken from the page itself."""

import re
from pathlib import Path

import numpy as np
import pytest

import tensorio as tio

PAGE = Path(__file__).parent.parent / "docs" / "other-accelerators.md"
RECIPES = {}
for block in re.findall(r"^```python\n(.*?)^```$", PAGE.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL):
    if "def " in block:
        exec(block, RECIPES)


def numbered(shape, dtype):
    return (np.arange(np.prod(shape)) % 120 + 1).astype(dtype).reshape(shape)


# The recipe, the shape, its type and other arguments; then the padded shape, the lanes in a block and the memory order.
LAYOUTS = [
    ("rknn_nhwc", (2, 3, 5, 10), "int8", (16, 8), (2, 3, 8, 16), 1, "NHWC"),
    ("rknn_nhwc", (2, 3, 5, 10), "float16", (), (2, 3, 5, 10), 1, "NHWC"),
    ("rknn_nc1hwc2", (3, 11, 2, 3), "int8", (8,), (3, 16, 2, 3), 8, "NCHW"),
    ("tensorrt_chw", (1, 3, 2, 2), "int8", (32,), (1, 32, 2, 2), 32, "NCHW"),
    ("tensorrt_chw", (2, 3, 2, 2), "float16", (2,), (2, 4, 2, 2), 2, "NCHW"),
    ("tensorrt_hwc", (1, 3, 2, 2), "float16", (8,), (1, 8, 2, 2), 1, "NHWC"),
    ("tensorrt_hwc", (2, 17, 2, 2), "float16", (16,), (2, 32, 2, 2), 1, "NHWC"),
    ("dla_linear", (2, 3, 2, 100), "int8", (), (2, 3, 2, 128), 1, "NCHW"),
    ("dla_linear", (1, 3, 2, 100), "float16", (), (1, 3, 2, 128), 1, "NCHW"),
    ("dla_hwc4", (1, 3, 2, 10), "int8", (), (1, 4, 2, 16), 1, "NHWC"),
    ("dla_hwc4", (2, 1, 2, 10), "float16", (), (2, 1, 2, 32), 1, "NHWC"),
    ("blocked", (2, 17, 5, 4), "float32", (8,), (2, 24, 5, 4), 8, "NCHW"),
    ("ethos_nhcwb16", (1, 20, 2, 3), "int8", (), (1, 32, 2, 3), 16, "NHCW"),
    ("hailo", (1, 2, 1, 3), "uint8", ((1, 2, 1, 8), "NHCW"), (1, 2, 1, 8), 1, "NHCW"),
    ("hailo", (1, 3, 2, 5), "uint8", ((1, 8, 2, 5), "NHWC"), (1, 8, 2, 5), 1, "NHWC"),
    ("hailo", (1, 3, 2, 5), "uint8", ((1, 3, 2, 8), "NHWC"), (1, 3, 2, 8), 1, "NHWC"),
    ("hailo", (1, 10, 1, 1), "uint8", ((1, 16, 1, 1), "NHWC"), (1, 16, 1, 1), 1, "NHWC"),
    ("hailo_f8cr", (1, 9, 3, 2), "uint8", (), (1, 16, 3, 2), 8, "NHCW"),
    ("horizon", (1, 3, 212, 212), "uint16", ((301056, 100352, 448, 2), 301056), (1, 3, 224, 224), 1, "NCHW"),
    ("horizon_older", (1, 2, 3, 21), "int32", ((1, 2, 3, 32),), (1, 2, 3, 32), 1, "NCHW"),
]


@pytest.mark.parametrize(("recipe", "shape", "dtype", "arguments", "padded", "lanes", "order"), LAYOUTS)
def test_layout(recipe, shape, dtype, arguments, padded, lanes, order):
    x, spec = numbered(shape, dtype), tio.TensorSpec(RECIPES[recipe](shape, dtype, *arguments))
    n, c, h, w = padded
    expected = np.pad(x, [(0, outer - inner) for outer, inner in zip(padded, shape, strict=True)])
    expected = np.einsum(f"NCLHW->{order}L", expected.reshape(n, c // lanes, lanes, h, w))
    assert spec.pack(x).tobytes() == expected.tobytes()
    assert np.array_equal(spec.unpack(expected.tobytes()), x)


def test_vitis_and_a_documented_address():
    x = numbered((2, 3, 4, 5), "int8")
    assert tio.TensorSpec(RECIPES["vitis"](x.shape)).pack(x).tobytes() == x.transpose(0, 2, 3, 1).tobytes()
    assert RECIPES["ethos_nhcwb16"]((1, 20, 2, 3), "int8").offset_of((0, 17, 1, 2)) == 177


@pytest.mark.parametrize(
    ("recipe", "arguments", "codes"),
    [
        ("rknn", (0.5, 3), [0, 1, 2, 3, 4, 5]),
        ("tensorrt", (0.5,), [-2, -2, 0, 0, 2, 2]),
        ("ethos", (0.5, 3), [0, 1, 2, 4, 5, 6]),
        ("hailo", (0.5, 3.0, (-1.5, 50)), [0, 2, 2, 4, 4, 6]),
        ("hailo", (0.5, 3.25, (-0.6, 0.6)), [2, 2, 3, 4, 4, 4]),
        ("horizon", ([0.25] * 3 + [0.125] * 3, 1, 0), [-4, -2, 0, 3, 7, 11]),
        ("vitis", (1,), [-2, -1, 0, 1, 2, 3]),
    ],
)
def test_rounding(recipe, arguments, codes):
    spec = tio.TensorSpec(tio.Layout(6, "int8"), RECIPES[f"{recipe}_encoding"](*arguments))
    assert spec.pack(np.arange(-2.5, 3) / 2).tolist() == codes


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("lanes", [4, 8, 16, 32])
@pytest.mark.parametrize("channels", [3, 17, 64])
def test_blocks_against_onednn(dtype, lanes, channels):
    onednn = pytest.importorskip("tests.onednn")
    x = numbered((3, channels, 5, 4), dtype)
    spec = tio.TensorSpec(RECIPES["blocked"](x.shape, dtype, lanes))
    theirs = np.full(spec.nbytes + 64, 0xEE, "u1")
    onednn.reorder(x, onednn.strided(x), theirs, onednn.tagged(x.shape, dtype, f"aBcd{lanes}b"))()
    assert theirs.tobytes() == spec.pack(x).tobytes() + b"\xee" * 64


@pytest.mark.parametrize(("recipe", "lanes"), [("ethos_nhcwb16", 16), ("hailo_f8cr", 8)])
def test_blocks_within_rows_against_onednn(recipe, lanes):
    """To oneDNN, each row is an image of its own."""
    onednn = pytest.importorskip("tests.onednn")
    x = numbered((1, 20, 5, 3), "int8")
    rows, ours = x[0].transpose(1, 0, 2), tio.TensorSpec(RECIPES[recipe](x.shape, "int8")).pack(x)
    theirs = np.full_like(ours, -1)
    onednn.reorder(rows, onednn.strided(rows), theirs, onednn.tagged(rows.shape, "int8", f"aBc{lanes}b"))()
    assert np.array_equal(theirs, ours)

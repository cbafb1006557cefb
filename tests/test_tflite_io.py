import numpy as np
import pytest

import tensorio as tio
from tests.model_files import write_tflite

CODES = {"name": "q", "type": "INT8", "shape": [1, 6], "scale": [0.5], "zero_point": [3]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.tflite"


def test_ties_round_away_from_zero(path):
    spec = tio.load(write_tflite(path, [CODES], [0], [0])).inputs["q"]
    assert spec.pack(np.arange(-2.5, 3) / 2).tolist() == [0, 1, 2, 4, 5, 6]


def test_per_axis_and_plain_integers(path):
    per_axis = CODES | {"shape": [1, 2], "scale": [1, 0.25], "zero_point": [0, -1], "axis": 1}
    model = tio.load(write_tflite(path, [per_axis, {"name": "n", "type": "INT64", "shape": [1]}], [0], [1]))
    assert model.inputs[0].pack([2.0, 2.0]).tolist() == [2, 7]
    assert (model.outputs[0].dtype, model.outputs[0].encoding) == ("int64", None)


def test_float_edges_take_their_operators_encoding(path):
    x, y = ({"name": name, "type": "FLOAT32", "shape": [1, 6]} for name in "xy")
    model = tio.load(write_tflite(path, [x, CODES, y], [0], [2], [("QUANTIZE", 0, 1), ("DEQUANTIZE", 1, 2)]))
    expected = tio.Encoding.affine(0.5, 3, rounding="half_away")
    assert [(spec.name, spec.dtype, spec.encoding) for spec in model.tensors] == [(n, "int8", expected) for n in "xy"]
    model = tio.load(write_tflite(path, [x, y], [0], [1], [("RELU", 0, 1)]))
    assert [spec.dtype for spec in model.tensors] == ["float32"] * 2


def test_dynamic_dimensions(path):
    write_tflite(path, [CODES | {"signature": [-1, 6], "name": name} for name in "xy"], [0], [1])
    assert tio.load(path).outputs[0].shape == (1, 6)
    with pytest.raises(tio.TensorIOError, match=r"tensor 'y': the shape \(\?, 6\) is dynamic"):
        tio.load(path, shapes={"x": (4, 6)})
    assert tio.load(path, shapes={"x": (4, 6), "y": (4, 6)}).outputs[0].shape == (4, 6)
    with pytest.raises(tio.TensorIOError, match="is dynamic"):
        tio.load(write_tflite(path, [CODES | {"signature": [1, -1]}], [0], [0]))


def test_unknown_type(path):
    with pytest.raises(tio.TensorIOError, match=r"tensor 'q': .*found string"):
        tio.load(write_tflite(path, [CODES | {"type": "STRING"}], [0], [0]))


def test_damage_gives_only_our_error(path):
    data = write_tflite(path, [CODES], [0], [0], [("RELU", 0, 0)]).read_bytes()
    refused = 0
    for at in range(len(data)):
        for variant in (data[:at], *(data[:at] + bytes([byte]) + data[at + 1 :] for byte in (0, 127, 255))):
            path.write_bytes(variant)
            try:
                tio.load(path)
            except tio.TensorIOError:
                refused += 1
    assert refused > len(data)

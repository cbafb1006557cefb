import json
from pathlib import Path

import numpy as np
import pytest

import tensorio as tio
from tests.model_files import write_convolution, write_onnx, write_quantised_convolution

onnx = pytest.importorskip("onnx")

X = np.random.default_rng(2).uniform(-2, 4, (1, 3, 8, 8)).astype("f")
PAIR = [("QuantizeLinear", "x s z", "q", {}), ("DequantizeLinear", "q s z", "y", {})]
CONSTANTS = {"s": np.float32(0.5), "z": np.int8(3)}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(path, x):
    ort = pytest.importorskip("onnxruntime")
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(str(path), options)
    return session.run(None, {session.get_inputs()[0].name: x})[0]


def small(nodes=PAIR, constants=CONSTANTS, shape=(1, 2), **saving):
    return write_onnx("m.onnx", nodes, {"x": ("f", shape)}, {"y": ("f", shape)}, constants, **saving)


@pytest.mark.parametrize(("dtype", "form"), [("QInt8", "QDQ"), ("QUInt16", "QDQ"), ("QUInt8", "QOperator")])
def test_packed_bytes_give_the_float_paths_result(dtype, form):
    path = write_quantised_convolution("q.onnx", dtype=dtype, form=form)
    source, result = tio.load(path).tensors
    assert source.dtype == result.dtype == dtype[1:].lower()
    onnx.utils.extract_model(path, "core.onnx", [source.vendor["codes"]], [result.vendor["codes"]])
    assert np.array_equal(result.unpack(run("core.onnx", source.view(source.pack(X)))), run(path, X))
    assert [spec.encoding for spec in tio.load("core.onnx").tensors] == [source.encoding, result.encoding]


@pytest.mark.parametrize("axis", [{}, {"axis": -3}])
def test_per_axis(axis):
    constants = {"s": np.float32([0.1, 0.02, 0.3]), "z": np.uint8([5, 100, 200])}
    path = small([(*node[:3], axis) for node in PAIR], constants, X.shape)
    model = tio.load(path)
    assert np.array_equal(model.outputs[0].unpack(model.inputs[0].pack(X)), run(path, X))


def test_constant_nodes_and_default_zero_point():
    nodes = [
        ("Constant", "", "s", {"value_float": 0.25}),
        ("QuantizeLinear", "x s", "q", {}),
        ("DequantizeLinear", "q s", "y", {}),
    ]
    for spec in tio.load(small(nodes, {})).tensors:
        assert (spec.dtype, spec.encoding) == ("uint8", tio.Encoding.affine(0.25))


def test_external_weights_are_not_needed():
    nodes = [*PAIR, ("Add", "y w", "unused", {})]
    external = {"save_as_external_data": True, "location": "weights.data"}
    path = small(nodes, CONSTANTS | {"w": np.zeros((999, 2), "f")}, **external)
    Path("weights.data").unlink()
    assert tio.load(path).inputs[0].encoding == tio.Encoding.affine(0.5, 3)
    path = small(size_threshold=0, **external)
    assert tio.load(path).inputs[0].encoding == tio.Encoding.affine(0.5, 3)
    Path("weights.data").unlink()
    assert "'s' cannot be read" in tio.load(path).inputs[0].encoding.unknown_reason


def test_an_input_that_is_also_read_as_floats_stays_float():
    spec = tio.load(small([*PAIR, ("Relu", "x", "other", {})])).inputs[0]
    assert (spec.dtype, spec.encoding) == ("float32", None)


def test_a_scale_from_run_time_is_unknown():
    model = tio.load(small([("ReduceMax", "x", "s", {"keepdims": 0}), *PAIR], {"z": np.int8(0)}))
    assert "run time" in model.outputs[0].encoding.unknown_reason


def test_dynamic_dimensions(cli):
    path = write_convolution("d.onnx", "batch")
    with pytest.raises(tio.TensorIOError, match=r"tensor 'x': the shape \(batch, 3, 8, 8\) is dynamic"):
        tio.load(path)
    for shapes in ({"batch": 2}, {"x": (2, 3, 8, 8)}):
        assert [spec.shape for spec in tio.load(path, shapes=shapes).tensors] == [(2, 3, 8, 8), (2, 4, 6, 6)]
    assert json.loads(cli("show d.onnx --shape batch=5 --json"))["outputs"][0]["shape"] == [5, 4, 6, 6]
    for shapes, message in (
        ({"x": (2, 4, 8, 8)}, "fixes the shape"),
        ({"n": 1}, "choose among"),
        ({"batch": 0}, "at least"),
    ):
        with pytest.raises(tio.TensorIOError, match=message):
            tio.load(path, shapes=shapes)


def test_an_outputs_shape_follows_the_graph_not_a_reused_symbol():
    path = small([("Concat", "x x", "y", {"axis": 1})], {}, (-1, "width"))
    assert tio.load(path, shapes={"x": (1, 3)}).outputs[0].shape == (1, 6)


def test_aimet_encodings_quantise_a_float_model():
    entries = {"x": [{"bitwidth": 16, "scale": 0.5, "offset": -1000}]}
    Path("m.encodings").write_text(json.dumps({"activation_encodings": entries}))
    model = tio.load(small([("Relu", "x", "y", {})], {}), encodings="m.encodings")
    assert model.inputs[0].pack([-1.0, 2.0]).tobytes() == np.uint16([998, 1004]).tobytes()
    assert model.outputs[0].dtype == "float32"


def test_blocks_and_unknown_types_are_refused():
    with pytest.raises(tio.TensorIOError, match=r"tensor 'x': .*block quantisation"):
        tio.load(small([(*node[:3], {"block_size": 2}) for node in PAIR]))
    with pytest.raises(tio.TensorIOError, match="found INT4"):
        tio.load(small([("QuantizeLinear", "x s", "y", {"output_dtype": onnx.TensorProto.INT4})]))


def test_the_content_decides_and_damage_gives_only_our_error():
    data = small(shape=("n", 2)).read_bytes()
    Path("no_suffix").write_bytes(data)
    assert tio.load("no_suffix", shapes={"n": 1}).inputs[0].dtype == "int8"
    refused = 0
    for at in range(len(data)):
        for variant in (data[:at], *(data[:at] + bytes([byte]) + data[at + 1 :] for byte in (0, 8, 255))):
            Path("m.onnx").write_bytes(variant)
            try:
                tio.load("m.onnx", shapes={"n": 1})
            except tio.TensorIOError:
                refused += 1
    assert refused > len(data)


def test_scalars():
    assert tio.load(small(shape=())).inputs[0].pack(np.float32(2)).tolist() == [7]

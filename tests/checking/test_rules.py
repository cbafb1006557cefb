import json
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import tensorio as tio
from tests.networks import model_of, needs_runtime, node, normal, save_network, saved


def checked(tmp_path, target, operator, shape, weights=None, **attributes):
    nodes = [node(operator, ["x", *(weights or {})], ["y"], "it", **attributes)]
    return tio.check(saved(tmp_path / "m.onnx", nodes, {"x": shape}, ["y"], weights), target)


PLANE = [1, 2, 16, 16]


@pytest.mark.parametrize(
    "operator, shape, attributes, rules",
    [
        ("GlobalAveragePool", [1, 2000, 32, 32], {}, []),
        ("GlobalAveragePool", ["n", 2, 25, 41], {}, ["large_average"]),
        ("AveragePool", [1, 2, 7, 7], {"kernel_shape": [7, 7]}, []),
        ("AveragePool", [1, 2, 40, 40], {"kernel_shape": [40, 40]}, ["large_average"]),
        ("AveragePool", PLANE, {"kernel_shape": [3, 3]}, []),
        ("AveragePool", PLANE, {"kernel_shape": [1, 2], "strides": [1, 2]}, ["pool_kernel"]),
        ("MaxPool", PLANE, {"kernel_shape": [1, 2], "strides": [1, 2]}, []),
        ("MaxPool", PLANE, {"kernel_shape": [1, 1], "strides": [3, 1]}, []),
        ("MaxPool", PLANE, {"kernel_shape": [2, 2]}, ["pool_kernel"]),
        ("MaxPool", PLANE, {"kernel_shape": [5, 5]}, ["pool_kernel"]),
        ("MaxPool", PLANE, {"kernel_shape": [3, 3], "dilations": [2, 2]}, ["pool_dilation"]),
        ("MaxPool", PLANE, {"kernel_shape": [3, 3], "storage_order": 1}, ["pool_storage_order"]),
        ("GlobalAveragePool", [2, 2, 4, 4, 4], {}, ["pool_rank"]),
        ("GlobalAveragePool", [1, 2, 4, 4, 4], {}, []),
    ],
)
def test_pooling_limits(tmp_path, operator, shape, attributes, rules):
    assert [finding.rule for finding in checked(tmp_path, "tidl", operator, shape, **attributes).findings] == rules
    assert checked(tmp_path, "snpe", operator, shape, **attributes).ok


def test_an_open_shape_is_said_to_be_unchecked(tmp_path):
    assert checked(tmp_path, "tidl", "GlobalAveragePool", [1, 2, "h", "w"]).unchecked == ("it",)


def test_both_shapes_are_given(tmp_path):
    (finding,) = checked(tmp_path, "snpe", "Expand", [3, 1], {"s": np.int64([2, 1, 6])}).findings
    assert "right shape is (2, 3, 6), and the converter computes (2, 1, 6)" in finding.message
    assert checked(tmp_path, "snpe", "Expand", [3, 1], {"s": np.int64([2, 3, 6])}).ok
    arguments = tmp_path, "snpe", "ConvTranspose", [1, 1, 8], {"w": normal(1, 1, 3)}
    (finding,) = checked(*arguments, strides=[2], pads=[1, 1], output_padding=[1]).findings
    assert "right shape is (1, 1, 16), and the converter computes (1, 1, 15)" in finding.message
    assert checked(*arguments, strides=[2], output_padding=[0]).ok


@needs_runtime
def test_constants_and_bodies_are_looked_into(tmp_path):
    scatter = node("ScatterND", ["x", "i", "x"], ["z"])
    body = helper.make_graph([scatter], "body", [], [helper.make_tensor_value_info("z", 1, None)])
    nodes = [
        node("Constant", [], ["c"], value=numpy_helper.from_array(normal(1, 1, 2, 2))),
        node("GlobalAveragePool", ["c"], ["mean"]),
        node("Constant", [], ["i"], value_ints=[-1, -6]),
        node("Abs", ["i"], ["s"]),
        node("Expand", ["x", "s"], ["wide"]),
        node("If", ["x"], ["y"], then_branch=body, else_branch=body),
    ]
    model = saved(tmp_path / "m.onnx", nodes, {"x": [3, 1]}, ["y"])
    assert [finding.node for finding in tio.check(model, "snpe").findings] == ["wide", "z", "z"]
    assert [finding.rule for finding in tio.check(model, "tidl").findings] == ["pool_of_constant"]


@needs_runtime
def test_command(cli, tmp_path):
    save_network("net.onnx")
    (finding,) = json.loads(cli("check net.onnx --target tidl --json", status=1))["findings"]
    assert finding["node"] == "average" and "1440" in finding["message"] and "11.0" in finding["sdk_versions"]
    assert "no known trap" in cli("check net.onnx --target snpe")
    facts = json.loads(cli("check net.onnx --target tidl --fix out.onnx --json"))
    assert (facts["findings"], facts["fixed"]) == ([], [finding])
    cli("check out.onnx --target tidl")


def test_damaged_models_are_refused(tmp_path):
    whole = save_network(tmp_path / "net.onnx").read_bytes()
    for data in (b"", b"some text", whole[:-40]):
        (tmp_path / "bad.onnx").write_bytes(data)
        with pytest.raises(tio.TensorIOError, match=r"bad\.onnx: expected"):
            tio.check(tmp_path / "bad.onnx", "tidl")
    with pytest.raises(tio.TensorIOError, match="no valid MaxPool"):
        checked(tmp_path, "tidl", "MaxPool", PLANE)
    with pytest.raises(tio.TensorIOError, match="tidl, snpe"):
        tio.check(tmp_path / "net.onnx", "qnn")


def test_stale_stored_shapes_are_not_believed(tmp_path):
    nodes = [node("Relu", ["x"], ["z"]), node("GlobalAveragePool", ["z"], ["y"])]
    model = onnx.shape_inference.infer_shapes(model_of(nodes, {"x": [1, 2, 20, 20]}, ["y"]))
    for dim in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dim.dim_value = 64
    onnx.save(model, tmp_path / "m.onnx")
    assert "64x64" in tio.check(tmp_path / "m.onnx", "tidl").findings[0].message


def with_computed_shapes(path, batch=1, opset=17):
    nodes = [
        node("Shape", ["x"], ["s"]),
        node("Gather", ["s", "i"], ["b"]),
        node("Concat", ["b", "c"], ["t"], axis=0),
        node("Reshape", ["x", "t"], ["z"]),
        node("GlobalAveragePool", ["z"], ["y"]),
        node("Shape", ["y"], ["u"]),
        node("Expand", ["z", "u"], ["e"]),
    ]
    weights = {"i": np.int64([0]), "c": np.int64([2, 40, 40])}
    return saved(path, nodes, {"x": [batch, 3200]}, ["e"], weights, opset)


@needs_runtime
@pytest.mark.parametrize("opset", [11, 13, 17])
def test_computed_shapes_are_followed(tmp_path, opset):
    model = with_computed_shapes(tmp_path / "m.onnx", opset=opset)
    assert "1600" in tio.check(model, "tidl").findings[0].message
    assert "computes (1, 2, 1, 1)" in tio.fix(model, "snpe", tmp_path / "out.onnx").fixed[0].message
    assert tio.check(with_computed_shapes(model, "n", opset), "snpe").unchecked == ("e",)


def test_a_missing_runtime_is_an_error_and_hides_no_finding(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(tio.TensorIOError, match="pip install onnxruntime"):
        tio.check(with_computed_shapes(tmp_path / "m.onnx", opset=11), "tidl")


@needs_runtime
def test_local_functions_are_looked_into(tmp_path):
    model = model_of([node("Pool", ["x"], ["y"], domain="local")], {"x": [1, 2, 40, 40]}, ["y"])
    body = [node("GlobalAveragePool", ["a"], ["b"])]
    model.functions.append(helper.make_function("local", "Pool", ["a"], ["b"], body, model.opset_import))
    model.opset_import.append(helper.make_opsetid("local", 1))
    onnx.save(model, tmp_path / "m.onnx")
    assert [finding.rule for finding in tio.check(tmp_path / "m.onnx", "tidl").findings] == ["large_average"]
    assert tio.fix(tmp_path / "m.onnx", "tidl", tmp_path / "out.onnx").ok

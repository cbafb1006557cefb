import os
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import tensorio as tio
from tensorio.checking import fixing
from tests.networks import model_of, needs_runtime, node, normal, run, save_network, saved

pytestmark = needs_runtime


def fixed(target, operator, shape, weights, opset=19, open_batch=False, **attributes):
    """The rewritten graph and the result, once the graph has been shown to compute the same on other input."""
    with tempfile.TemporaryDirectory() as folder:
        nodes = [node(operator, ["x", *weights], ["y"], **attributes)]
        declared = ["n", *shape[1:]] if open_batch else shape
        source = saved(Path(folder, "a.onnx"), nodes, {"x": declared}, ["y"], weights, opset)
        x = normal(*shape, seed=5)
        try:
            expected = run(source, x=x)
        except Exception:
            assume(False)  # no valid node
        result = tio.fix(source, target, Path(folder, "b.onnx"))
        found = run(result.output, x=x)
        assert found.shape == expected.shape
        np.testing.assert_allclose(found, expected, atol=1e-4)
        return onnx.load(result.output).graph, result


@given(st.data(), st.integers(1, 3), st.integers(1, 2), st.sampled_from([10, 11, 19]), st.booleans())
def test_conv_transpose_keeps_its_result(data, rank, group, opset, bias):
    def draw(low, high, count=rank):
        return data.draw(st.lists(st.integers(low, high), min_size=count, max_size=count))

    lengths, kernel, strides, dilations = draw(2, 5), draw(1, 4), draw(1, 4), draw(1, 3)
    padding = [data.draw(st.integers(0, stride - 1)) for stride in strides]
    assume(any(padding))
    attributes = {"strides": strides, "dilations": dilations, "group": group, "output_padding": padding}
    mode = data.draw(st.sampled_from(["pads", "pads", "VALID", "SAME_UPPER", "SAME_LOWER", "output_shape"]))
    if mode == "pads":
        attributes["pads"] = draw(0, 2, 2 * rank)
    elif mode == "output_shape":
        attributes[mode] = (np.multiply(lengths, strides) - draw(0, 1)).tolist()
    else:
        attributes["auto_pad"] = mode
    weights = {"w": normal(2, 3, *kernel)} | ({"b": normal(3 * group)} if bias else {})
    graph, result = fixed("snpe", "ConvTranspose", [2, 2, *lengths], weights, opset, bias, **attributes)
    assert result.ok or mode not in ("pads", "VALID")
    assert result.ok == all(attribute.name != "output_padding" for attribute in graph.node[-1].attribute)


@given(*[st.lists(st.sampled_from([1, 3]), min_size=1, max_size=4)] * 2)
def test_expand_keeps_its_result(shape, stated):
    graph, result = fixed("snpe", "Expand", shape, {"s": np.int64(stated)})
    (constant,) = graph.initializer
    assert result.ok and tuple(onnx.numpy_helper.to_array(constant)) == np.broadcast_shapes(shape, stated)


@given(
    st.integers(1, 3), st.sampled_from([[1025], [33, 40], [1, 2000], [200, 301], [8, 9, 30]]), st.booleans(), st.data()
)
def test_a_large_average_keeps_its_result(channels, plane, open_batch, data):
    window = {"kernel_shape": plane, "strides": [data.draw(st.integers(1, 3))] * len(plane)}
    window |= {"ceil_mode": data.draw(st.integers(0, 1)), "count_include_pad": data.draw(st.integers(0, 1))}
    operator, attributes = data.draw(st.sampled_from([("GlobalAveragePool", {}), ("AveragePool", window)]))
    graph, result = fixed("tidl", operator, [2, channels, *plane], {}, 19, open_batch, **attributes)
    assert result.ok and [item.op_type for item in graph.node] == ["Reshape", "MatMul", "Reshape"]


def test_a_shared_constant_stays_and_the_rest_is_reported(tmp_path, cli):
    nodes = [
        node("Expand", ["x", "s"], ["a"]),
        node("Reshape", ["flat", "s"], ["b"]),
        node("ScatterND", ["x", "i", "u"], ["c"]),
    ]
    weights = {"s": np.int64([2, 1, 6]), "flat": normal(12), "i": np.int64([[0]]), "u": normal(1, 1)}
    saved("m.onnx", nodes, {"x": [3, 1]}, ["b", "a", "c"], weights)
    text = cli("check m.onnx --target snpe --fix out.onnx", status=1)
    assert "fixed a:" in text and "Concat" in text
    assert run("out.onnx", x=normal(3, 1)).shape == (2, 1, 6)


def test_the_source_is_never_overwritten(tmp_path, cli):
    onnx.save(onnx.load(save_network("m.onnx")), "m.onnx", save_as_external_data=True, location="w.bin")
    before = [Path(name).read_bytes() for name in ("m.onnx", "w.bin")]
    Path("soft.onnx").symlink_to("m.onnx")
    os.link("m.onnx", "hard.onnx")
    Path("sub").mkdir()
    for spelling in (
        "m.onnx",
        "sub/../m.onnx",
        "gone/../m.onnx",
        tmp_path / "m.onnx",
        "soft.onnx",
        "hard.onnx",
        "w.bin",
    ):
        assert "overwrite" in cli("check m.onnx --target tidl --fix", spelling, status=2)
    assert before == [Path(name).read_bytes() for name in ("m.onnx", "w.bin")]
    cli("check m.onnx --target tidl --fix sub/out.onnx")
    assert run("sub/out.onnx", input=normal(1, 3, 36, 40)).shape == (1, 10)


def test_nothing_is_written_if_the_models_differ(tmp_path, monkeypatch):
    class Faulty(fixing.Editor):
        def constant(self, node, role, value):
            return super().constant(node, role, value * 1.01 if role == "weights" else value)

    monkeypatch.setattr(fixing, "Editor", Faulty)
    with pytest.raises(tio.TensorIOError, match=r"not written.*differs at 'pool'"):
        tio.fix(save_network(tmp_path / "m.onnx"), "tidl", tmp_path / "out.onnx")
    assert not (tmp_path / "out.onnx").exists()


def test_same_padding_has_the_runtimes_shape(tmp_path):
    up = node("ConvTranspose", ["x", "w"], ["y"], strides=[2], output_padding=[1], auto_pad="SAME_UPPER")
    model = onnx.shape_inference.infer_shapes(model_of([up], {"x": [1, 2, 8]}, ["y"], {"w": normal(2, 2, 3)}))
    onnx.save(model, tmp_path / "m.onnx")
    result = tio.fix(tmp_path / "m.onnx", "snpe", tmp_path / "out.onnx")
    assert str(run(model, x=normal(1, 2, 8)).shape) in result.fixed[0].message
    onnx.checker.check_model(result.output, full_check=True)


@pytest.mark.parametrize("last", ["ReduceMean", "GlobalAveragePool"])
def test_a_result_near_zero_is_no_difference(tmp_path, last):
    nodes = [node("GlobalAveragePool", ["x"], ["p"]), node("Sub", ["x", "p"], ["d"]), node(last, ["d"], ["y"])]
    assert tio.fix(saved(tmp_path / "m.onnx", nodes, {"x": [1, 2, 40, 40]}, ["y"]), "tidl", tmp_path / "out.onnx").ok


def test_open_channels_are_taken_from_the_weights(tmp_path):
    nodes = [node("Relu", ["x"], ["z"]), node("ConvTranspose", ["z", "w"], ["y"], strides=[2], output_padding=[1])]
    model = saved(tmp_path / "m.onnx", nodes, {"x": ["n", "c", "l"]}, ["y"], {"w": normal(2, 3, 3)})
    assert tio.fix(model, "snpe", tmp_path / "out.onnx").ok


def test_a_fixed_node_is_not_also_unchecked():
    _, result = fixed("snpe", "Expand", [2, 3, 1], {"s": np.int64([1, 1, 6])}, open_batch=True)
    assert result.fixed and not result.unchecked

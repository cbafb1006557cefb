import json
import subprocess
import sys
import tracemalloc

import numpy as np
import onnx
import pytest

import tensorio as tio
from tests.networks import (
    LAYERS,
    WEIGHTS,
    X,
    needs_runtime,
    node,
    normal,
    quantised,
    save_network,
    saved,
    simulate,
    write_traces,
)

pytestmark = needs_runtime


@pytest.fixture
def model(tmp_path):
    return save_network(tmp_path / "net.onnx")


def causes(result):
    return {layer.name: layer.cause for layer in result.faults}


@pytest.mark.parametrize("sdk", [6, 8.6, 9.1])
@pytest.mark.parametrize("bits, floats", [(8, False), (16, False), (8, True)])
def test_clean_traces_raise_no_alarm(model, tmp_path, sdk, bits, floats):
    folder = write_traces(tmp_path / "t", simulate(bits), floats=floats, sdk=sdk)
    result = tio.compare_layers(model, folder, X)
    assert result.ok and not result.unpaired
    assert [layer.name for layer in result.layers] == ["input", *LAYERS]
    assert min(layer.sqnr_db for layer in result.layers) > 3.5 * bits


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(
    "cause, fault",
    [
        ("gain", lambda y: 2 * y),
        ("offset", lambda y: y + 1),
        ("gain_and_offset", lambda y: 3 * y + 1),
        ("all_zero", np.zeros_like),
        ("saturation", lambda y: y.clip(-0.5, 0.5)),
        ("signedness", lambda y: quantised(y, 8)[0].view("uint8") / np.float32(quantised(y, 8)[1])),
        ("axis_order", lambda y: y.transpose(0, 2, 3, 1).reshape(y.shape)),
        ("pitch", lambda y: np.pad(y, [(0, 0)] * 3 + [(0, 2)]).ravel()[: y.size].reshape(y.shape)),
        ("unknown", lambda y: y + 0.2 * y.std() * normal(*y.shape, seed=9)),
    ],
)
def test_a_planted_fault_is_named_and_later_layers_only_inherit(model, tmp_path, bits, cause, fault):
    result = tio.compare_layers(model, write_traces(tmp_path / "t", simulate(bits, {"conv2": fault})))
    assert causes(result) == {"conv2": cause}
    assert result.layers[2].status == "inherited" and result.layers[2].own_sqnr_db > 30


def test_int16_diverges_at_a_large_average(model, tmp_path, cli):
    def first_1024_only(y):
        return np.divide(*simulate(16)["relu2"]).reshape(1, 8, -1)[..., :1024].sum(-1).reshape(y.shape) / 1440

    write_traces(tmp_path / "t", simulate(16, {"pool": first_1024_only}))
    facts = json.loads(cli("compare net.onnx t --json --report r.html", status=1))
    assert facts["first_bad"] == "pool" and facts["traced_inputs"] == ["input"]
    assert [layer["cause"] for layer in facts["layers"]] == [None, None, None, "gain", None]
    assert facts["layers"][3]["findings"][0]["node"] == "average"
    page = (tmp_path / "r.html").read_text()
    assert page.count("<svg") == 2 and "1024" in page and "src=" not in page and "<script" not in page
    for source in ("t/net.bin.svg", "gone/../net.onnx"):
        assert "overwrite" in cli("compare net.onnx t --report", source, status=2)


def test_two_faults_are_both_found(model, tmp_path):
    traces = simulate(8, {"relu1": lambda y: y + 1, "scores": lambda y: y / 2})
    assert causes(tio.compare_layers(model, write_traces(tmp_path / "t", traces))) == {
        "relu1": "offset",
        "scores": "gain",
    }


@pytest.mark.parametrize("cause, damage", [("shape", lambda y: y[..., 1:]), ("nan", lambda y: y * np.nan)])
def test_an_unusable_trace_is_not_held_against_the_next_layer(model, tmp_path, cause, damage):
    traces = simulate(16)
    traces["conv2"] = damage(traces["conv2"][0].astype("f")), traces["conv2"][1]
    result = tio.compare_layers(model, write_traces(tmp_path / "t", traces, floats=True))
    assert causes(result) == {"conv2": cause} and result.layers[2].own is None
    assert "</html>" not in result._repr_html_() and "conv2" in str(result)


def test_a_misread_trace_is_not_held_against_the_next_layer(model, tmp_path):
    traces = simulate(8)
    traces["conv2"] = traces["conv2"][0].view("uint8"), traces["conv2"][1]
    assert causes(tio.compare_layers(model, write_traces(tmp_path / "t", traces))) == {"conv2": "signedness"}


def test_weights_that_8_bits_serve_badly_are_noise_and_no_fault(tmp_path):
    weights = {"w1": WEIGHTS["w1"].copy()}
    weights["w1"][0] = 0
    weights["w1"][0, 0, 1, 1] = -7.9  # sets the scale for all, and the ReLU hides its channel
    layers = {"relu1": LAYERS["relu1"]}
    model = saved(tmp_path / "m.onnx", layers["relu1"], {"input": X.shape}, ["relu1"], weights)
    traces = simulate(8, None, layers, weights, np.abs(X))
    (layer,) = tio.compare_layers(model, write_traces(tmp_path / "t", traces)).layers
    assert layer.own_sqnr_db < 20 and layer.status == "noise"
    traces["relu1"] = quantised(np.divide(*traces["relu1"]) + 0.002 * normal(1, 8, 36, 40), 16)
    assert tio.compare_layers(model, write_traces(tmp_path / "u", traces)).first_bad == "relu1"


def test_noise_that_drowns_the_signal_is_a_fault(tmp_path):
    layers = {"high": [node("Add", ["input", "up"], ["high"])], "y": [node("Sub", ["high", "up"], ["y"])]}
    weights = {"up": np.float32([2000])}
    model = saved(tmp_path / "m.onnx", layers["high"] + layers["y"], {"input": X.shape}, ["y"], weights)
    result = tio.compare_layers(model, write_traces(tmp_path / "t", simulate(8, None, layers, weights)))
    assert result.first_bad == "y" and "added up" in result.faults[0].detail


def test_a_piece_from_the_middle(model, tmp_path):
    traces = simulate(8, {"relu2": lambda y: 2 * y})
    piece = saved(
        tmp_path / "p.onnx", LAYERS["conv2"] + LAYERS["relu2"], {"relu1": ["n", 8, "h", "w"]}, ["relu2"], WEIGHTS
    )
    result = tio.compare_layers(piece, write_traces(tmp_path / "whole", traces))
    assert causes(result) == {"relu2": "gain"}
    assert [item.name for item in result.unpaired] == ["input", "pool", "scores"]
    del traces["input"]
    assert causes(tio.compare_layers(model, write_traces(tmp_path / "piece", traces))) == {"relu2": "gain"}


def test_renamings_and_a_converted_output(model, tmp_path):
    traces = simulate(8)
    codes, scale = traces["relu2"]
    renamed = {
        "input_original": traces["input"],
        "relu1_netFormat": traces["relu1"],
        "conv": traces["conv2"],  # a part of a name is no name
        "relu2_netFormat": traces["relu2"],
        "relu2": (codes.transpose(0, 2, 3, 1), scale),
    }
    result = tio.compare_layers(model, write_traces(tmp_path / "t", renamed))
    assert result.ok
    assert [(layer.name, layer.channels_last) for layer in result.layers] == [("relu1", False), ("relu2", True)]
    assert [item.name for item in result.unpaired] == ["conv", "relu2_netFormat"]
    assert result.untraced_outputs == ("scores",)


def test_nothing_compared_is_an_error(model, tmp_path, cli):
    traces = simulate(8)
    (tmp_path / "empty").mkdir()
    assert "found none" in cli("compare net.onnx empty", status=2)
    assert "cannot be read" in cli("compare net.onnx missing", status=2)
    write_traces(tmp_path / "other", {f"{name}2x": trace for name, trace in traces.items()})
    assert "no dump could be paired" in cli("compare net.onnx other", status=2)
    write_traces(tmp_path / "one", {"input": traces["input"]})
    assert "no layer was compared" in cli("compare net.onnx one", status=2)
    (write_traces(tmp_path / "codes", traces) / "net.bin.svg").unlink()
    assert "--svg" in cli("compare net.onnx codes", status=2)
    next(write_traces(tmp_path / "t", traces).glob("*_0000_*")).unlink()
    assert "--input" in cli("compare net.onnx t", status=2)
    np.save("x.npy", X.transpose(0, 2, 3, 1))
    assert "expected shape (1, 3, 36, 40)" in cli("compare net.onnx t --input x.npy", status=2)
    assert "no input 'z'" in cli("compare net.onnx t --input z=x.npy", status=2)
    np.save("x.npy", X[0].astype("float64"))
    assert "no layer is at fault" in cli("compare net.onnx t --input input=x.npy")
    np.savez("x.npz", input=X)
    assert "no layer is at fault" in cli("compare net.onnx t --input x.npz")


def write_results(folder, tensors):
    for name, values in tensors.items():
        (folder / f"{name}.raw").parent.mkdir(parents=True, exist_ok=True)
        (values.transpose(0, 2, 3, 1) if values.ndim == 4 else values).tofile(folder / f"{name}.raw")


def test_qualcomm_results_have_their_channels_last(model, tmp_path, cli):
    tensors = {name: np.divide(*trace, dtype="f") for name, trace in simulate(8, {"relu2": lambda y: y / 4}).items()}
    write_results(tmp_path / "out/Result_0", tensors)
    assert causes(tio.compare_layers(model, tmp_path / "out")) == {"relu2": "gain"}
    (tmp_path / "out/Result_0/input.raw").rename("x.raw")
    assert "--input" in cli("compare net.onnx out", status=2)
    assert "first bad layer: relu2" in cli("compare net.onnx out/Result_0 --input x.raw", status=1)


def test_qualcomm_names_and_native_codes(tmp_path):
    names = ["/a/Relu:0", "73", "/b/c", "d.e", "d-e"]
    model = saved(tmp_path / "m.onnx", [node("Relu", ["x"], [name]) for name in names], {"x": X.shape}, names)
    y = X.clip(0, None)
    write_results(tmp_path / "Result_0", {"_a_Relu_0": y, "b/c": y, "d_e": y, "_73_native": (y * 50).astype("uint8")})
    result = tio.compare_layers(model, tmp_path, X)
    assert result.ok and [layer.name for layer in result.layers] == ["/a/Relu:0", "/b/c"]
    assert {item.name for item in result.unpaired} == {"d_e", "_73_native"}
    spec = tio.TensorSpec(tio.Layout((1, 36, 40, 3), "uint8"), tio.Encoding.qnn(0.04, 0), "_73")
    tio.Model([], [spec]).save(tmp_path / "m.json")
    assert causes(tio.compare_layers(model, tmp_path, X, spec=tmp_path / "m.json")) == {"73": "gain"}


def test_a_converters_wrong_shape_comes_with_the_finding(tmp_path):
    up = node("ConvTranspose", ["x", "w"], ["<y>"], strides=[2], pads=[1, 1], output_padding=[1])
    model = saved(tmp_path / "m.onnx", [up], {"x": [1, 1, 8]}, ["<y>"], {"w": normal(1, 1, 3)})
    write_results(tmp_path / "Result_0", {"_y_": normal(15)})
    result = tio.compare_layers(model, tmp_path, normal(8))
    assert causes(result) == {"<y>": "shape"} and "(1, 1, 15)" in result.layers[0].findings[0].message
    assert "<y>" not in result._repr_html_()


def test_memory_does_not_grow_with_the_layers(tmp_path):
    x = normal(1, 4, 128, 128)
    nodes = [node("Neg", [f"t{n}"], [f"t{n + 1}"]) for n in range(100)]
    model = saved(tmp_path / "m.onnx", nodes, {"t0": x.shape}, ["t100"])
    folder = write_traces(tmp_path / "t", {f"t{n}": quantised(x * (-1) ** n, 8) for n in range(101)})
    calls = []
    tracemalloc.start()
    result = tio.compare_layers(model, folder, progress=lambda *counts: calls.append(counts))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.ok and peak < 40 * x.nbytes
    assert calls == [(done, 100) for done in range(1, 101)]


def test_comparing_arrays_needs_no_onnx():
    code = "import sys, tensorio; assert tensorio.compare([1], [1]).ok and 'onnx' not in sys.modules"
    assert subprocess.run([sys.executable, "-I", "-c", code]).returncode == 0


def test_a_trace_from_before_the_normalisation(model, tmp_path):
    traces = simulate(16)
    pixels = np.round(X * np.reshape([30, 50, 70], (3, 1, 1)) + np.reshape([10, 120, -40], (3, 1, 1))).astype("int16")
    del traces["input"]
    folder = write_traces(tmp_path / "t", {"input_original": (pixels, 1.0), **traces})
    assert tio.compare_layers(model, folder, X).ok
    assert tio.compare_layers(model, folder, normal(*X.shape, seed=4)).first_bad == "input"
    with pytest.raises(tio.TensorIOError, match=r"before inMean.*--input"):
        tio.compare_layers(model, folder)


def test_an_input_read_with_its_channels_last_is_said_to_be(model, tmp_path, cli):
    write_results(tmp_path / "out", {name: np.divide(*trace, dtype="f") for name, trace in simulate(16).items()})
    assert "wrong order" not in cli("compare net.onnx out")
    (tmp_path / "out/input.raw").rename("last.raw")
    X.tofile("first.raw")
    assert "input input was read with its channels last" in cli("compare net.onnx out --input last.raw")
    for name, expected in (("last.raw", ["input"]), ("first.raw", [])):
        assert json.loads(cli("compare net.onnx out --json --input", name))["channels_last_inputs"] == expected


@pytest.mark.parametrize("seed", range(10, 14))
def test_a_scrambled_result_keeps_the_order_of_the_others(model, tmp_path, seed):
    traces = simulate(16, {"conv2": lambda y: normal(*y.shape, seed=seed)})
    write_results(tmp_path / "out", {name: np.divide(*trace, dtype="f") for name, trace in traces.items()})
    assert causes(tio.compare_layers(model, tmp_path / "out", X)) == {"conv2": "unknown"}


def test_an_integer_input_takes_only_what_it_can_hold(tmp_path):
    path = saved(tmp_path / "m.onnx", [node("Cast", ["x"], ["y"], to=1)], {"x": [1, 2]}, ["y"])
    proto = onnx.load(path)
    proto.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    onnx.save(proto, path)
    write_results(tmp_path / "out", {"y": np.float32([1, 255])})
    assert tio.compare_layers(path, tmp_path / "out", [1.0, 255.0]).ok
    for value in (0.5, 256, -1, np.nan):
        with pytest.raises(tio.TensorIOError, match="uint8, which cannot hold"):
            tio.compare_layers(path, tmp_path / "out", [1, value])


def test_close_calls_of_an_argmax_are_no_fault(tmp_path):
    x = normal(1, 21, 30, 30)
    nodes = [node("ArgMax", ["x"], ["i"], axis=1), node("Cast", ["i"], ["y"], to=1)]
    model = saved(tmp_path / "m.onnx", nodes, {"x": x.shape}, ["y"])
    picks = quantised(x, 8)[0].argmax(1)[:, None].astype("int8")
    for name, indices in (("honest", picks), ("wrong", picks[..., ::-1])):
        folder = write_traces(tmp_path / name, {"x": (x, 1.0), "y": (indices, 1.0)}, floats=True)
        assert tio.compare_layers(model, folder, min_sqnr_db=30).ok == (name == "honest")


@pytest.mark.parametrize("shift, cause", [(12, None), (4, "all_zero")])
def test_a_sigmoid_below_half_a_step_may_be_zero(tmp_path, shift, cause):
    model = saved(tmp_path / "m.onnx", [node("Sigmoid", ["x"], ["y"])], {"x": X.shape}, ["y"])
    folder = write_traces(tmp_path / "t", {"x": quantised(X - shift, 8), "y": (np.zeros(X.shape, "uint8"), 256.0)})
    assert tio.compare_layers(model, folder).layers[0].cause == cause


def test_a_missing_picture_is_said_once(model, tmp_path, cli):
    (write_traces(tmp_path / "t", simulate(8)) / "net.bin.svg").unlink()
    text = cli("compare net.onnx t", status=2)
    assert text.count("--svg") == 1 and "was converted" not in text

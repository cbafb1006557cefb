"""Small ONNX models, and the traces that a quantised device would write for them."""

import importlib.util

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

node = helper.make_node
needs_runtime = pytest.mark.skipif(not importlib.util.find_spec("onnxruntime"), reason="needs ONNX Runtime")


def model_of(nodes, inputs, outputs, weights=None, opset=19):
    """`inputs` maps names to shapes; everything is float32."""
    used = {name for item in nodes for name in item.input}
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info(name, 1, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(name, 1, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in (weights or {}).items() if name in used],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)


def saved(path, *arguments, **keywords):
    onnx.save(model_of(*arguments, **keywords), path)
    return path


def run(model, **inputs):
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options).run(None, inputs)[0]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


X = normal(1, 3, 36, 40)
WEIGHTS = {"w1": normal(8, 3, 3, 3, seed=1) / 5, "w2": normal(8, 8, 3, 3, seed=2) / 8, "w3": normal(10, 8, seed=3)}
# Each list is one of the device's layers.
LAYERS = {
    "relu1": [node("Conv", ["input", "w1"], ["conv1"], pads=[1] * 4), node("Relu", ["conv1"], ["relu1"])],
    "conv2": [node("Conv", ["relu1", "w2"], ["conv2"], pads=[1] * 4)],
    "relu2": [node("Add", ["conv2", "relu1"], ["sum"]), node("Relu", ["sum"], ["relu2"])],
    "pool": [node("GlobalAveragePool", ["relu2"], ["pool"], "average")],
    "scores": [node("Flatten", ["pool"], ["flat"]), node("Gemm", ["flat", "w3"], ["scores"], transB=1)],
}


def save_network(path, shape=X.shape):
    return saved(path, [item for nodes in LAYERS.values() for item in nodes], {"input": shape}, ["scores"], WEIGHTS)


def quantised(values, bits):
    """(codes, TIDL's scale)"""
    dtype = np.dtype(f"{'u' * bool(values.min() >= 0)}int{bits}")
    scale = float(np.float32(np.iinfo(dtype).max / (np.abs(values).max() or 1)))
    return np.round(values * scale).astype(dtype), scale


def simulate(bits, faults=None, layers=LAYERS, weights=WEIGHTS, x=X):
    """Each layer's (codes, scale), with rounded weights. `faults` maps layers to what happens to their values."""
    weights = {name: np.divide(*quantised(value, bits), dtype="f") for name, value in weights.items()}
    traces = {"input": quantised(x, bits)}
    for name, nodes in layers.items():
        inputs = {key: np.divide(*traces[key], dtype="f") for item in nodes for key in item.input if key in traces}
        values = run(model_of(nodes, dict.fromkeys(inputs), [name], weights), **inputs)
        traces[name] = quantised((faults or {}).get(name, np.asarray)(values), bits)
    return traces


def trace_stem(data_id, shape, sdk=9.1, prefix="tidl_trace_subgraph_0_"):
    channels, height, width = (1, 1, *shape)[-3:]
    if height == width == 1:  # as after a global pool
        channels, width = 1, channels
    middle = {6: "", 8.6: "00001_", 9.1: "0001_0001_00001_"}[sdk]
    return f"{prefix}{data_id:04}_{middle}{channels:05}_{width:05}x{height:05}"


def write_traces(folder, traces, *, floats=False, zero_point=0, **naming):
    """Data ids differ from the layers' numbers, as they may in a real import."""
    folder.mkdir(exist_ok=True)
    lines, titles = [], []
    for index, (name, (codes, scale)) in enumerate(traces.items()):
        stem = trace_stem(2 * index, codes.shape, **naming)
        if floats:
            np.divide(codes, scale, dtype="f").tofile(folder / f"{stem}_float.bin")
        else:
            (codes + zero_point).tofile(folder / f"{stem}.y")
        kind = ("Unsigned" if codes.dtype.kind == "u" else "Signed") + {1: "Char", 2: "Short", 4: "Word"}[
            codes.itemsize
        ]
        lines.append(f"{index} {2 * index} {name} \n")
        titles.append(
            f'<g class="node"><title>Layer {index}: TIDL_{"Other" if index else "Data"}Layer "{name}"\n Outputs:\n'
            f" [{2 * index}] numDim=4 dims={list((1, 1, *codes.shape)[-4:])} elementType=TIDL_{kind}\n"
            f" padH/W=[0,0] pitch=[1,1,1] tensorScale={scale:f} tensorZeroPoint={zero_point}\n</title></g>"
        )
    (folder / "net.bin.layer_info.txt").write_text("".join(lines) + f"{len(lines)} 0 {next(iter(traces))} \n")
    if not floats:
        (folder / "net.bin.svg").write_text(f"<svg>{''.join(titles)}</svg>")
    return folder

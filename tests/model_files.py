"""Small ONNX and TFLite models for the readers' tests and docs."""

from pathlib import Path

import numpy as np
import pytest


def write_onnx(path, nodes, inputs, outputs, constants=(), **saving):
    """Inputs and outputs map names to (dtype, shape). A node is (operator, inputs, outputs, attributes)."""
    onnx = pytest.importorskip("onnx")
    helper = onnx.helper

    def values(side):
        return [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
            for name, (dtype, shape) in side.items()
        ]

    made = [helper.make_node(kind, ins.split(), outs.split(), **options) for kind, ins, outs, options in nodes]
    tensors = [onnx.numpy_helper.from_array(np.asarray(array), name) for name, array in dict(constants).items()]
    graph = helper.make_graph(made, "g", values(inputs), values(outputs), tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10), str(path), **saving)
    return Path(path)


def write_convolution(path, batch=1):
    weights = np.random.default_rng(0).normal(size=(4, 3, 3, 3)).astype("f")
    inputs, outputs = {"x": ("f", [batch, 3, 8, 8])}, {"y": ("f", [batch, 4, 6, 6])}
    return write_onnx(path, [("Conv", "x w", "y", {})], inputs, outputs, {"w": weights})


def write_quantised_convolution(path, batch=1, dtype="QInt8", form="QDQ"):
    """Made by ONNX Runtime's quantiser, for inputs from -1 to 3."""
    quantization = pytest.importorskip("onnxruntime.quantization")

    class Samples(quantization.CalibrationDataReader):
        feeds = iter({"x": x} for x in np.random.default_rng(1).uniform(-1, 3, (4, 1, 3, 8, 8)).astype("f"))

        def get_next(self):
            return next(self.feeds, None)

    source = write_convolution(Path(path).with_name("float.onnx"), batch)
    kind = quantization.QuantType[dtype]
    quantization.quantize_static(
        source, path, Samples(), quantization.QuantFormat[form], activation_type=kind, weight_type=kind
    )
    return Path(path)


def write_tflite(path, tensors, inputs, outputs, operators=()):
    """A tensor is a dict of name, type and shape, and perhaps signature, scale, zero_point and axis.

    An operator is (name, input, output).
    """
    tflite = pytest.importorskip("tflite")
    builder = pytest.importorskip("flatbuffers").Builder()

    def table(kind, **fields):
        getattr(tflite, f"{kind}Start")(builder)
        for field, value in fields.items():
            getattr(tflite, f"{kind}Add{field}")(builder, value)
        return getattr(tflite, f"{kind}End")(builder)

    def numbers(values, dtype="i4"):
        return builder.CreateNumpyVector(np.array(values, dtype))

    def tables(offsets):
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    def tensor(name, type, shape, signature=(), scale=(), zero_point=(), axis=0):
        quantisation = table(
            "QuantizationParameters",
            Scale=numbers(scale, "f"),
            ZeroPoint=numbers(zero_point, "i8"),
            QuantizedDimension=axis,
        )
        fields = {"Name": builder.CreateString(name), "Shape": numbers(shape), "ShapeSignature": numbers(signature)}
        return table("Tensor", Type=getattr(tflite.TensorType, type), Quantization=quantisation, **fields)

    codes = [getattr(tflite.BuiltinOperator, name) for name, _, _ in operators]
    steps = [
        table("Operator", OpcodeIndex=index, Inputs=numbers([source]), Outputs=numbers([target]))
        for index, (_, source, target) in enumerate(operators)
    ]
    graph = table(
        "SubGraph",
        Tensors=tables([tensor(**fields) for fields in tensors]),
        Inputs=numbers(inputs),
        Outputs=numbers(outputs),
        Operators=tables(steps),
    )
    model = table(
        "Model",
        Version=3,
        Subgraphs=tables([graph]),
        Buffers=tables([table("Buffer")]),
        OperatorCodes=tables(
            [table("OperatorCode", BuiltinCode=code, DeprecatedBuiltinCode=code, Version=1) for code in codes]
        ),
    )
    builder.Finish(model, b"TFL3")
    Path(path).write_bytes(builder.Output())
    return Path(path)

"""An ONNX model's inputs and outputs, with the encodings of the quantisation nodes next to them."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._describing import Shapes, block_quantisation, check_names, fixed_shape
from ._native import integer
from ._onnx import onnx, read_model, reads
from .encoding import Encoding
from .errors import TensorIOError, about
from .layout import Layout
from .model import Model
from .spec import TensorSpec

_DTYPES = {"FLOAT": "float32", "FLOAT16": "float16", "BOOL": "uint8"} | {
    f"{sign}INT{bits}": f"{sign.lower()}int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}
# Where an operator's output has its scale among the inputs. The zero point follows it.
_OUTPUT_SCALE = {"QuantizeLinear": 1, "DequantizeLinear": 1, "QLinearConv": 6, "QLinearMatMul": 6}
_READS_CODES = ("DequantizeLinear", "QLinearConv", "QLinearMatMul")


class _Codes(NamedTuple):
    """The integer tensor that stands for an input or output."""

    dtype: str
    encoding: Encoding


def load(path: Path, shapes: Shapes) -> Model:
    """Call it inside `reading`."""
    model, sources = read_model(path)
    graph = _Graph(onnx(), model, path.parent)
    sizes = graph.shapes(shapes)
    inputs = [graph.spec(value, sizes[value.name], is_input=True) for value in graph.inputs]
    outputs = [graph.spec(value, sizes[value.name], is_input=False) for value in model.graph.output]
    return Model(inputs, outputs, sources)


class _Graph:
    def __init__(self, onnx: Any, model: Any, folder: Path) -> None:
        self.onnx, self.model, self.folder = onnx, model, folder
        graph = model.graph
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self.inputs = [value for value in graph.input if value.name not in self.constants]
        self.producer = {name: node for node in graph.node for name in node.output}
        self.consumers = defaultdict(list)
        for node in graph.node:
            for name in set(reads(node)):
                self.consumers[name].append(node)
        self._inferred: dict[str, Any] | None = None

    def shapes(self, given: Shapes) -> dict[str, tuple[int, ...]]:
        """Each input's and output's shape. `given` holds shapes by tensor and sizes by symbolic dimension."""
        declared = {value.name: _declared(value) for value in (*self.inputs, *self.model.graph.output)}
        symbols = [size for sizes in declared.values() for size in sizes or () if isinstance(size, str) and size != "?"]
        check_names(given, [*declared, *symbols], "shapes")
        bound: dict[int | str, int] = {}
        for name in filter(given.__contains__, declared):
            with about(f"tensor {name!r}"):
                bound |= zip(declared[name] or (), fixed_shape(name, declared[name], given), strict=False)
        bound.pop("?", None)
        bound |= {name: _size(name, size) for name, size in given.items() if name not in declared}

        def settled(name: str, sizes: list[int | str] | None) -> tuple[int, ...]:
            with about(f"tensor {name!r}"):
                if sizes is not None and name not in given:
                    sizes = [bound.get(size, size) for size in sizes]
                return fixed_shape(name, sizes, given)

        shapes = {value.name: settled(value.name, declared[value.name]) for value in self.inputs}
        for value in self.inputs:
            value.type.CopyFrom(self.onnx.helper.make_tensor_type_proto(_element(value), shapes[value.name]))
        for value in self.model.graph.output:
            for dim in value.type.tensor_type.shape.dim:
                if dim.dim_value <= 0:
                    dim.Clear()
        for value in self.model.graph.output:
            sizes = declared[value.name]
            if sizes is None or any(isinstance(size, str) for size in sizes):
                # What follows from the inputs outranks a symbol: exporters reuse "height" for a smaller output.
                found = _declared(self.inferred().get(value.name, value))
                if sizes is not None and found is not None and len(found) == len(sizes):
                    found = [new if isinstance(new, int) else old for new, old in zip(found, sizes, strict=True)]
                sizes = found
            shapes[value.name] = settled(value.name, sizes)
        return shapes

    def inferred(self) -> dict[str, Any]:
        """The types and shapes that ONNX can work out, by name. What it cannot is left to the user."""
        if self._inferred is None:
            inference = self.onnx.shape_inference
            try:
                graph = inference.infer_shapes(self.model, data_prop=True).graph
            except (inference.InferenceError, self.onnx.checker.ValidationError, RuntimeError, ValueError):
                graph = self.model.graph
            self._inferred = {value.name: value for value in (*graph.input, *graph.value_info, *graph.output)}
        return self._inferred

    def spec(self, value: Any, shape: tuple[int, ...], is_input: bool) -> TensorSpec:
        with about(f"tensor {value.name!r}"):
            if not isinstance(value.name, str):
                raise TensorIOError("its name is not UTF-8, so the file is damaged; export it again")
            dtype = self.dtype(_element(value))
            is_float = dtype.startswith("float")
            uses: list[Any] = self.consumers[value.name] if is_input else [self.producer.get(value.name)]
            found = [node and self.codes(node, value.name, dtype, is_input) for node in uses]
            kinds = set(found) - {None}
            vendor = {"onnx_type": dtype}
            codes = None
            if len(kinds) == 1 and (None not in found or not is_float):
                (codes,) = kinds
                if is_float:
                    vendor["codes"] = str(uses[0].output[0] if is_input else uses[0].input[0])
                    vendor["note"] = f"the graph has floats here; the buffer is its tensor {vendor['codes']}"
            elif kinds and is_float:
                vendor["note"] = "its consumers do not all quantise it alike, so it stays float"
            elif kinds:
                codes = _Codes(dtype, Encoding.unknown("its consumers dequantise it with different scales"))
            layout = Layout(shape, codes.dtype if codes else dtype)
        return TensorSpec(layout, codes.encoding if codes else None, value.name, vendor=vendor)

    def codes(self, node: Any, name: str, dtype: str, is_input: bool) -> _Codes | None:
        """How `node` quantises the input or output `name`, if it does."""
        is_float = dtype.startswith("float")
        if node.domain not in ("", "ai.onnx", "com.microsoft") or not node.input or not node.output:
            return None
        if not is_input:
            suits = node.op_type in _OUTPUT_SCALE and is_float == (node.op_type == "DequantizeLinear")
            at = _OUTPUT_SCALE.get(node.op_type, 0)
        else:
            at = 1 if node.input[0] == name else 4
            suits = (
                node.op_type in (("QuantizeLinear",) if is_float else _READS_CODES) and name in node.input[at - 1 : at]
            )
        if not suits:
            return None
        scale_name, zero_name = [*node.input[at : at + 2], "", ""][:2]
        options = {attribute.name: attribute.i for attribute in node.attribute}
        if options.get("block_size"):
            raise block_quantisation()
        if is_float:
            dtype = self.dtype(self.code_type(node, zero_name))
        if dtype.startswith("float"):
            raise TensorIOError(f"expected integer codes at its {node.op_type}, found {dtype}")
        try:
            scale, zero_point = self.constant(scale_name), self.constant(zero_name) if zero_name else 0
        except TensorIOError as error:
            return _Codes(dtype, Encoding.unknown(str(error)))
        if node.op_type == "QLinearMatMul" and np.size(scale) > 1:
            return _Codes(dtype, Encoding.unknown("its QLinearMatMul has a scale per row or column"))
        return _Codes(dtype, Encoding.affine(scale, zero_point, axis=0 if at == 4 else options.get("axis", 1)))

    def code_type(self, node: Any, zero_name: str) -> int:
        """The element type on the integer side of a QuantizeLinear or DequantizeLinear."""
        if zero_name in self.constants:
            return int(self.constants[zero_name].data_type)
        if node.op_type == "QuantizeLinear" and not zero_name:
            stated = [attribute.i for attribute in node.attribute if attribute.name == "output_dtype"]
            return int(max(stated, default=0) or self.onnx.TensorProto.UINT8)
        for name in (zero_name, node.output[0] if node.op_type == "QuantizeLinear" else node.input[0]):
            if name in self.inferred():
                return _element(self.inferred()[name])
        raise TensorIOError(f"the file does not give the type of the codes at its {node.op_type}; add a zero point")

    def constant(self, name: str) -> Any:
        source = self.constants.get(name)
        if (node := self.producer.get(name)) is not None and node.op_type == "Constant" and node.attribute:
            source = node.attribute[0]
        if source is None:
            raise TensorIOError(f"{name!r} is computed or given at run time")
        try:
            if isinstance(source, self.onnx.AttributeProto):
                source = self.onnx.helper.get_attribute_value(source)
            if isinstance(source, self.onnx.TensorProto):
                source = self.onnx.numpy_helper.to_array(source, str(self.folder))
            return np.asarray(source, np.float64)
        except (KeyError, OSError, RuntimeError, TypeError, ValueError, self.onnx.checker.ValidationError) as error:
            raise TensorIOError(f"{name!r} cannot be read ({error})") from None

    def dtype(self, element: int) -> str:
        names = {number: name for name, number in self.onnx.TensorProto.DataType.items()}
        if (name := names.get(element, str(element))) not in _DTYPES:
            raise TensorIOError(f"expected a tensor of one of the types {', '.join(_DTYPES)}; found {name}")
        return _DTYPES[name]


def _element(value: Any) -> int:
    return int(value.type.tensor_type.elem_type)


def _declared(value: Any) -> list[int | str] | None:
    if not value.type.tensor_type.HasField("shape"):
        return None
    return [
        dim.dim_value if dim.dim_value > 0 else str(dim.dim_param or "?") for dim in value.type.tensor_type.shape.dim
    ]


def _size(symbol: str, size: Any) -> int:
    return integer(size[0] if isinstance(size, list | tuple) and len(size) == 1 else size, f"the size {symbol!r}", 1)

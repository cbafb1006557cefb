"""A TFLite model's inputs and outputs."""

import struct
from pathlib import Path
from typing import Any

from ._describing import Shapes, block_quantisation, check_names, choose_graph, fixed_shape
from ._files import require
from .encoding import Encoding
from .errors import TensorIOError, about
from .layout import Layout
from .model import Model
from .spec import TensorSpec

IDENTIFIER = b"TFL3"
_DTYPES = ("float32", "float16", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "bool")


def load(path: Path, graph: str | None, shapes: Shapes) -> Model:
    """Call it inside `reading`."""
    tflite = require("tflite", "tflite")
    data = path.read_bytes()
    if data[4:8] != IDENTIFIER:
        raise TensorIOError(f"expected a TFLite model, with {IDENTIFIER!r} at byte 4, found {data[4:8]!r}")
    try:
        return Model(*_Graph(tflite, tflite.Model.GetRootAs(data), graph).sides(shapes), sources=[path])
    except TensorIOError:
        raise
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError, struct.error):
        # A flatbuffer is read in place, unverified, so damage shows as any of these.
        raise TensorIOError("expected a whole TFLite model, found a cut or damaged one; copy it again") from None


class _Graph:
    def __init__(self, tflite: Any, model: Any, graph: str | None) -> None:
        self.tflite, self.model = tflite, model
        signatures = _items(model, "SignatureDefs")
        position = 0
        self.aliases = {}
        if signatures:
            signature = signatures[choose_graph([_text(each.SignatureKey()) for each in signatures], graph)]
            position = signature.SubgraphIndex()
            named = _items(signature, "Inputs") + _items(signature, "Outputs")
            self.aliases = {entry.TensorIndex(): _text(entry.Name()) for entry in named}
        elif graph is not None:
            position = choose_graph([_text(each.Name()) for each in _items(model, "Subgraphs")], graph)
        self.graph = _items(model, "Subgraphs")[position]
        self.tensors = _items(self.graph, "Tensors")
        codes = [max(code.BuiltinCode(), code.DeprecatedBuiltinCode()) for code in _items(model, "OperatorCodes")]
        self.operators = [
            (codes[operator.OpcodeIndex()], _numbers(operator, "Inputs"), _numbers(operator, "Outputs"))
            for operator in _items(self.graph, "Operators")
        ]

    def sides(self, given: Shapes) -> tuple[list[TensorSpec], list[TensorSpec]]:
        inputs, outputs = _numbers(self.graph, "Inputs"), _numbers(self.graph, "Outputs")
        names = {index: _text(self.tensors[index].Name()) for index in inputs + outputs}
        by_alias = {alias: names[index] for index, alias in self.aliases.items() if index in names}
        check_names(given, [*names.values(), *by_alias], "shapes")
        shapes = {name if name in names.values() else by_alias[name]: shape for name, shape in given.items()}
        specs = [self.spec(index, shapes, is_input=True, resized=False) for index in inputs]
        stored = [tuple(_numbers(self.tensors[index], "Shape")) for index in inputs]
        resized = [spec.shape for spec in specs] != stored
        return specs, [self.spec(index, shapes, is_input=False, resized=resized) for index in outputs]

    def spec(self, index: int, shapes: Shapes, *, is_input: bool, resized: bool) -> TensorSpec:
        tensor = self.tensors[index]
        name = _text(tensor.Name())
        vendor = {"alias": self.aliases[index]} if index in self.aliases else {}
        with about(f"tensor {name!r}"):
            vendor["tflite_type"] = self.dtype(tensor)
            stored = _numbers(tensor, "Shape")
            declared = [size if size >= 0 else "?" for size in _numbers(tensor, "ShapeSignature") or stored]
            if declared[:1] == ["?"] and name not in shapes and not resized:
                declared[0] = stored[0]  # the batch that the interpreter allocates until it is told another
                vendor["note"] = (
                    f"the batch is dynamic, and the file's default is {stored[0]}; give another with shapes="
                )
            codes = self.codes(index, is_input) if vendor["tflite_type"].startswith("float") else tensor
            if codes is not tensor:
                vendor["codes"] = _text(codes.Name())
                vendor["note"] = f"the graph has floats here; the buffer is its tensor {vendor['codes']}"
            layout = Layout(fixed_shape(name, declared, shapes), self.dtype(codes))
            encoding = None if layout.dtype.kind == "f" else _encoding(codes.Quantization())
        return TensorSpec(layout, encoding, name, vendor=vendor)

    def codes(self, index: int, is_input: bool) -> Any:
        """The integers behind a float tensor's QUANTIZE or DEQUANTIZE, if it has just that; or the tensor itself."""
        builtin = self.tflite.BuiltinOperator
        uses = [
            (code, outputs if is_input else inputs)
            for code, inputs, outputs in self.operators
            if index in (inputs if is_input else outputs)
        ]
        if len(uses) == 1 and uses[0][0] == (builtin.QUANTIZE if is_input else builtin.DEQUANTIZE):
            codes = self.tensors[uses[0][1][0]]
            if not self.dtype(codes).startswith("float"):
                return codes
        return self.tensors[index]

    def dtype(self, tensor: Any) -> str:
        names = {number: name.lower() for name, number in vars(self.tflite.TensorType).items() if name.isupper()}
        if (name := names.get(tensor.Type(), f"type {tensor.Type()}")) not in _DTYPES:
            raise TensorIOError(f"expected one of the types {', '.join(_DTYPES)}; found {name}")
        return "uint8" if name == "bool" else name


def _encoding(parameters: Any) -> Encoding | None:
    if parameters is None:
        return None
    if parameters.DetailsType() == 2:
        raise block_quantisation()
    if parameters.DetailsType():
        return Encoding.unknown("the file uses a custom quantisation")
    if not any(scale := _numbers(parameters, "Scale")):
        return None
    zero_point = _numbers(parameters, "ZeroPoint") or 0
    return Encoding.affine(scale, zero_point, axis=parameters.QuantizedDimension(), rounding="half_away")


def _items(table: Any, field: str) -> list[Any]:
    return [getattr(table, field)(position) for position in range(getattr(table, f"{field}Length")())]


def _numbers(table: Any, field: str) -> list[Any]:
    return getattr(table, f"{field}AsNumpy")().tolist() if getattr(table, f"{field}Length")() else []


def _text(data: bytes | None) -> str:
    return (data or b"").decode()

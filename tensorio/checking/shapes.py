"""Working out a model's shapes from its inputs alone, since those stored in a file may be stale."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import Array
from .._onnx import graphs_in, onnx, reads, runtime
from ..errors import TensorIOError

if TYPE_CHECKING:
    from .graph import Graph

Shape = tuple[int | None, ...]  # None for a length that the model leaves open
Types = dict[str, tuple[int, Shape | None]]

_SMALL = 1024  # values; no larger tensor describes a shape


def type_of(value: Any) -> tuple[int, Shape | None]:
    tensor = value.type.tensor_type
    shape = tuple(dim.dim_value if dim.dim_value > 0 else None for dim in tensor.shape.dim)
    return tensor.elem_type, shape if tensor.HasField("shape") else None


def infer(graph: "Graph") -> tuple[Types, dict[str, Array]]:
    """Each tensor's type, and the values of the computed shapes that no input's values have a say in."""
    model = _skeleton(graph)
    values: dict[str, Array] = {}
    while True:
        types: Types = {}
        for part in graphs_in(onnx().shape_inference.infer_shapes(model, data_prop=True).graph):
            types |= {value.name: type_of(value) for value in (*part.value_info, *part.output, *part.input)}
            types |= {tensor.name: (tensor.data_type, tuple(tensor.dims)) for tensor in part.initializer}
        if not (found := _computed_shapes(graph, types, values)):
            return types, values
        values |= found
        for node in model.graph.node:
            if node.output and (name := node.output[0]) in found:
                tensor = onnx().numpy_helper.from_array(found[name])
                node.CopyFrom(onnx().helper.make_node("Constant", [], [name], value=tensor))


def _skeleton(graph: "Graph") -> Any:
    """The model without large weights, and without stored shapes but for the results of custom operators."""
    source = graph.model
    model = onnx().ModelProto(ir_version=max(source.ir_version, 4), opset_import=source.opset_import)
    model.functions.extend(source.functions)
    for field in ("node", "input", "output", "value_info", "sparse_initializer"):
        getattr(model.graph, field).extend(getattr(source.graph, field))
    declared = {value.name for value in source.graph.input}
    for tensor in source.graph.initializer:
        if math.prod(tensor.dims) <= _SMALL:
            model.graph.initializer.append(tensor)
        elif tensor.name not in declared:
            model.graph.input.append(onnx().helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
    local = {(function.domain, function.name) for function in source.functions}
    for part in graphs_in(model.graph):
        inferable: set[str] = set()
        for node in part.node:
            if node.domain in ("", "ai.onnx") or (node.domain, node.op_type) in local:
                inferable.update(node.output)
            if node.op_type == "ConvTranspose":
                _limit_output_padding(graph, node)
        for value in (*part.value_info, *part.output):
            if value.name in inferable and value.type.HasField("tensor_type"):
                value.type.tensor_type.ClearField("shape")
    return model


def _limit_output_padding(graph: "Graph", node: Any) -> None:
    """Under SAME padding the result has at most input * stride values; ONNX's inference adds output_padding on top."""
    given = {attribute.name: attribute for attribute in node.attribute}
    if "output_padding" in given and "auto_pad" in given and given["auto_pad"].s.startswith(b"SAME"):
        lists = {name: np.array(attribute.ints) for name, attribute in given.items()}
        weights = graph.weights.get(node.input[1])
        kernel = lists.get("kernel_shape", np.array(weights.dims[2:]) if weights else lists.get("strides", 1))
        room = lists.get("strides", 1) - (kernel - 1) * lists.get("dilations", 1) - 1
        given["output_padding"].ints[:] = np.minimum(lists["output_padding"], np.maximum(room, 0)).tolist()


def _computed_shapes(graph: "Graph", types: Types, known: dict[str, Array]) -> dict[str, Array]:
    """The new vectors that follow from constants and closed shapes, and that an Expand or an open node reads."""

    def shape(name: str) -> Shape | None:
        return types.get(name, (0, None))[1]

    def is_open(name: str) -> bool:
        lengths = shape(name)
        return lengths is None or None in lengths

    given, settled = dict(known), {*graph.weights, *known}
    wanted: set[str] = set()
    for node in graph.nodes:
        if node.op_type == "Shape" and not is_open(node.input[0]):
            ends = {attribute.name: attribute.i for attribute in node.attribute}
            given[node.output[0]] = np.array(shape(node.input[0]), np.int64)[ends.get("start") : ends.get("end")]
            settled.add(node.output[0])
        elif settled.issuperset(reads(node)) and not node.op_type.startswith("Random"):
            settled.update(node.output)
        if node.op_type == "Expand" or any(map(is_open, filter(None, node.output))):
            wanted.update(name for name in node.input if name in settled and name in graph.producer)
    found = {}
    for name in wanted.difference(known):
        maker, lengths = graph.nodes[graph.producer[name]], shape(name)
        if maker.op_type == "Constant" or len(maker.output) > 1 or lengths is None or len(lengths) > 1:
            continue
        if name in given:
            found[name] = given[name]
        elif math.prod(filter(None, lengths)) <= _SMALL:
            nodes = graph.ancestors([name], given)
            inputs = {read: given[read] for node in nodes for read in reads(node) if read in given}
            runtime()  # its absence is an error, not an open shape
            with suppress(TensorIOError):  # what depends on it stays open, and is listed as unchecked
                found[name] = np.asarray(graph.runner(nodes, inputs, [name])(inputs)[name])
    return found

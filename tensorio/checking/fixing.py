"""Rewriting a model, and writing it only if it still computes the same."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import Array
from .._files import PathLike, check_apart, write
from .._native import one_of
from .._onnx import failing_as, onnx, reads
from ..errors import TensorIOError, about
from .findings import TARGETS, Checked, Finding, broken_rules, check_graph
from .graph import Graph, attributes, label
from .rewrites import Editor

_TOLERANCE = 1e-3  # of a tensor's largest value: a long float32 sum depends on its order
_ROUNDING = 1e-5  # of the largest value that a node reads: what is left where its sum cancels
_OPEN_LENGTH = 32
_MAX_INPUT_ELEMENTS = 1 << 28


def fix(model: PathLike, target: str, output: PathLike) -> Checked:
    """Write a copy of the model in which each trap that has an exact equivalent is rewritten.

    Both models run on random input first. If they differ, this raises and writes nothing.
    """
    one_of(target, TARGETS, "target")
    graph = Graph.read(model)
    check_apart([output], graph.sources)
    with about(model):
        rewritten, fixed, touched = _rewrite(graph.inlined(), target)
        if fixed:
            with about(f"{output} was not written"):
                _verify(graph.inlined(), rewritten, touched)
            _correct_stored_shapes(rewritten)
        remaining = check_graph(rewritten, target)
        with failing_as("the model does not fit one ONNX file of 2 GiB"):
            data = (rewritten if fixed else graph).model.SerializeToString()
    write(output, data, graph.sources)
    unchecked = tuple(name for name in remaining.unchecked if all(name != finding.node for finding in fixed))
    return replace(remaining, unchecked=unchecked, fixed=tuple(fixed), output=Path(output))


def _rewrite(graph: Graph, target: str) -> tuple[Graph, list[Finding], list[str]]:
    """The new graph, what was fixed in it, and the tensors that new nodes make."""
    editor = Editor(graph)
    nodes, fixed, touched = [], [], []
    for node in graph.nodes:
        replacement = None
        for rule, finding in broken_rules(graph, target, node):
            with failing_as(f"node {label(node)!r} is no valid {node.op_type}"):
                if finding and rule.rewrite and (replacement := rule.rewrite(editor, node)):
                    fixed.append(finding)
                    touched.append(node.output[0])
                    break
        nodes += replacement or [node]
    model = onnx().ModelProto()
    model.CopyFrom(graph.model)
    model.graph.initializer.extend(editor.constants)
    if model.ir_version < 4:  # then, weights had to be inputs too
        declare = onnx().helper.make_tensor_value_info
        model.graph.input.extend(declare(tensor.name, tensor.data_type, tensor.dims) for tensor in editor.constants)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    _drop_replaced_constants(graph, model)
    return Graph(model), fixed, touched


def _drop_replaced_constants(source: Graph, model: Any) -> None:
    def needed(graph: Graph) -> set[str]:
        outputs = [value.name for value in graph.model.graph.output]
        roots = [*outputs, *graph.variables]
        return {*outputs, *(name for node in graph.ancestors(roots, ()) for name in (*reads(node), *node.output))}

    unused = needed(source) - needed(Graph(model))
    for items in (model.graph.initializer, model.graph.input, model.graph.value_info):
        for index in reversed(range(len(items))):
            if items[index].name in unused:
                del items[index]
    for index in reversed(range(len(model.graph.node))):
        if not unused.isdisjoint(model.graph.node[index].output):
            del model.graph.node[index]


def _correct_stored_shapes(graph: Graph) -> None:
    """A stored length that contradicts the nodes makes ONNX's checker refuse the file."""
    for value in (*graph.model.graph.value_info, *graph.model.graph.output):
        for dim, length in zip(value.type.tensor_type.shape.dim, graph.shape(value.name) or (), strict=False):
            if length and dim.dim_value > 0:
                dim.dim_value = length


def _verify(source: Graph, rewritten: Graph, touched: list[str]) -> None:
    """The rewritten tensors are compared too, since a later layer can hide a difference."""
    names = list(dict.fromkeys([*touched, *(value.name for value in source.model.graph.output)]))
    random = np.random.default_rng(0)
    inputs = {name: _random_input(source, name, random) for name in source.inputs}
    operands = {name: source.nodes[source.producer[name]].input[0] for name in touched}
    computed = [name for name in dict.fromkeys([*names, *operands.values()]) if name in names or name not in inputs]
    before = inputs | source.runner(source.nodes, inputs, computed)(inputs)
    after = rewritten.runner(rewritten.nodes, inputs, names)(inputs)
    # An output may be a small difference of large values, and then it keeps their rounding.
    inherited = _TOLERANCE * max(_largest(before[name]) for name in touched)
    floors = {name: _ROUNDING * _largest(before[operand]) for name, operand in operands.items()}
    for name in names:
        if name in touched and not np.isfinite(before[name]).any():
            raise TensorIOError(f"random input gives no finite value at {name!r}, so the rewrite cannot be verified")
        if not _same(before[name], after[name], floors.get(name, max(inherited, *floors.values()))):
            raise TensorIOError(f"the rewritten model differs at {name!r} on random input; change the node yourself")


def _random_input(graph: Graph, name: str, random: np.random.Generator) -> Array:
    if (declared := graph.shape(name)) is None:
        raise TensorIOError(f"input {name!r} has no shape to make random input for; give it one")
    shape = [length or (_OPEN_LENGTH if axis else 1) for axis, length in enumerate(declared)]
    if len(shape) > 2 and declared[1] is None:
        shape[1] = _channels(graph, name) or shape[1]
    if math.prod(shape) > _MAX_INPUT_ELEMENTS:
        raise TensorIOError(f"a random input may have 2^28 values, but {name!r} has shape {tuple(shape)}")
    dtype = graph.dtype(name)
    # Positive values suit Log and Sqrt and don't cancel in an average; integers may be indices.
    values = random.random(shape, np.float32) if dtype.kind == "f" else random.integers(0, 2, shape, np.uint8)
    return np.asarray(values).astype(dtype)


def _channels(graph: Graph, name: str) -> int | None:
    """The count that the weights of the first convolution after this input ask for."""
    reached = {name}
    for node in graph.nodes:
        if node.op_type in ("Conv", "ConvTranspose") and node.input[0] in reached:
            outer, inner, *_ = graph.shape(node.input[1]) or (None, None)
            return outer if node.op_type == "ConvTranspose" else inner and inner * attributes(node).get("group", 1)
        if not reached.isdisjoint(node.input):
            reached.update(node.output)
    return None


def _largest(values: Array) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0)) if values.dtype.kind == "f" else 0


def _same(before: Any, after: Any, floor: float) -> bool:
    if isinstance(before, list):
        return len(before) == len(after) and all(_same(x, y, floor) for x, y in zip(before, after, strict=True))
    if not isinstance(before, np.ndarray) or before.dtype.kind != "f" or before.shape != after.shape:
        return bool(np.array_equal(before, after))
    return bool(np.allclose(after, before, rtol=0, atol=max(_TOLERANCE * _largest(before), floor), equal_nan=True))

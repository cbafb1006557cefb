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
from .graph import Graph, label
from .rewrites import Editor

_TOLERANCE = 1e-3  # of a tensor's largest value: a long float32 sum depends on its order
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
        rewritten, fixed, touched = _rewrite(graph, target)
        if fixed:
            with about(f"{output} was not written"):
                _verify(graph, rewritten, touched)
        remaining = check_graph(rewritten, target)
        with failing_as("the model does not fit one ONNX file of 2 GiB"):
            data = rewritten.model.SerializeToString()
    write(output, data, graph.sources)
    return replace(remaining, fixed=tuple(fixed), output=Path(output))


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


def _verify(source: Graph, rewritten: Graph, touched: list[str]) -> None:
    """The rewritten tensors are compared too, since a later layer can hide a difference."""
    names = list(dict.fromkeys([*touched, *(value.name for value in source.model.graph.output)]))
    random = np.random.default_rng(0)
    inputs = {name: _random_input(source, name, random) for name in source.inputs}
    before, after = (graph.runner(graph.nodes, inputs, names)(inputs) for graph in (source, rewritten))
    for name in names:
        if name in touched and not np.isfinite(before[name]).any():
            raise TensorIOError(f"random input gives no finite value at {name!r}, so the rewrite cannot be verified")
        if not _same(before[name], after[name]):
            raise TensorIOError(f"the rewritten model differs at {name!r} on random input; change the node yourself")


def _random_input(graph: Graph, name: str, random: np.random.Generator) -> Array:
    if (declared := graph.shape(name)) is None:
        raise TensorIOError(f"input {name!r} has no shape to make random input for; give it one")
    shape = [length or (_OPEN_LENGTH if axis else 1) for axis, length in enumerate(declared)]
    if math.prod(shape) > _MAX_INPUT_ELEMENTS:
        raise TensorIOError(f"a random input may have 2^28 values, but {name!r} has shape {tuple(shape)}")
    dtype = graph.dtype(name)
    # Positive values suit Log and Sqrt and don't cancel in an average; integers may be indices.
    values = random.random(shape, np.float32) if dtype.kind == "f" else random.integers(0, 2, shape, np.uint8)
    return np.asarray(values).astype(dtype)


def _same(before: Any, after: Any) -> bool:
    if isinstance(before, list):
        return len(before) == len(after) and all(map(_same, before, after))
    if not isinstance(before, np.ndarray) or before.dtype.kind != "f" or before.shape != after.shape:
        return bool(np.array_equal(before, after))
    largest = float(np.abs(before[np.isfinite(before)]).max(initial=0))
    return bool(np.allclose(after, before, rtol=0, atol=_TOLERANCE * largest, equal_nan=True))

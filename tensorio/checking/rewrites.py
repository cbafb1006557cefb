"""Exact equivalents of nodes that a converter gets wrong. Each gives the new nodes, or None if it knows none."""

import math
from typing import Any

import numpy as np

from .._arrays import Array
from .._onnx import graphs_in, onnx
from .graph import Graph, Shape, attributes, label

_MAX_AVERAGED = 1 << 26  # the product's weights take four bytes for each


class Editor:
    """Makes nodes and constants under names that the graph does not use yet."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.constants: list[Any] = []
        self._taken: set[str] = set()
        for part in graphs_in(graph.model.graph):
            self._taken.update(item.name for item in (*part.input, *part.initializer, *part.value_info, *part.node))
            self._taken.update(name for node in part.node for name in node.output)

    def name(self, node: Any, role: str) -> str:
        name = f"{label(node)}_{role}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def constant(self, node: Any, role: str, value: Array) -> str:
        self.constants.append(onnx().numpy_helper.from_array(value, name := self.name(node, role)))
        return name

    def node(self, node: Any, operator: str, inputs: list[str], output: str | None = None, **given: Any) -> Any:
        name = self.name(node, operator)
        return onnx().helper.make_node(operator, inputs, [output or self.name(node, f"{operator}_out")], name, **given)


def broadcast(shape: Shape, stated: tuple[int, ...]) -> Shape:
    """The shape of Expand's result."""
    rank = max(len(shape), len(stated))
    pairs = zip((1,) * (rank - len(shape)) + shape, (1,) * (rank - len(stated)) + stated, strict=True)
    return tuple(length if wanted == 1 else wanted for length, wanted in pairs)


def average_as_product(editor: Editor, node: Any) -> list[Any] | None:
    plane = (editor.graph.shape(node.input[0]) or ())[2:]
    count = math.prod(filter(None, plane))
    # float16 cannot hold 1 / count closely enough.
    if editor.graph.dtype(node.input[0]) != np.float32 or count > _MAX_AVERAGED:
        return None
    rows = editor.constant(node, "rows", np.array([0, 0, count], np.int64))  # 0 keeps a length, an open one too
    weights = editor.constant(node, "weights", np.full((count, 1), 1 / count, np.float32))
    shape = editor.constant(node, "shape", np.array([0, 0] + [1] * len(plane), np.int64))
    flat = editor.node(node, "Reshape", [node.input[0], rows])
    product = editor.node(node, "MatMul", [flat.output[0], weights])
    return [flat, product, editor.node(node, "Reshape", [product.output[0], shape], node.output[0])]


def with_full_shape(editor: Editor, node: Any) -> list[Any] | None:
    shape, stated = editor.graph.shape(node.input[0]), editor.graph.stated_shape(node.input[1])
    assert shape is not None and stated is not None
    full = [1 if length is None else length for length in broadcast(shape, tuple(stated.tolist()))]
    constant = editor.constant(node, "shape", np.array(full, np.int64))
    return [onnx().helper.make_node("Expand", [node.input[0], constant], node.output, node.name)]


def without_output_padding(editor: Editor, node: Any) -> list[Any] | None:
    """output_padding is the same as cropping less at the end.

    Where too little is cropped for that, zeros after the input lengthen the result by a stride each, and add nothing.
    """
    given = attributes(node)
    if (pads := _explicit_pads(editor.graph, node, given)) is None:
        return None
    starts, ends = np.split(pads, 2)
    ends = ends - given["output_padding"]
    strides = np.array(given.get("strides", 1))
    zeros = np.maximum(0, -(ends // strides))
    nodes, source = [], node.input[0]
    if zeros.any():
        widths = [0] * (len(zeros) + 4) + zeros.tolist()
        if editor.graph.opset < 11:
            nodes = [editor.node(node, "Pad", [source], pads=widths)]
        else:
            nodes = [editor.node(node, "Pad", [source, editor.constant(node, "pads", np.array(widths, np.int64))])]
        source = nodes[0].output[0]
    kept = {name: value for name, value in given.items() if name not in ("output_padding", "output_shape", "auto_pad")}
    kept["pads"] = [*starts.tolist(), *(ends + zeros * strides).tolist()]
    return [*nodes, onnx().helper.make_node("ConvTranspose", [source, *node.input[1:]], node.output, node.name, **kept)]


def _explicit_pads(graph: Graph, node: Any, given: dict[str, Any]) -> Array | None:
    rank, mode = len(given["output_padding"]), given.get("auto_pad", b"NOTSET")
    if "output_shape" not in given and not mode.startswith(b"SAME"):
        return np.array(given.get("pads", [0] * 2 * rank))
    kernel = given.get("kernel_shape") or (graph.shape(node.input[1]) or (None,))[-rank:]
    lengths = (graph.shape(node.input[0]) or (None,))[-rank:]
    if None in kernel or ("output_shape" in given and None in lengths):
        return None
    strides = np.array(given.get("strides", 1))
    total = (np.array(kernel) - 1) * given.get("dilations", 1) + 1 + given["output_padding"] - strides
    if "output_shape" in given:
        total += strides * np.array(lengths) - given["output_shape"][-rank:]
    if (total < 0).any():  # the standard and the runtimes disagree on what this means
        return None
    starts = total // 2 if mode == b"SAME_UPPER" else total - total // 2
    return np.concatenate([starts, total - starts])

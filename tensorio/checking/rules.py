"""The traps that are known in each vendor's converter. This is no list of all that a vendor supports."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import rewrites
from .graph import Graph, Shape, attributes

_MAX_GLOBAL_PLANE = 1024
_POOLS = ("AveragePool", "MaxPool")
# (kernel, strides)
_ANY_POOL = {((1, 1), (1, 1)), ((1, 1), (2, 2)), ((2, 2), (2, 2)), ((3, 3), (1, 1)), ((3, 3), (2, 2))}
_MAX_POOL = _ANY_POOL | {
    (kernel, strides) for strides in ((1, 2), (1, 3), (2, 1), (3, 1)) for kernel in ((1, 1), strides)
}


class OpenShape(Exception):
    """The rule needs a length that the model leaves open."""


@dataclass(frozen=True)
class Rule:
    """`test` says what is wrong with a node, or gives None."""

    name: str
    target: str
    operators: tuple[str, ...]
    test: Callable[[Graph, Any], str | None]
    remedy: str
    source: str
    sdk_versions: str
    rewrite: Callable[[rewrites.Editor, Any], list[Any] | None] | None = None


def _text(shape: Shape) -> str:
    return str(shape).replace("None", "?")


def _size(lengths: Any) -> str:
    return "x".join(map(str, lengths))


def _is_global(graph: Graph, node: Any) -> bool:
    """The importer takes an average whose window is the whole plane as a global one."""
    if node.op_type != "AveragePool":
        return bool(node.op_type == "GlobalAveragePool")
    given = attributes(node)
    return (
        tuple(given["kernel_shape"]) == (graph.shape(node.input[0]) or ())[2:]
        and not any(given.get("pads", ()))
        and set(given.get("dilations", [1])) == {1}
        and not given.get("auto_pad", b"").startswith(b"SAME")
    )


def _large_average(graph: Graph, node: Any) -> str | None:
    if not _is_global(graph, node):
        return None
    shape = graph.shape(node.input[0])
    if shape is None or None in shape[2:]:
        raise OpenShape
    if (count := math.prod(filter(None, shape[2:]))) <= _MAX_GLOBAL_PLANE:
        return None
    return f"averages {_size(shape[2:])} = {count} values, and TIDL's limit is {_MAX_GLOBAL_PLANE}"


def _pool_kernel(graph: Graph, node: Any) -> str | None:
    given = attributes(node)
    kernel = tuple(given["kernel_shape"])
    strides = tuple(given.get("strides", [1] * len(kernel)))
    window = ((1, *kernel), (1, *strides)) if len(kernel) == 1 else (kernel, strides)
    if window in (_MAX_POOL if node.op_type == "MaxPool" else _ANY_POOL) or _is_global(graph, node):
        return None
    history = " after SDK 11.0" if window == ((2, 2), (1, 1)) else ""
    return f"has a {_size(kernel)} kernel with stride {_size(strides)}, which TI does not list as validated{history}"


def _pool_dilation(graph: Graph, node: Any) -> str | None:
    dilations = attributes(node).get("dilations", [1])
    return None if set(dilations) == {1} else f"has dilations {_size(dilations)}, and TIDL takes only 1"


def _pool_storage_order(graph: Graph, node: Any) -> str | None:
    return "has storage_order 1, and TIDL takes only 0" if attributes(node).get("storage_order") else None


def _pool_rank(graph: Graph, node: Any) -> str | None:
    shape = graph.shape(node.input[0]) or ()
    count = sum(length not in (1, None) for length in shape)
    if count <= 4 < count + shape.count(None):
        raise OpenShape
    return f"reads {_text(shape)}, of rank {count} without its 1s; TIDL takes 4 dimensions" if count > 4 else None


def _pool_of_constant(graph: Graph, node: Any) -> str | None:
    return "reads a constant, and TIDL pools only variables" if graph.is_constant(node.input[0]) else None


def _output_padding(graph: Graph, node: Any) -> str | None:
    given = attributes(node)
    if not any(padding := given.get("output_padding", ())):
        return None
    problem, shape = f"has output_padding {tuple(padding)}, which the converter drops", graph.shape(node.output[0])
    if shape is None or "output_shape" in given or given.get("auto_pad", b"").startswith(b"SAME"):
        return problem + (f"; the right shape is {_text(shape)}" if shape else "")
    short = (*shape[:2], *(length and length - extra for length, extra in zip(shape[2:], padding, strict=True)))
    return f"{problem}: the right shape is {_text(shape)}, and the converter computes {_text(short)}"


def _partial_expand(graph: Graph, node: Any) -> str | None:
    constant, shape = graph.stated_shape(node.input[1]), graph.shape(node.input[0])
    if constant is None or shape is None:
        raise OpenShape
    stated = tuple(constant.tolist())
    result = rewrites.broadcast(shape, stated)
    if tuple(1 if length is None else length for length in result) != stated:
        return f"broadcasts {_text(shape)}: the right shape is {_text(result)}, and the converter computes {stated}"
    if None in result:
        raise OpenShape
    return None


def _tidl(name: str, operators: tuple[str, ...], test: Any, remedy: str, rewrite: Any = None) -> Rule:
    source = "TI's table of supported operators (edgeai-tidl-tools, docs)"
    return Rule(name, "tidl", operators, test, remedy, source, "11.0 and later", rewrite)


RULES = (
    _tidl(
        "large_average",
        ("GlobalAveragePool", "AveragePool"),
        _large_average,
        "write it as a matrix product",
        rewrites.average_as_product,
    ),
    _tidl("pool_kernel", _POOLS, _pool_kernel, "chain 3x3 or 2x2 pools, or leave the node to the Arm core"),
    _tidl("pool_dilation", _POOLS, _pool_dilation, "pool without dilation, or leave the node to the Arm core"),
    _tidl("pool_storage_order", ("MaxPool",), _pool_storage_order, "set it to 0; only the indices depend on it"),
    _tidl("pool_rank", (*_POOLS, "GlobalAveragePool"), _pool_rank, "merge axes with a Reshape before the pool"),
    _tidl("pool_of_constant", (*_POOLS, "GlobalAveragePool"), _pool_of_constant, "fold constants before the import"),
    Rule(
        "output_padding",
        "snpe",
        ("ConvTranspose",),
        _output_padding,
        "crop less at the end, with pads, in place of output_padding",
        "a user's report (github.com/qualcomm/aimet/issues/554)",
        "seen in 1.47; others not known",
        rewrites.without_output_padding,
    ),
    Rule(
        "partial_expand",
        "snpe",
        ("Expand",),
        _partial_expand,
        "give Expand its full shape",
        "a user's report of the converter's result",
        "not known",
        rewrites.with_full_shape,
    ),
    Rule(
        "scatter_nd",
        "snpe",
        ("ScatterND",),
        lambda graph, node: "is refused by some releases of the converter",
        "it mostly comes from assigning to a slice, x[..., :2] = y: build the result with Concat, "
        "or cut the model before this node and do the rest on the CPU",
        "users' reports",
        "not known",
    ),
)

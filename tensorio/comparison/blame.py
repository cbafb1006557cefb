"""Whether a layer that differs is itself to blame."""

import math
from typing import Any

import numpy as np

from .._arrays import Array
from ..checking.graph import Graph, attributes
from .arrays import Comparison
from .figures import sqnr_db
from .stages import Step

_MARGIN_DB = 3
# Noise that adds up over sound layers is no fault, until it is about as strong as the signal.
_DROWNED_DB = 1
# Little noise can turn a close decision round, so these are judged only on their own input.
_DECISIONS = {"Softmax", "Sigmoid", "ArgMax", "ArgMin", "TopK"}
_RELABELLING = {"Cast", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}
_WEIGHTED = {"Conv", "ConvTranspose", "Gemm", "MatMul"}
_LEAST_STEPS = 16  # with fewer, the range is wasted


def fault(
    graph: Graph,
    step: Step,
    total: Comparison,
    own: Comparison | None,
    after_fault: bool,
    min_sqnr_db: float,
    spacing: float,
) -> tuple[str | None, str]:
    """The cause and its detail. The cause is None if the layer is not to blame. `spacing` is the trace's step, or 0."""
    if own is None:
        return (None, "") if after_fault else (total.cause, total.detail)
    maker = _maker(graph, step.stage.tensor)
    operator = maker.op_type if maker else ""
    if own.ok:
        decides = operator in _DECISIONS or any(node.op_type in _DECISIONS for node in step.stage.nodes)
        if total.ok or total.sqnr_db >= _DROWNED_DB or after_fault or decides:
            return None, ""
        return "unknown", "no layer is wrong by itself, but their noise has added up to drown this one; use more bits"
    # Nearer to the float model than its input allows: the layer did not see what the trace before it shows.
    if total.sqnr_db >= own.sqnr_db + _MARGIN_DB and (total.ok or after_fault):
        return None, ""
    if (
        own.cause == "unknown"
        and own.sqnr_db >= min_sqnr_db / 2
        and own.sqnr_db >= _honest_db(graph, step) - _MARGIN_DB
    ):
        return None, "rounding this layer's weights and result to 8 bits gives as much noise"
    if operator in ("Sigmoid", "Softmax") and own.max_error <= spacing / 2:
        return None, "every value is within half a step of the trace's scale"
    if operator in ("ArgMax", "ArgMin") and maker in step.stage.nodes and _only_close_calls(maker, step):
        return None, "the indices differ only where 8 bits cannot tell the candidates apart"
    return own.cause, own.detail


def _maker(graph: Graph, tensor: str) -> Any:
    """The node that computes the tensor's values, before any change of type or shape. None for an input."""
    while tensor in graph.producer:
        if (node := graph.nodes[graph.producer[tensor]]).op_type not in _RELABELLING:
            return node
        tensor = node.input[0]
    return None


def _only_close_calls(node: Any, step: Step) -> bool:
    """Whether each of the device's indices picks a score within two 8-bit steps of the best."""
    scores = step.rerun(node.input[0], {}).astype(np.float64) * (1 if node.op_type == "ArgMax" else -1)
    axis = attributes(node).get("axis", 0)
    best = scores.max(axis, keepdims=True)
    if step.device.shape != step.reference.shape or not np.isin(step.device, np.arange(scores.shape[axis])).all():
        return False
    picked = np.take_along_axis(scores, step.device.astype(np.int64).reshape(best.shape), axis)
    return bool((picked >= best - 2 * np.abs(scores[np.isfinite(scores)]).max(initial=0) / 127).all())


def _honest_db(graph: Graph, step: Step) -> float:
    """The SQNR that plain 8-bit arithmetic would leave this layer. It is infinite for a trace of more bits.

    One scale for all of a layer's weights can cost it more than the limit allows, in a network that still works.
    """
    levels = np.unique(step.device).astype(np.float64)
    if step.own_reference is None or not 1 < len(levels) <= 256 or not np.isfinite(levels).all():
        return math.inf
    spacing = np.diff(levels).min()
    if not _LEAST_STEPS <= np.ptp(levels) / spacing < 256:
        return math.inf
    names = [node.input[1] for node in step.stage.nodes if node.op_type in _WEIGHTED]
    weights = {name: _rounded(graph.constant(name)) for name in names if name in graph.weights}
    result = step.rerun(step.stage.tensor, weights) if weights else step.own_reference
    with np.errstate(all="ignore"):
        on_grid = np.round((result - levels[0]) / spacing) * spacing + levels[0]
        return sqnr_db(step.own_reference.astype(np.float64), on_grid) if np.isfinite(on_grid).all() else math.inf


def _rounded(weights: Array | None) -> Array:
    """Under the coarsest scale in use: one for the tensor, and a power of two."""
    assert weights is not None
    with np.errstate(all="ignore"):
        spacing = 2 ** np.ceil(np.log2(np.abs(weights).max(initial=1e-30) / 127))
        return np.asarray(np.round(weights / spacing) * spacing, weights.dtype)

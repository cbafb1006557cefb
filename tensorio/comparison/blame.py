"""Whether a layer that differs is itself to blame."""

import math

import numpy as np

from .._arrays import Array
from ..checking.graph import Graph
from .arrays import Comparison
from .figures import sqnr_db
from .stages import Step

_MARGIN_DB = 3
# Noise that adds up over sound layers is no fault, until it is about as strong as the signal.
_DROWNED_DB = 1
# Little noise can turn a close decision round, so these are judged only on their own input.
_DECISIONS = {"Softmax", "Sigmoid", "ArgMax", "ArgMin", "TopK"}
_WEIGHTED = {"Conv", "ConvTranspose", "Gemm", "MatMul"}
_LEAST_STEPS = 16  # with fewer, the range is wasted


def fault(
    graph: Graph, step: Step, total: Comparison, own: Comparison | None, after_fault: bool, min_sqnr_db: float
) -> tuple[str | None, str]:
    """The cause and its detail. The cause is None if the layer is not to blame."""
    if own is None:
        return (None, "") if after_fault else (total.cause, total.detail)
    if own.ok:
        decides = any(node.op_type in _DECISIONS for node in step.stage.nodes)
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
    return own.cause, own.detail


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
    result = step.with_weights(weights) if weights else step.own_reference
    with np.errstate(all="ignore"):
        on_grid = np.round((result - levels[0]) / spacing) * spacing + levels[0]
        return sqnr_db(step.own_reference.astype(np.float64), on_grid) if np.isfinite(on_grid).all() else math.inf


def _rounded(weights: Array | None) -> Array:
    """Under the coarsest scale in use: one for the tensor, and a power of two."""
    assert weights is not None
    with np.errstate(all="ignore"):
        spacing = 2 ** np.ceil(np.log2(np.abs(weights).max(initial=1e-30) / 127))
        return np.asarray(np.round(weights / spacing) * spacing, weights.dtype)

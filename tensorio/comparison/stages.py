"""Running the float model from one traced tensor to the next, on its own values and on the device's.

Only tensors that a later stage still reads are kept, so memory stays near that of one run of the model.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._arrays import Array
from .._onnx import reads
from ..checking.graph import Graph
from ..errors import TensorIOError


@dataclass(frozen=True)
class Stage:
    """The nodes that make `tensor` and that no earlier stage has run: what the device fused into one layer."""

    tensor: str
    nodes: list[Any]
    inputs: list[str]
    outputs: list[str]
    spent: list[str]  # not read after this stage


@dataclass(frozen=True)
class Step:
    """A stage's tensor in the float model, from the device's inputs to the stage, and on the device.

    The second is None after a trace that cannot stand in for its tensor, such as one of another shape.
    """

    stage: Stage
    reference: Array
    own_reference: Array | None
    device: Array
    # Any tensor of the stage from the device's inputs, with some weights replaced; valid until the next step.
    rerun: Callable[[str, dict[str, Array]], Array]


def plan(graph: Graph, starts: Iterable[str], tensors: Iterable[str]) -> list[Stage]:
    """One stage for each tensor, in the model's order."""
    known = set(starts)
    parts = []
    for tensor in sorted(tensors, key=lambda name: graph.producer.get(name, -1)):
        nodes = graph.ancestors([tensor], known)
        made = [name for node in nodes for name in node.output if name]
        needed = {name for node in nodes for name in reads(node) if name in known}.difference(made)
        parts.append((tensor, nodes, sorted(needed), made))
        known.update(made)
    stages = []
    read_later: set[str] = set()
    for tensor, nodes, inputs, made in reversed(parts):
        outputs = [name for name in made if name == tensor or name in read_later]
        spent = [name for name in {tensor, *inputs} if name not in read_later]
        stages.append(Stage(tensor, nodes, inputs, outputs, spent))
        read_later.update([tensor, *inputs])
    return stages[::-1]


def run(
    graph: Graph,
    stages: Iterable[Stage],
    feeds: dict[str, Array],
    device_values: Callable[[str, Array, Array | None], Array],
) -> Iterator[Step]:
    """`device_values` reads a tensor's dump, and is given its two references to tell the shape."""
    exact: dict[str, Any] = dict(feeds)
    local: dict[str, Any] = dict(feeds)
    for stage in stages:
        if stage.nodes:
            _advance(graph, stage, exact, local)
        reference = exact[stage.tensor]
        if not isinstance(reference, np.ndarray):
            raise TensorIOError(f"{stage.tensor!r} is no tensor in the model, so its trace cannot be compared")
        own_reference = local.pop(stage.tensor, None)
        device = device_values(stage.tensor, reference, own_reference)
        yield Step(stage, reference, own_reference, device, partial(_rerun, graph, stage, local))
        if device.shape == reference.shape and (np.isfinite(device) | ~np.isfinite(reference)).all():
            with np.errstate(all="ignore"):
                local[stage.tensor] = device.astype(reference.dtype, order="C", copy=False)
        for name in stage.spent:
            del exact[name]
            local.pop(name, None)


def _rerun(graph: Graph, stage: Stage, local: dict[str, Any], tensor: str, weights: dict[str, Array]) -> Array:
    values = {name: local[name] for name in stage.inputs} | weights
    return np.asarray(
        values[tensor] if tensor in values else graph.runner(stage.nodes, values, [tensor])(values)[tensor]
    )


def _advance(graph: Graph, stage: Stage, exact: dict[str, Any], local: dict[str, Any]) -> None:
    compute = graph.runner(stage.nodes, {name: exact[name] for name in stage.inputs}, stage.outputs)
    results = compute(exact)
    exact |= results
    if all(local.get(name) is exact[name] for name in stage.inputs):
        local |= results
    elif all(name in local for name in stage.inputs):
        with suppress(TensorIOError):  # the device's values may be no valid indices or sizes
            local |= compute(local)

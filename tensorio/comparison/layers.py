"""Comparing a folder of layer dumps with the float model, and judging each layer."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import Array
from .._files import PathLike
from ..checking.findings import check_graph
from ..checking.graph import Graph
from ..errors import TensorIOError, about
from ..loading import load
from ..model import Model
from ..qualcomm.results import result_folders
from ..tidl.traces import read_traces
from . import stages
from .arrays import check_limit, compare
from .blame import fault
from .feeding import Feeds, Start, arrangements, candidate_feeds, given_inputs, normalised, read_dump
from .figures import Line
from .pairing import Pairs, Unpaired, advice, pair_qualcomm, pair_tidl
from .results import LayerComparison, NetworkComparison

_CLEAR_ORDER = 0.5  # the share of the other order's error that the right one leaves at most


def compare_layers(
    model: PathLike,
    folder: PathLike,
    inputs: Any = None,
    *,
    min_sqnr_db: float = 20,
    layer_info: PathLike | None = None,
    svg: PathLike | None = None,
    prefix: str | None = None,
    spec: PathLike | Model | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> NetworkComparison:
    """Compare TIDL's layer traces, or a Qualcomm `Result_N` folder, with the ONNX model, and find the first bad layer.

    `inputs` is an array, a file, or a mapping of input names to those; without it the input layer's trace is used.
    `layer_info`, `svg` and `prefix` choose among TIDL's files, and `spec` describes Qualcomm's native codes.
    `progress(done, total)` is called after each layer.
    """
    check_limit(min_sqnr_db)
    graph = Graph.read(model)
    description = spec if spec is None or isinstance(spec, Model) else load(spec)
    pairs, folder = _pair(graph, folder, description, layer_info=layer_info, svg=svg, prefix=prefix)
    given = given_inputs(graph, pairs, inputs)
    candidates = candidate_feeds(graph, pairs, given, description)
    traced_inputs = tuple(name for name in candidates[0].feeds if name not in given)
    plan = stages.plan(graph, candidates[0].feeds, _comparable(graph, pairs, candidates[0].feeds, traced_inputs))

    def fit(start: Start) -> float:
        first = next((number for number, stage in enumerate(plan) if stage.nodes), 0)
        return sum(min(layer.sqnr_db, 200) for layer in _judged(graph, pairs, plan[: first + 1], start, min_sqnr_db))

    start = max(candidates, key=fit) if len(candidates) > 1 else candidates[0]
    graph.set_input_shapes({name: values.shape for name, values in start.feeds.items()})
    layers = []
    for stage, layer in zip(plan, _judged(graph, pairs, plan, start, min_sqnr_db), strict=True):
        layers.append(layer)
        if layer.cause:
            for name in stage.inputs:
                if name in traced_inputs and pairs.dumps[name].unnormalised:
                    raise TensorIOError(
                        f"{pairs.dumps[name].path}: the only trace of input {name!r} is from before inMean and inScale "
                        f"are applied, and {layer.name!r} does not follow from it; "
                        "give the float model's input, after that normalisation, with --input"
                    )
            with suppress(TensorIOError):  # a model that runs may still defeat shape inference
                layers[-1] = replace(layer, findings=check_graph(graph, pairs.target, stage.nodes).findings)
        if progress:
            progress(len(layers), len(plan))
    sources = tuple(path.absolute() for path in (*graph.sources, *pairs.sources))
    untraced = tuple(value.name for value in graph.model.graph.output if value.name not in pairs.dumps)
    return NetworkComparison(
        tuple(layers), tuple(pairs.unpaired), traced_inputs, untraced, folder, min_sqnr_db, sources, start.channels_last
    )


def _pair(graph: Graph, folder: PathLike, description: Model | None, **tidl_options: Any) -> tuple[Pairs, Path]:
    if (found := read_traces(folder, **tidl_options)).traces:
        if description is not None:
            raise TensorIOError(f"{folder}: TIDL's traces take their scales from --svg; leave out --spec")
        pairs = pair_tidl(graph, found)
    else:
        folder = next(iter(result_folders(folder)), folder)
        pairs = pair_qualcomm(graph, Path(folder), description)
    if not pairs.dumps and not pairs.unpaired:
        raise TensorIOError(
            f"{folder}: expected TIDL's traces (*.y, *_float.bin) or Qualcomm's results (Result_N/*.raw), found none"
        )
    if not pairs.dumps:
        raise TensorIOError(
            f"{folder}: no dump could be paired with a tensor of the model, such as {[*graph.producer][:3]}. "
            f"{advice(pairs)}"
        )
    return pairs, Path(folder)


def _comparable(graph: Graph, pairs: Pairs, feeds: Feeds, traced_inputs: tuple[str, ...]) -> list[str]:
    """The paired tensors that the float model can compute. The others join the unpaired."""
    known = graph.computable(feeds)
    missing = [name for name in graph.inputs if name not in feeds]
    tensors = [name for name in pairs.dumps if name in known and name not in traced_inputs]
    beyond = [name for name in pairs.dumps if name not in known]
    if beyond and (not traced_inputs or set(tensors) <= feeds.keys() or set(traced_inputs) <= set(graph.inputs)):
        raise TensorIOError(f"there is no trace of the model's input {missing[0]!r}; give it with --input")
    if set(tensors) <= feeds.keys():
        raise TensorIOError(f"only the input could be paired, so no layer was compared. {advice(pairs)}")
    reason = "it does not follow from the traced input"
    pairs.unpaired += [Unpaired(name, pairs.dumps[name].path.name, reason) for name in beyond]
    return tensors


def _judged(
    graph: Graph, pairs: Pairs, plan: list[stages.Stage], start: Start, min_sqnr_db: float
) -> Iterator[LayerComparison]:
    channels_last: dict[str, bool] = {}
    usually_last = pairs.target == "snpe"  # until a tensor shows the order clearly

    def device_values(tensor: str, reference: Array, own_reference: Array | None) -> Array:
        nonlocal usually_last
        dump = pairs.dumps[tensor]
        values = read_dump(dump, reference.dtype)
        if not reference.size or not (found := arrangements(values, reference.shape, dump.either_order)):
            return values
        guide = reference if own_reference is None or own_reference.shape != reference.shape else own_reference
        last = next(iter(found))
        if len(found) > 1:
            distances = {order: _distance(guide, array) for order, array in found.items()}
            if min(distances.values()) < _CLEAR_ORDER * max(distances.values()):
                usually_last = distances[True] < distances[False]
            last = usually_last
        channels_last[tensor] = last
        return normalised(reference, found[last], min_sqnr_db) if dump.unnormalised else found[last]

    after_fault = False
    for step in stages.run(graph, plan, start.feeds, device_values):
        name = step.stage.tensor
        with about(f"tensor {name!r}"):
            total = compare(step.reference, step.device, min_sqnr_db=min_sqnr_db)
            own = total if step.own_reference is step.reference else None
            if own is None and step.own_reference is not None:
                own = compare(step.own_reference, step.device, min_sqnr_db=min_sqnr_db)
            cause, detail = fault(graph, step, total, own, after_fault, min_sqnr_db, pairs.dumps[name].spacing)
        if cause and (hint := pairs.dumps[name].hint) and (pairs.target == "tidl" or cause == "shape"):
            detail += f"; {hint}"
        after_fault |= cause is not None
        operators = tuple(node.op_type for node in step.stage.nodes if node.op_type != "Constant")
        status = "fault" if cause else "ok" if total.ok else "inherited" if after_fault else "noise"
        yield LayerComparison(name, operators, total, own, status, cause, detail, channels_last.get(name, False))


def _distance(reference: Array, device: Array) -> float:
    """What the best straight line leaves, so that a gain or an offset does not hide the right order."""
    with np.errstate(all="ignore"):
        x, y = (np.nan_to_num(array.astype(np.float64).ravel(), posinf=0, neginf=0) for array in (reference, device))
        return Line.fit(y, x).residual

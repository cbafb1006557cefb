"""Bringing users' inputs and the device's dumps into the shapes and types of the float model."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._arrays import Array, as_array
from .._files import read_npy, reading
from ..checking.graph import Graph, Shape
from ..errors import TensorIOError, about
from ..model import Model
from ..qualcomm.array_files import read_sample
from .figures import Line, agree
from .pairing import Dump, Pairs, described, read_raw

Feeds = dict[str, Array]


class Start(NamedTuple):
    feeds: Feeds
    channels_last: tuple[str, ...]  # the inputs whose files were taken to have their channels last


def arrangements(values: Array, shape: Shape | None, either_order: bool) -> dict[bool, Array]:
    """The values in the model's shape, keyed by whether that takes their channels to be last. There may be none."""
    if shape is None:
        return {False: values}
    found = {}
    if (direct := _fitted(values, shape)) is not None:
        found[False] = direct
    if either_order and len(shape) > 2 and (last := _fitted(values, (shape[0], *shape[2:], shape[1]))) is not None:
        moves = last.shape[-1] > 1 and math.prod(last.shape[1:-1]) > 1
        if moves or not found:
            found[True] = np.moveaxis(last, -1, 1)
    return found


def _fitted(values: Array, shape: Shape) -> Array | None:
    """Axes of size 1 come and go, and a flat array takes any shape of its size. Nothing else is reshaped."""
    aligned = ((1,) * len(shape) + values.shape)[values.ndim :]
    if math.prod(aligned) == values.size and all(want in (None, got) for want, got in zip(shape, aligned, strict=True)):
        return values.reshape(aligned)
    if shape.count(None) > 1:
        shape = (shape[0] or 1, *shape[1:])
    rest = values.size // math.prod(filter(None, shape))
    closed = [rest if length is None else length for length in shape]
    if shape.count(None) > 1 or math.prod(closed) != values.size:
        return None
    lengths = tuple(length for length in closed if length != 1)
    # Older traces have too few fields for every axis, and merge the outer ones.
    merged = len(lengths) > values.ndim and values.shape[-1] == closed[-1]
    return values.reshape(closed) if values.ndim == 1 or merged or values.squeeze().shape == lengths else None


def read_dump(dump: Dump, dtype: np.dtype[Any]) -> Array:
    """The dump of a tensor that has this type in the model."""
    values = dump.read()
    if dtype.kind in "iu" and values.dtype == np.float32:
        bits = values.view(np.int32)
        if bits.min() > -(1 << 23) and bits.max() < 1 << 23:  # as floats these are no whole numbers, so they are raw
            return bits
    return values


def given_inputs(graph: Graph, pairs: Pairs, inputs: Any) -> dict[str, Any]:
    """Each array or path that the user gave, by the input's name."""
    if inputs is None:
        return {}
    if isinstance(inputs, str | os.PathLike) and Path(inputs).suffix.lower() == ".npz":
        pairs.sources.append(Path(inputs))
        inputs = read_sample(Path(inputs))
    if not isinstance(inputs, Mapping):
        if len(graph.inputs) != 1:
            raise TensorIOError(f"the model has the inputs {graph.inputs}; name each, as in --input NAME=FILE")
        return {graph.inputs[0]: inputs}
    if unknown := [name for name in inputs if name not in graph.inputs]:
        raise TensorIOError(f"the model has no input {unknown[0]!r}; choose among {graph.inputs}")
    return dict(inputs)


def candidate_feeds(graph: Graph, pairs: Pairs, given: dict[str, Any], description: Model | None) -> list[Start]:
    """What the float model starts from: the given inputs, and the traces of input layers for the rest.

    There are two candidates where a headerless file may have its channels first or last.
    """
    options = {}
    for name, source in given.items():
        with about(f"input {name!r}"):
            values, either_order = _given(source, name, pairs, description)
            _check_exact(values, graph.dtype(name))
            options[name] = _feeds(graph, name, values, either_order)
    for name, dump in pairs.dumps.items():
        is_start = name in graph.inputs or (dump.is_input and name not in graph.computable(options))
        if is_start and name not in given:
            values = read_dump(dump, graph.dtype(name))
            with about(f"{dump.path}, the trace of input {name!r}"):
                options[name] = _feeds(graph, name, values, dump.either_order)
    count = max(map(len, options.values()), default=1)
    starts = []
    for choice in range(count):
        chosen = {name: feeds[min(choice, len(feeds) - 1)] for name, feeds in options.items()}
        moved = tuple(name for name, (last, _) in chosen.items() if last)
        starts.append(Start({name: values for name, (_, values) in chosen.items()}, moved))
    return starts


def _check_exact(values: Array, dtype: np.dtype[Any]) -> None:
    with np.errstate(all="ignore"):
        if dtype.kind in "iub" and (changed := values[values.astype(dtype) != values]).size:
            raise TensorIOError(
                f"the model takes {dtype}, which cannot hold {changed.size} of the values, such as {changed[0]}; "
                "give the whole numbers that the device was given"
            )


def normalised(reference: Array, device: Array, min_sqnr_db: float) -> Array:
    """An input from before inMean and inScale, after the straight line per channel that makes it the reference.

    It comes back as it is if there are no such lines.
    """
    if device.shape != reference.shape or not (np.isfinite(device).all() and np.isfinite(reference).all()):
        return device
    expected, found = (np.atleast_2d(array).astype(np.float64) for array in (reference, device))
    for axis in (1, -1) if reference.ndim > 2 else (0,):  # the model may have its channels last
        mapped = np.empty_like(found)
        for x, y, result in zip(*(np.moveaxis(array, axis, 0) for array in (found, expected, mapped)), strict=True):
            line = Line.fit(x, y)
            result[...] = line.gain * x + line.offset
        if agree(expected, mapped, min_sqnr_db):
            return mapped.reshape(reference.shape)
    return device


def _given(source: Any, name: str, pairs: Pairs, description: Model | None) -> tuple[Array, bool]:
    if not isinstance(source, str | os.PathLike):
        return as_array(source), False
    pairs.sources.append(Path(source))
    if Path(source).suffix.lower() in (".raw", ".bin"):
        return read_raw(source, described(description, name)), pairs.target == "snpe"
    with reading(source) as file:
        return as_array(read_npy(file)), False


def _feeds(graph: Graph, name: str, values: Array, either_order: bool) -> list[tuple[bool, Array]]:
    shape, dtype = graph.shape(name), graph.dtype(name)
    if not values.size or not (found := arrangements(values, shape, either_order)):
        raise TensorIOError(
            f"expected shape {str(shape).replace('None', '?')}, found {values.shape}; "
            "give --input an .npy file in the float model's shape and axis order"
        )
    with np.errstate(all="ignore"):
        return [(last, array.astype(dtype, order="C")) for last, array in found.items()]

"""`input_list.txt` and the `.raw` files that it lists."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._arrays import as_array
from .._files import PathLike, read_text, reading
from .._value import expect
from ..errors import TensorIOError, about
from ..model import Model
from ..spec import TensorSpec
from .buffers import file_spec
from .folders import adding
from .names import clean_name, file_stems, find_name

LIST_NAME = "input_list.txt"
_UNLISTABLE = re.compile(r"\s|:=|^[#%]|^$")


class InputList(NamedTuple):
    """Each run maps an input's name, or its position where the line has no names, to its path as written."""

    runs: list[dict[str | int, str]]
    output_layers: list[str]
    output_tensors: list[str]


def read_input_list(path: PathLike) -> InputList:
    """Read a list for snpe-net-run, qnn-net-run or the quantisers."""
    listed = InputList([], [], [])
    with reading(path) as file:
        for number, line in enumerate(map(str.strip, read_text(file).split("\n")), 1):
            with about(f"line {number}"):
                if line.startswith(("#", "%")):
                    names = listed.output_layers if line[0] == "#" else listed.output_tensors
                    if names or listed.runs:
                        raise TensorIOError(f"{line[0]} is no comment: it names outputs, once, above the first run")
                    names += line[1:].split()
                elif line:
                    listed.runs.append(_run(line, listed.runs[0] if listed.runs else None))
        if not listed.runs:
            raise TensorIOError("expected a line of .raw paths for each run, found none")
    return listed


def _run(line: str, first: dict[str | int, str] | None) -> dict[str | int, str]:
    if re.search(r'["\0]|\.raw[,;]', line, re.IGNORECASE):
        raise TensorIOError(f"expected paths with blanks between them, and no quotes or commas; found {line!r:.80}")
    run: dict[str | int, str] = {}
    for position, entry in enumerate(line.split()):
        name, named, path = entry.rpartition(":=")
        if not path or (named and (not name or name in run)):
            raise TensorIOError(f"expected path or name:=path, each name once and without blanks, found {entry!r:.80}")
        run[name or position] = path
    if len({type(key) for key in run}) > 1:
        raise TensorIOError("expected a name on every entry or on none; a path cannot hold blanks")
    if first is None:
        return run
    if len(run) == len(first) and 0 in run:  # only the first line needs the names
        return dict(zip(first, run.values(), strict=True))
    if run.keys() != first.keys():
        raise TensorIOError(
            f"expected the inputs {list(first)} as in the first run, found {list(run)}; "
            "a path cannot hold blanks, and the list has no title"
        )
    return run


def write_inputs(
    folder: PathLike,
    model: Model,
    samples: Iterable[Any],
    *,
    native: bool = False,
    axes: str | None = None,
    prefix: str = "",
    outputs: Sequence[str] = (),
    labels: Sequence[object] = (),
) -> Path:
    """Write each sample's `.raw` files and `input_list.txt` into `folder`, and return the list's path.

    A sample is the float model's array, or a mapping from input names to arrays. `samples` is read once, one at a
    time, so `tqdm(samples)` shows progress. The files hold float32, or with `native` each tensor's own type. `axes`
    is the order of the arrays for inputs with such axes. The list's paths are relative to `folder`, after `prefix`.
    `outputs` are the tensors that snpe-net-run is to write. `labels` are what errors call the samples.
    """
    expect(model, Model, "model")
    expect(prefix, str, "prefix")
    specs = list(model.inputs)
    if not specs:
        raise TensorIOError("the model has no inputs to write")
    stems, keys = file_stems(model.inputs.names), _keys(model.inputs.names)
    stored = [file_spec(spec, native) for spec in specs]
    orders = axes_for(specs, axes)
    prefix = prefix and f"{prefix.rstrip('/')}/"
    outputs = [outputs] if isinstance(outputs, str) else outputs
    if unlistable := [text for text in (f"{prefix}file", *outputs) if _UNLISTABLE.search(text)]:
        raise TensorIOError(f"an input list cannot quote blanks, := or a leading # or %, found {unlistable[0]!r}")
    lines = []
    with adding(folder, [*stems, LIST_NAME]) as draft:
        for stem in stems:
            (draft / stem).mkdir()
        for number, sample in enumerate(_each(samples, specs)):
            paths = [f"{stem}/{number:06}.raw" for stem in stems]
            with about(labels[number] if number < len(labels) else f"sample {number}"):
                for array, spec, order, path in zip(_arrays(sample, specs), stored, orders, paths, strict=True):
                    (draft / path).write_bytes(spec.pack(array, axes=order).data)
            lines.append(" ".join(f"{key}{prefix}{path}" for key, path in zip(keys, paths, strict=True)))
        if not lines:
            raise TensorIOError("an input list needs at least one sample, found none")
        heading = [f"%{' '.join(outputs)}"] if outputs else []
        (draft / LIST_NAME).write_bytes("\n".join([*heading, *lines, ""]).encode(errors="replace"))
    return Path(folder, LIST_NAME)


def axes_for(specs: Sequence[TensorSpec], axes: str | None) -> list[str | None]:
    """`axes` for the tensors that have all its letters. If none has, each gets it, and so reports the mismatch."""
    expect(axes or "", str, "axes")
    suits = [set(axes or "") <= set(spec.layout.axes or "") for spec in specs]
    return [axes if suit or not any(suits) else None for suit in suits]


def _keys(names: list[str]) -> list[str]:
    """What stands before each input's path in a line."""
    if len(names) == 1:
        return [""]
    keys = [f"{clean_name(name) if _UNLISTABLE.search(name) else name}:=" for name in names]
    if ":=" in keys or len(set(keys)) < len(keys):
        raise TensorIOError(f"an input list needs a different name for each input, found {names}")
    return keys


def _each(samples: Any, specs: list[TensorSpec]) -> Iterable[Any]:
    if isinstance(samples, Mapping) or (isinstance(samples, np.ndarray) and samples.size == specs[0].layout.size):
        return [samples]
    if isinstance(samples, str) or not np.iterable(samples):
        raise TensorIOError(f"samples must be a list or other iterable of arrays, found {type(samples).__name__}")
    return samples


def _arrays(sample: Any, specs: list[TensorSpec]) -> list[Any]:
    """A sample's array for each input."""
    names = [spec.name for spec in specs]
    if not isinstance(sample, Mapping):
        if len(specs) > 1:
            raise TensorIOError(f"the model has the inputs {names}, so a sample must map each name to its array")
        sample = {names[0]: sample}
    given = {find_name(str(key), names): array for key, array in sample.items()}
    if len(sample) != len(names) or given.keys() != set(names):
        raise TensorIOError(f"expected an array for each of {names}, found {list(sample)}")
    arrays = [as_array(given[name]) for name in names]
    for spec, array in zip(specs, arrays, strict=True):
        if array.dtype.kind != "f" and spec.encoding is not None and not spec.encoding.is_identity:
            raise TensorIOError(
                f"{spec.label}: expected floats, found {array.dtype}, which could be codes or values; "
                'give values with .astype("float32")'
            )
    return arrays

"""Pairing a vendor's dumps with a model's tensors, by exact name after the vendor's known renamings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from .._arrays import Array
from .._files import PathLike, reading
from ..checking.graph import Graph
from ..errors import TensorIOError
from ..model import Model
from ..qualcomm import buffers
from ..qualcomm.names import clean_name
from ..qualcomm.results import raw_files
from ..spec import TensorSpec
from ..tidl.scales import ORIGINAL
from ..tidl.traces import Traces

_NET_FORMAT = "_netFormat"
_NATIVE = "_native"
_NO_SUCH_TENSOR = "the model has no tensor of this name"


@dataclass(frozen=True)
class Dump:
    """The device's values of one tensor, still on disk."""

    path: Path
    read: Callable[[], Array]  # flat if the file says nothing of its shape
    either_order: bool  # channels may come last without that being a fault
    is_input: bool = False
    hint: str = ""  # what else may be behind a difference
    unnormalised: bool = False  # an input from before inMean and inScale
    spacing: float = 0  # between neighbouring codes' values; 0 if not known


@dataclass(frozen=True)
class Unpaired:
    """A dump that was not compared."""

    name: str
    file: str
    reason: str


@dataclass
class Pairs:
    target: str  # whose rules apply
    sources: list[Path]
    dumps: dict[str, Dump] = field(default_factory=dict)  # by the ONNX tensor's name
    unpaired: list[Unpaired] = field(default_factory=list)

    def add(self, tensor: str | None, name: str, dump: Dump, reason: str = _NO_SUCH_TENSOR) -> None:
        """The first dump of a tensor wins."""
        if tensor is not None and tensor not in self.dumps:
            self.dumps[tensor] = dump
        else:
            reason = reason if tensor is None else f"{tensor!r} is taken from {self.dumps[tensor].path.name}"
            self.unpaired.append(Unpaired(name, dump.path.name, reason))


def advice(pairs: Pairs) -> str:
    """Why dumps were left over, each reason once, and what to look at if names are the trouble."""
    examples = {item.reason: item.name for item in reversed(pairs.unpaired)}
    sentences = [f"{name!r}: {reason}" for reason, name in reversed(examples.items())][:3]
    if _NO_SUCH_TENSOR in examples or not examples:
        sentences.append("Check that this is the model that was converted, and that all layers were dumped")
    return ". ".join(sentences)


def pair_tidl(graph: Graph, found: Traces) -> Pairs:
    pairs = Pairs("tidl", found.sources)
    tensors, names = {*graph.inputs, *graph.producer}, {trace.name for trace in found.traces}

    def renamed(name: str | None) -> tuple[int, str | None]:
        """How far the name is from the model's, and the tensor."""
        bare = (name or "").removesuffix(_NET_FORMAT)
        spellings = enumerate((name, bare, bare.removesuffix(ORIGINAL)))
        return next(((distance, tensor) for distance, tensor in spellings if tensor in tensors), (0, None))

    for trace in sorted(found.traces, key=lambda trace: renamed(trace.name)[0]):
        distance, tensor = renamed(trace.name)
        kind = trace.layer.kind if trace.layer else ""
        converted = kind == "TIDL_DataConvertLayer" or f"{trace.name}{_NET_FORMAT}" in names
        is_input = trace.data_id == 0 or kind == "TIDL_DataLayer"
        hint = "this trace is from before inMean and inScale are applied" * (distance == 2)
        unnormalised = distance == 2 and (is_input or tensor in graph.inputs)
        scale = trace.layer.scale if trace.layer else None
        dump = Dump(trace.path, trace.read, converted, is_input, hint, unnormalised, 1 / scale if scale else 0)
        if trace.name is None:
            pairs.add(None, f"data id {trace.data_id}", dump, "the layer list has no such data id")
        elif not trace.readable:
            pairs.add(None, trace.name, dump, "the codes' type and scale are not known; give the picture with --svg")
        else:
            pairs.add(tensor, trace.name, dump)
    return pairs


def pair_qualcomm(graph: Graph, folder: Path, description: Model | None) -> Pairs:
    files = raw_files(folder)
    pairs = Pairs("snpe", [*files.values(), *(description.sources if description else ())])
    tensors = {*graph.inputs, *graph.producer}
    spellings: dict[str, set[str]] = {}
    for name in tensors:
        for spelling in (clean_name(name), name.lstrip("/")):  # a leading slash is lost in a path
            spellings.setdefault(spelling, set()).add(name)

    def meanings(name: str) -> set[str]:
        return {name} if name in tensors else spellings.get(name, set())

    for stored, path in sorted(files.items(), key=lambda item: (item[0] not in tensors, item[0].endswith(_NATIVE))):
        name = stored if meanings(stored) else stored.removesuffix(_NATIVE)
        found = meanings(name)
        spec = described(description, name, *found)
        hint = "" if spec else "if the file holds native codes, describe them with --spec"
        dump = Dump(path, partial(read_raw, path, spec, native=name != stored), either_order=True, hint=hint)
        if len(found) > 1:
            pairs.add(None, stored, dump, f"it could be any of {sorted(found)}; rename them in the model")
        elif found and name != stored and spec is None:
            pairs.add(None, stored, dump, "the type and scale of native codes are not known; give them with --spec")
        else:
            pairs.add(next(iter(found), None), stored, dump)
    return pairs


def described(description: Model | None, *names: str) -> TensorSpec | None:
    """The spec of the tensor that has one of these names, as they are or cleaned."""
    if description is None:
        return None
    tensors = description.tensors
    return next((tensors[name] for name in (*names, *map(clean_name, names)) if name in tensors), None)


def read_raw(path: PathLike, spec: TensorSpec | None, native: bool = False) -> Array:
    """A headerless file: float32, unless its name or its size says that it holds the spec's own type."""
    with reading(path) as file:
        size = file.stat().st_size
        if spec is None:
            if size % 4 or not size:
                raise TensorIOError(f"expected float32 values, found {size} bytes; describe native codes with --spec")
            return np.fromfile(file, np.float32)
    return buffers.read_raw(path, spec, native=native or (size == spec.nbytes and spec.dtype.itemsize != 4))

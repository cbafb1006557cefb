"""The layer traces that TIDL writes at a raised trace level."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .._arrays import Array
from .._files import PathLike, head, reading
from ..encoding import Encoding
from ..errors import TensorIOError
from ..layout import Layout
from ..spec import TensorSpec
from .graph import Layer, read_graph, read_layer_info

# The prefix is free text, so names are read from the right, and the scheme with most fields is tried first.
_SCHEMES = [
    re.compile(rf"(.*)(\d{{4}})_({leading}\d{{5,}})_(\d{{5,}})x(\d{{5,}})(\.y|_float\.bin)", re.ASCII)
    for leading in (r"(?:\d{4,5}_){3}", r"\d{5,}_", "")
]
_FLOAT32 = np.dtype(np.float32)


@dataclass(frozen=True)
class Trace:
    """One layer's output on disk. `name` is None if no list has its data id, and `layer` if there is no picture."""

    path: Path
    data_id: int
    shape: tuple[int, ...]
    name: str | None
    layer: Layer | None

    @property
    def holds_codes(self) -> bool:
        return self.path.suffix == ".y"

    @property
    def readable(self) -> bool:
        """Codes need the type and the scale that only the graph picture has."""
        return not self.holds_codes or (self.layer is not None and self.layer.dtype is not None)

    def read(self) -> Array:
        """The values, in the shape that the file's name gives."""
        with reading(self.path) as file:
            if not self.readable:
                raise TensorIOError("the type and scale of these codes are in the graph picture; give <net>.svg")
            stated = None if self.layer is None else self.layer.dtype
            # Any 4-byte tensor is written as it is, under the name _float.bin too.
            dtype = stated if stated is not None and (self.holds_codes or stated.itemsize == 4) else _FLOAT32
            if (size := file.stat().st_size) != (expected := math.prod(self.shape) * dtype.itemsize):
                raise TensorIOError(
                    f"expected {expected} bytes, {self.shape} of {dtype}, found {size}; "
                    "copy the trace again, and check that the graph picture is of the same import"
                )
            stored = np.fromfile(file, dtype)
            if dtype != _FLOAT32 and self.layer is not None and self.layer.scale is not None:
                encoding = Encoding.tidl(tensor_scale=self.layer.scale, zero_point=self.layer.zero_point)
                stored = TensorSpec(Layout(stored.shape, dtype), encoding).unpack(stored)
            return stored.reshape(self.shape)


@dataclass(frozen=True)
class Traces:
    """A folder's traces by data id. `sources` are all the files that belong to them."""

    traces: list[Trace]
    sources: list[Path]


def read_traces(
    folder: PathLike, *, layer_info: PathLike | None = None, svg: PathLike | None = None, prefix: str | None = None
) -> Traces:
    """Find the `.y` and `_float.bin` files of one run, of which there may be none. No values are read yet.

    The layer list and the graph picture are looked for in the folder and two levels below it. A layer that has both
    files is read from its floats, which have the scale that was in force at run time.
    """
    with reading(folder) as root:
        matches = {path: match for path in sorted(root.iterdir()) if (match := _parse(path.name))}
        if not matches:
            return Traces([], [])
        prefix = _chosen_prefix(sorted({match[1] for match in matches.values()}), prefix)
        layer_info = layer_info or _only(_near(root, "*layer_info.txt"), "layer lists", "--layer-info")
        svg = svg or _picture(root, layer_info)
        if layer_info is None and svg is None:
            raise TensorIOError(
                "the traces' names are in <net>.layer_info.txt, which is not here; "
                "copy it from the import's tempDir, or give it with --layer-info"
            )
    layers = {} if svg is None else {layer.data_id: layer for layer in reversed(read_graph(svg, layer_info))}
    names = {data_id: layer.name for data_id, layer in layers.items()}
    names |= {} if layer_info is None else read_layer_info(layer_info)
    found: dict[int, Trace] = {}
    for path, match in matches.items():
        if match[1] == prefix:
            data_id, shape = int(match[2]), (*map(int, match[3].split("_")), int(match[5]), int(match[4]))
            trace = Trace(path, data_id, shape, names.get(data_id), layers.get(data_id))
            other = found.setdefault(data_id, trace)
            if other.shape != shape:
                raise TensorIOError(
                    f"{other.path} and {path.name} have one data id and two shapes; "
                    "the folder holds traces of two networks, so empty it and run again"
                )
            found[data_id] = trace if other.holds_codes else other
    descriptions = [Path(path) for path in (layer_info, svg) if path is not None]
    return Traces([found[data_id] for data_id in sorted(found)], [*matches, *descriptions])


def _parse(name: str) -> re.Match[str] | None:
    return next(filter(None, (scheme.fullmatch(name) for scheme in _SCHEMES)), None)


def _chosen_prefix(prefixes: list[str], wanted: str | None) -> str:
    if wanted is None and len(prefixes) == 1:
        return prefixes[0]
    if wanted is None or wanted not in prefixes:
        raise TensorIOError(f"each subgraph or core has its own traces; choose with --prefix among {prefixes}")
    return wanted


def _near(root: Path, pattern: str) -> list[Path]:
    """The files of the shallowest level that has any."""
    return next(filter(None, (sorted(root.glob("*/" * depth + pattern)) for depth in range(3))), [])


def _only(paths: list[Path], what: str, option: str) -> Path | None:
    if len(paths) > 1:
        raise TensorIOError(f"found {len(paths)} {what}; choose with {option} among {', '.join(map(str, paths))}")
    return next(iter(paths), None)


def _picture(root: Path, layer_info: PathLike | None) -> Path | None:
    if layer_info is not None and (beside := Path(str(layer_info).removesuffix(".layer_info.txt") + ".svg")).is_file():
        return beside
    # The tools leave other pictures in the same folder.
    pictures = [path for path in _near(root, "*.svg") if re.search(rb"Layer \d+\b.*TIDL_", head(path, 1 << 16))]
    return _only(pictures, "graph pictures", "--svg")

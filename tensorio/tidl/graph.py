"""The layers of an imported network, from the importer's graph picture and its layer list."""

import html
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._files import PathLike, read_text, reading
from ..errors import TensorIOError, about
from ..spec import TensorSpec
from . import geometry
from .scales import NORMALISED_NAME, UNKNOWN_NORMALISATION

_TYPES = {
    "TIDL_UnsignedChar": "uint8",
    "TIDL_SignedChar": "int8",
    "TIDL_UnsignedShort": "uint16",
    "TIDL_SignedShort": "int16",
    "TIDL_UnsignedWord": "uint32",
    "TIDL_SignedWord": "int32",
    "TIDL_SinglePrecFloat": "float32",
    "TIDL_UnsignedDoubleWord": "uint64",
    "TIDL_SignedDoubleWord": "int64",
    "TIDL_Bool": "uint8",
}
_CUT_NAME_LENGTH = 50

# Only nodes: an edge's title repeats two layers' text. No XML parser is used, so no entity is ever expanded.
_NODE = re.compile(r"""class=["']node["'][^<>]*>\s*<title>([^<]*)</title>""")
_CURRENT = re.compile(r'Layer (\d{1,9}): (\w+) "(.*)"')
_EARLY = re.compile(r"Layer (\d{1,9}) Data ID: (\d{1,9}): (\w+) ?(.*)")
_INTEGERS = r"(\d{1,18}(?: *[,x] *\d{1,18}){0,7})(?![\d,x])"


@dataclass(frozen=True)
class Layer:
    """One layer's output. Pads and pitches count elements. Early pictures have no type and no scale."""

    index: int
    data_id: int  # what trace files and the descriptor refer to
    kind: str
    name: str
    shape: tuple[int, ...]  # (N, C, H, W) or (N, DIM1, DIM2, C, H, W)
    dtype: np.dtype[Any] | None
    pad_top: int
    pad_left: int
    channel_pitch: int
    line_pitch: int
    scale: float | None
    zero_point: int
    inputs: tuple[int, ...]  # data ids

    def spec(self, **others: Any) -> TensorSpec:
        """The layer's padded buffer; `.vendor` has the descriptor's fields. Keywords are those of `tidl.spec`."""
        if self.dtype is None and "dtype" not in others:
            raise TensorIOError(f"layer {self.name!r}: an early SDK's picture has no element type; give dtype=")
        batches, *dims, channels, height, width = self.shape
        fields = {"width": width, "height": height, "channels": channels, "batches": batches, "name": self.name}
        fields |= {"pad_left": self.pad_left, "pad_top": self.pad_top, "channel_pitch": self.channel_pitch}
        fields |= {
            "pad_right": self.line_pitch - width - self.pad_left,
            **dict(zip(("dim1", "dim2"), dims, strict=False)),
        }
        arguments: dict[str, Any] = {
            "dtype": self.dtype,
            "tensor_scale": self.scale or 1,
            "zero_point": self.zero_point,
        }
        spec = geometry.spec(**{**fields, **arguments, **others})
        unscaled = NORMALISED_NAME.search(self.name) and not {"in_mean", "in_scale"} & others.keys()
        return spec.replace(encoding=UNKNOWN_NORMALISATION) if unscaled else spec


def read_layer_info(path: PathLike) -> dict[int, str]:
    """Each data id's name, from `<net>.layer_info.txt`."""
    with reading(path) as file:
        lines = [(number, line.split()) for number, line in enumerate(read_text(file).split("\n"), 1) if line.strip()]
        if not lines:
            raise TensorIOError("expected lines of `layerIndex dataId name`, found an empty file")
        # Names can be numbers too, so the core's column shows only in that every line has it.
        start = 3 if all(len(words) > 3 and words[2].isdecimal() for _, words in lines) else 2
        names: dict[int, str] = {}
        for number, words in lines:
            if not re.fullmatch(r"\d{1,9} \d{1,9}", " ".join(words[:2])):
                raise TensorIOError(f"line {number}: expected `layerIndex dataId name`, found {' '.join(words)!r:.80}")
            names.setdefault(int(words[1]), " ".join(words[start:]))  # output layers repeat id 0
        return names


def read_graph(path: PathLike, layer_info: PathLike | None = None) -> list[Layer]:
    """The layers that have an output, from `<net>.svg`.

    The picture cuts long names. Whole ones come from `layer_info`, by default the list beside the picture.
    """
    with reading(path) as file:
        beside = Path(file).with_suffix(".layer_info.txt")
        layer_info = beside if layer_info is None and beside.is_file() else layer_info
        names = {} if layer_info is None else read_layer_info(layer_info)
        text = read_text(file)
        try:
            titles = [html.unescape(title).replace("\xa0", " ").strip() for title in _NODE.findall(text)]
        except ValueError:  # from int()
            raise TensorIOError("expected a code such as &#10;, found thousands of digits; copy it again") from None
        layers = [layer for title in titles if (layer := _layer(title, names))]
        if not layers:
            raise TensorIOError("expected the importer's graph picture (<net>.svg), found no layer in it")
        if "</svg>" not in text:
            raise TensorIOError("the picture ends before </svg>, so layers are missing; copy it again")
        return sorted(layers, key=lambda layer: layer.index)


def _layer(title: str, names: dict[int, str]) -> Layer | None:
    fields: dict[str, Any]
    with about(title.partition("\n")[0][:80]):
        if early := _EARLY.match(title):
            fields = _early_fields(title) | {"data_id": int(early[2]), "kind": early[3], "name": early[4].strip()}
        elif (current := _CURRENT.match(title)) and re.search(r"\n *Outputs:\s*\[", title):
            fields = _current_fields(title) | {"kind": current[2], "name": current[3]}
        else:
            return None
        if len(fields["shape"]) not in (4, 6):
            raise TensorIOError(f"expected 4 or 6 dimensions, found {fields['shape']}")
        whole = names.get(fields["data_id"], "")
        if len(fields["name"]) >= _CUT_NAME_LENGTH - 1 and whole.startswith(fields["name"]):
            fields["name"] = whole
        return Layer(index=int(title.split()[1].rstrip(":")), **fields)


def _early_fields(title: str) -> dict[str, Any]:
    shape = _integers(title, "Output Dimensions")
    pad_left, pad_top = _integers(title, "PadCR", 2)
    return {
        "shape": shape,
        "dtype": None,
        "pad_top": pad_top,
        "pad_left": pad_left,
        "channel_pitch": _integers(title, "Ch Pitch", 1)[0],
        "line_pitch": pad_left + shape[-1],
        "scale": None,
        "zero_point": 0,
        "inputs": (),
    }


def _current_fields(title: str) -> dict[str, Any]:
    before, _, output = title.rpartition("Outputs:")  # a convolution has a padH/W of its own before this
    type_name = _field(output, "elementType", r"(\w+)")
    if type_name not in _TYPES:
        raise TensorIOError(f"expected an elementType among {', '.join(_TYPES)}, found {type_name}")
    pad_top, pad_left = _integers(output, "padH/W", 2)
    *_, channel_pitch, line_pitch = 0, *_integers(output, "pitch")
    return {
        "data_id": _integers(output, "[", 1)[0],
        "shape": _integers(output, "dims"),
        "dtype": np.dtype(_TYPES[type_name]),
        "pad_top": pad_top,
        "pad_left": pad_left,
        "channel_pitch": channel_pitch,
        "line_pitch": line_pitch,
        "scale": float(_field(output, "tensorScale", r"(-?(?:\d+(?:\.\d*)?(?:e[-+]?\d+)?|inf|nan))")),
        "zero_point": int(_field(output, "tensorZeroPoint", r"(-?\d{1,18})")) if "tensorZeroPoint=" in output else 0,
        "inputs": tuple(int(n) for n in re.findall(r"\[(\d{1,9})\]", before.partition("Inputs:")[2])),
    }


def _field(text: str, label: str, value: str) -> str:
    if not (match := re.search(rf"(?<!\w){re.escape(label)}[ :=\[]*{value}", text)):
        raise TensorIOError(
            f"the picture has no readable {label!r} for this layer; it is damaged or of an unknown style"
        )
    return match[1]


def _integers(text: str, label: str, count: int | None = None) -> tuple[int, ...]:
    numbers = tuple(int(number) for number in re.split("[,x]", _field(text, label, _INTEGERS)))
    if count not in (None, len(numbers)):
        raise TensorIOError(f"expected {count} numbers in a field, found {numbers}")
    return numbers

"""tensorio's own file format: the constructors' keywords as JSON."""

import json
import math
import re
from typing import Any

from .encoding import IDENTITY, Encoding, shortest
from .errors import TensorIOError, about
from .layout import Layout
from .model import Model
from .spec import TensorSpec

FORMAT = "tensorio"
VERSION = 1

_LAYOUT_KEYS = (
    "shape",
    "dtype",
    "axes",
    "strides",
    "offset",
    "nbytes",
    "spare_bytes",
    "pad_value",
    "order",
    "align",
    "block",
)
_ENCODING_KEYS = (*IDENTITY, "axis", "rounding", "code_range", "unknown_reason")
_LIST_OF_NUMBERS = re.compile(r"\[\n[-+.,\de\s]*\]")  # no string holds a raw newline


def dumps(model: Model) -> str:
    try:
        text = json.dumps(to_document(model), indent=2, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise TensorIOError(f"a tensor's vendor fields must be plain JSON values to be saved: {error}") from None
    return _LIST_OF_NUMBERS.sub(lambda match: f"[{' '.join(match[0][1:-1].split())}]", text) + "\n"


def to_document(model: Model) -> dict[str, Any]:
    sides = {side: [_tensor_to_document(spec) for spec in getattr(model, side)] for side in ("inputs", "outputs")}
    return {"format": FORMAT, "version": VERSION, **sides}


def is_ours(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def from_document(document: dict[str, Any]) -> Model:
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise TensorIOError(f'expected "version": {VERSION}, found {version!r}')
    if version > VERSION:
        raise TensorIOError(
            f"the file has format version {version}, and this tensorio reads up to {VERSION}; upgrade it"
        )
    _section(document, ("format", "version", "inputs", "outputs"))
    sides = []
    for side in ("inputs", "outputs"):
        if not isinstance(tensors := document.get(side, []), list):
            raise TensorIOError(f'"{side}" must be a list of tensors, found {tensors!r:.60}')
        sides.append([_tensor_from_document(tensor, f"{side}[{i}]") for i, tensor in enumerate(tensors)])
    return Model(sides[0], sides[1])


def _tensor_to_document(spec: TensorSpec) -> dict[str, Any]:
    layout = {key: value for key, value in spec.layout._arguments().items() if value is not None}
    layout["dtype"] = spec.dtype.name
    if not math.isfinite(spec.layout.pad_value):
        layout["pad_value"] = str(spec.layout.pad_value)
    encoding = spec.encoding and {
        key: shortest(value) for key, value in spec.encoding._arguments().items() if value is not None
    }
    return {"name": spec.name, "layout": layout, "encoding": encoding, "vendor": dict(spec.vendor)}


def _tensor_from_document(tensor: Any, place: str) -> TensorSpec:
    with about(place):
        tensor = _section(tensor, ("name", "layout", "encoding", "vendor"), required=("layout",))
        with about("layout"):
            layout = _section(tensor["layout"], _LAYOUT_KEYS, required=("shape", "dtype"))
            if layout.get("pad_value") in ("nan", "inf", "-inf"):
                layout["pad_value"] = float(layout["pad_value"])
            placed = Layout(**layout)
        with about("encoding"):
            encoding = (
                None if tensor.get("encoding") is None else Encoding(**_section(tensor["encoding"], _ENCODING_KEYS))
            )
        return TensorSpec(placed, encoding, tensor.get("name", ""), vendor=tensor.get("vendor"))


def _section(section: Any, allowed: tuple[str, ...], required: tuple[str, ...] = ()) -> dict[str, Any]:
    """A misspelt key would silently leave its default in place, so none is passed over."""
    if not isinstance(section, dict):
        raise TensorIOError(f"expected an object with the keys {', '.join(allowed)}, found {section!r:.60}")
    if unknown := [key for key in section if key not in allowed]:
        raise TensorIOError(f"found the key {unknown[0]!r}; the keys here are {', '.join(allowed)}")
    if missing := [key for key in required if key not in section]:
        raise TensorIOError(f"the key {missing[0]!r} is missing")
    return dict(section)

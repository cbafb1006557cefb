"""One tensor of a converted model, however its file spells it, as a spec."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .._describing import UNKNOWN_ORDER, Shapes, check_names
from .._native import integers
from ..encoding import Encoding
from ..errors import TensorIOError, about
from ..layout import Layout
from ..model import Model
from ..spec import TensorSpec
from .ranges import Stated, code_range, stated_encoding

# In the order of the high byte of a QNN type's number.
KINDS = ("int", "uint", "float", "sfixed_point", "ufixed_point", "bool")
_NUMPY_KIND = dict(zip(KINDS, "iufiuu", strict=True))
_SHORT_KINDS = {"sfxp": "sfixed_point", "ufxp": "ufixed_point"}
_WIDTHS = {"i": (8, 16, 32, 64), "u": (8, 16, 32, 64), "f": (16, 32)}
# The converter's axis formats that say what each axis is. S stands for the two spatial axes.
_LETTERS = {"NSC": "NHWC", "NCS": "NCHW"} | {
    letters: letters for letters in ("NHWC", "NCHW", "NDHWC", "NCDHW", "NFC", "NCF", "NTF", "TNF", "NF", "NC")
}


@dataclass
class Tensor:
    """`dims` and `axis` are in the converted model's order. Transposing by `to_source` gives the float model's."""

    name: str
    dims: Sequence[int]
    type_name: str
    channels: list[Stated] = field(default_factory=list)
    axis: int | None = None
    bits: int | None = None
    axis_format: str = ""
    source_format: str = ""
    to_source: Sequence[int] = ()
    dynamic: bool = False

    def parts(self, is_output: bool) -> tuple[Layout, Encoding | None, dict[str, Any]]:
        """The layout, the encoding and the vendor's fields."""
        dims = integers(self.dims, "the dimensions")
        dtype, fixed_point = _parse_type(self.type_name)
        vendor: dict[str, Any] = {"dataType": self.type_name, "dimensions": list(dims)}
        notes = ["some axes are dynamic, and these are their largest sizes; give others with shapes="] * self.dynamic
        to_source, axes = self._source_order(len(dims), notes)
        layout = Layout([dims[axis] for axis in to_source], dtype, axes=axes, order=np.argsort(to_source).tolist())
        encoding = None
        if dtype.kind != "f" and (fixed_point or any(channel.scale for channel in self.channels)):
            if self.axis is not None and self.axis not in to_source:
                raise TensorIOError(f"the encoding's axis must be 0 to {len(dims) - 1}, found {self.axis}")
            encoding = self._encoding(dtype, None if self.axis is None else to_source.index(self.axis))
        if len(self.channels) == 1 and encoding is not None:
            vendor |= {f"qnn_{key}": value for key, value in self.channels[0]._asdict().items() if value is not None}
            if is_output and encoding.known and (scale := self.channels[0].scale) > 1:
                notes.append(f"a step is {scale:.3g}, so any scores from 0 to 1 in this output are lost")
        return layout, encoding, vendor | ({"note": "; ".join(notes)} if notes else {})

    def _source_order(self, rank: int, notes: list[str]) -> tuple[list[int], str | None]:
        """The permutation to the float model's order, and the axes' names in that order."""
        device, source = (_LETTERS.get(name.strip().upper(), "") for name in (self.axis_format, self.source_format))
        device = device if len(device) == rank else ""
        unchanged = list(range(rank))
        by_letters = [device.index(letter) for letter in source] if sorted(device) == sorted(source) else []
        stated = list(integers(self.to_source, "permute_order_to_src"))
        if stated and sorted(stated) != unchanged:
            raise TensorIOError(f"permute_order_to_src must list each of the {rank} axes once, found {stated}")
        if stated and by_letters and stated != by_letters:
            notes.append(
                f"the file gives both {device} from {source} and permute_order_to_src {stated}, which disagree, "
                "so the shape is in the device's order; name the axes with device_axes= and model_axes="
            )
            return unchanged, None
        if not (stated or by_letters) and rank > 2:
            notes.append(UNKNOWN_ORDER)
        order = stated or by_letters or unchanged
        return order, "".join(device[axis] for axis in order) if device else None

    def _encoding(self, dtype: np.dtype[Any], axis: int | None) -> Encoding:
        if not self.channels:
            return Encoding.unknown("the type is fixed point, but the file has no scale and offset for it")
        bits = self.bits or dtype.itemsize * 8
        codes = code_range(bits, signed=dtype.kind == "i")
        encoding = stated_encoding(self.channels, codes, axis)
        return encoding if bits == dtype.itemsize * 8 else encoding.replace(code_range=codes)


Sides = tuple[list[Tensor], list[Tensor]]


def model_of(sides: Sides, shapes: Shapes, source: Path) -> Model:
    """The inputs and outputs as a model. `shapes` replaces the dimensions that the file lists."""
    check_names(shapes, [tensor.name for side in sides for tensor in side], "shapes")
    if not any(sides):
        raise TensorIOError("expected a graph with inputs and outputs, found none; convert the model again")
    specs: list[list[TensorSpec]] = [[], []]
    for side, tensors in zip(specs, sides, strict=True):
        for tensor in tensors:
            with about(f"tensor {tensor.name!r}"):
                if tensor.name in shapes:
                    tensor.dims = integers(shapes[tensor.name], "its shape", len(tensor.dims))
                layout, encoding, vendor = tensor.parts(is_output=side is specs[1])
            side.append(TensorSpec(layout, encoding, tensor.name, vendor=vendor))
    return Model(specs[0], specs[1], [source])


def _parse_type(name: str) -> tuple[np.dtype[Any], bool]:
    """The container of QNN_DATATYPE_UFIXED_POINT_8, uFxp_8 and the like, and whether it is fixed point."""
    if parts := re.fullmatch(r"(?:qnn_datatype_)?([a-z_]+?)_?([0-9]{1,2})", name.lower()):
        kind, bits = _SHORT_KINDS.get(parts[1], parts[1]), int(parts[2])
        if kind in _NUMPY_KIND and bits in _WIDTHS[_NUMPY_KIND[kind]]:
            return np.dtype(f"{_NUMPY_KIND[kind]}{bits // 8}"), kind.endswith("point")
    raise TensorIOError(
        f"expected an integer or fixed-point type of 8 to 64 bits, float16, float32 or bool, found the type "
        f"{name!r:.60}; convert the model with one of those at its inputs and outputs"
    )

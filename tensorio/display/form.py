"""The calculator's entries, and the spec that they describe. It needs no widget library."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from ..encoding import Encoding, shortest
from ..errors import TensorIOError
from ..layout import Layout
from ..spec import TensorSpec
from ..tidl import geometry

T = TypeVar("T")
Entries = dict[str, Any]

TERMS = {"in_mean": "bias", "in_scale": "step", "tensor_scale": "gain", "zero_point": "zero_point"}
_MAY_FOLLOW = ("pad_bottom", "channel_pitch")


class Form:
    """Whatever the user has not changed stays exactly as it is in `start`.

    A TIDL tensor is entered by its pads and pitch, and any other by its shape and strides.
    """

    def __init__(self, start: TensorSpec) -> None:
        self.start = start
        tidl = _tidl_entries(start)
        self.is_tidl = tidl is not None
        self.geometry = tidl or _stride_entries(start.layout)
        encoding = start.encoding or Encoding()
        self.encoding = {
            entry: written(shortest(getattr(encoding, term))) if encoding.known or entry[:2] != "in" else ""
            for entry, term in TERMS.items()
        }
        if not encoding.known:
            self.encoding["tensor_scale"] = written(shortest(start.vendor.get("scale", 1)))
            self.encoding["zero_point"] = written(start.vendor.get("zeroPoint", 0))

    def spec(self, entries: Entries) -> TensorSpec:
        layout, encoding, vendor = self.start.layout, self.start.encoding, self.start.vendor
        if (placing := {key: entries[key] for key in self.geometry}) != self.geometry:
            placed = _tidl_spec(placing) if self.is_tidl else TensorSpec(self._strided(placing))
            layout, vendor = placed.layout, placed.vendor
        if any(entries[key] != text for key, text in self.encoding.items()):
            encoding = self._encoding(entries, layout)
            vendor = {key: value for key, value in vendor.items() if key in geometry.FIELD_NAMES.values()}
        if "alias" in self.start.vendor:
            vendor = {**vendor, "alias": self.start.vendor["alias"]}
        return TensorSpec(layout, encoding, self.start.name, vendor=vendor)

    def _strided(self, entries: Entries) -> Layout:
        old, block = self.start.layout, one_integer(entries["block"], "the block size")
        return Layout(
            listed(entries["shape"], int, "the shape") or (),
            entries["dtype"],
            axes=entries["axes"].strip() or None,
            strides=listed(entries["strides"], int, "the strides"),
            order=None if entries["strides"].strip() else listed(entries["order"], _axis, "the order"),
            offset=entries["offset"],
            spare_bytes=entries["spare_bytes"],
            pad_value=old.pad_value,
            block=None if block is None else (_axis(entries["block_axis"].strip()), block),
        )

    def _encoding(self, entries: Entries, layout: Layout) -> Encoding:
        old = self.start.encoding or Encoding()
        terms = {term: listed(entries[key], float if key != "zero_point" else int, key) for key, term in TERMS.items()}
        if not old.known:
            if terms["bias"] is None or terms["step"] is None:
                return old
            old = Encoding.tidl() if self.is_tidl else Encoding()
        axis = old.axis if old.axis is not None else "C" if "C" in (layout.axes or "") else -1
        given: Entries = {term: values for term, values in terms.items() if values is not None}
        return Encoding(**given, axis=axis, rounding=old.rounding, code_range=old.code_range)


def listed(text: str, item: Callable[[str], T], what: str) -> list[T] | None:
    """Entries between commas or blanks, with or without brackets. None if there are none."""
    try:
        return [item(word) for word in text.strip().strip("()[]").replace(",", " ").split()] or None
    except ValueError:
        kind = "whole numbers" if item is int else "numbers"
        raise TensorIOError(f"{what} must be {kind} between commas or blanks, found {text!r:.80}") from None


def one_integer(text: str, what: str) -> int | None:
    values = listed(text, int, what)
    if values and len(values) > 1:
        raise TensorIOError(f"{what} is one number, without commas or blanks; found {text!r:.80}")
    return values[0] if values else None


def written(values: Any) -> str:
    return ", ".join(str(value).removesuffix(".0") for value in (values if isinstance(values, tuple) else [values]))


def _axis(text: str) -> int | str:
    return int(text) if text.isdecimal() and len(text) < 9 else text


def _tidl_spec(entries: Entries) -> TensorSpec:
    return geometry.spec(**{**entries, **{key: one_integer(entries[key], key) for key in _MAY_FOLLOW}})


def _tidl_entries(spec: TensorSpec) -> Entries | None:
    """None unless the vendor's fields give the layout's strides. What would follow by itself is left blank."""
    entries = {ours: spec.vendor.get(theirs, 1) for ours, theirs in geometry.FIELD_NAMES.items()}
    del entries["buffer_size"]
    entries |= {"dtype": spec.dtype.name, "layout": "NHWC" if spec.layout.axes == "NHWC" else "NCHW"}
    entries |= {key: str(entries[key]) for key in _MAY_FOLLOW}
    for blank in (_MAY_FOLLOW, ["channel_pitch"], ["pad_bottom"], []):
        with suppress(TensorIOError):
            trial = {**entries, **dict.fromkeys(blank, "")}
            built = _tidl_spec(trial)
            resized = built.layout.replace(nbytes=spec.nbytes, spare_bytes=spec.layout.spare_bytes)
            if resized == spec.layout and built.vendor["padB"] == spec.vendor.get("padB"):
                return trial
    return None


def _stride_entries(layout: Layout) -> Entries:
    """Gapless strides are left blank, so that they follow the shape and the type."""
    names: Any = layout.axes or range(len(layout.shape))
    order = sorted(range(len(layout.shape)), key=lambda axis: -layout.strides[axis])
    gapless = Layout(layout.shape, layout.dtype, order=order, block=layout.block).strides == layout.strides
    return {
        "shape": written(layout.shape),
        "axes": layout.axes or "",
        "dtype": layout.dtype.name,
        "strides": "" if gapless else written(layout.strides),
        "order": "" if order == sorted(order) else written(tuple(names[axis] for axis in order)),
        "offset": layout.offset,
        "spare_bytes": layout.spare_bytes,
        "block_axis": str(names[layout.block.axis]) if layout.block else "",
        "block": str(layout.block.size) if layout.block else "",
    }

"""A tensor's numbers as plain facts and as a table, for `tensorio show` and for printing."""

from contextlib import suppress
from typing import Any

import numpy as np

from . import openvx
from ._text import printable, table
from .encoding import IDENTITY, Encoding, shortest
from .errors import TensorIOError
from .layout import Layout
from .measurement import code_limits
from .model import Model
from .spec import TensorSpec
from .tidl.scales import scale_note

# What the vendors' fields mean. One that is not listed is shown without a meaning.
MEANINGS = {
    "width": "elements in a row",
    "height": "rows in a plane",
    "channels": "planes",
    "dim1": "axis D",
    "dim2": "axis E",
    "batches": "axis N",
    "padL": "padding left of each row, in elements",
    "padT": "rows of padding above each plane",
    "padR": "padding right of each row, in elements",
    "padB": "rows of padding below each plane",
    "padCh": "spare planes at the end",
    "channelPitch": "elements from one plane to the next",
    "bufSize": "elements in the buffer",
    "elementType": "the buffer's type",
    "rawElementType": "the calibration data's type",
    "layout": "0 NCHW, 1 NHWC",
    "scale": "gain: codes per unit",
    "zeroPoint": "zero point",
    "inDataNorm": "the network applies inMean and inScale",
    "inMean": "bias",
    "inScale": "step",
    "dataId": "its id in layer_info.txt and in traces",
    "dataFormat": "0 BGR, 1 RGB",
    "validDims": "how many trailing axes the ONNX output has",
    "resizeType": "how images are resized",
    "resizeWidth": "width to which images are resized",
    "resizeHeight": "height to which images are resized",
    "codes": "the graph's integer tensor that the buffer holds",
    "dimensions": "the shape in the device's order",
    "dataType": "the buffer's type",
    "onnx_type": "the type at the graph's edge",
    "tflite_type": "the type at the graph's edge",
    "alias": "the float model's name",
}
_MOST_ENTRIES = 8


def value_range(spec: TensorSpec) -> tuple[list[float], list[float], list[float]] | None:
    """The lowest value that fits, the highest, and the value of one code, for each entry of the encoding.

    None for a float buffer or an unknown encoding.
    """
    encoding = spec.encoding or Encoding()
    if spec.dtype.kind == "f" or not encoding.known:
        return None
    count = 1 if encoding.axis is None else spec.shape[spec.layout.axis_index(encoding.axis)]
    ends = TensorSpec(Layout((2, count), spec.dtype), encoding.replace(axis=1))
    lowest, highest = np.sort(ends.unpack(np.repeat(np.array(code_limits(spec), spec.dtype), count)), axis=0)
    steps = np.broadcast_to(np.abs(np.divide(encoding.step, encoding.gain)), count)
    return lowest.tolist(), highest.tolist(), steps.tolist()


def formula(spec: TensorSpec) -> str:
    """How a code becomes a value, with the numbers."""
    encoding = spec.encoding
    if encoding is None:
        return "x = code"
    if not encoding.known:
        return f"unknown: {encoding.unknown_reason}"
    text = "code"
    for name, operator in (("zero_point", "-"), ("gain", "/"), ("bias", "-"), ("step", "*")):
        if set(np.atleast_1d(term := getattr(encoding, name)).tolist()) != {IDENTITY[name]}:
            text = f"{text if text == 'code' else f'({text})'} {operator} {numbers(term, '')}"
    along = "" if encoding.axis is None else f", along axis {encoding.axis}"
    return f"x = {text}{along}" + ("" if spec.dtype.kind == "f" else f"; packing rounds {encoding.rounding}")


def numbers(values: Any, style: str = ".6g") -> str:
    """One number, or the start of a list. Without a style, floats get the digits of a float32."""
    values = values if isinstance(values, list | tuple) else [values]
    texts = [format(value if style else shortest(value), style).removesuffix(".0") for value in values[:_MOST_ENTRIES]]
    if len(set(values)) == 1:
        return texts[0]
    return f"[{', '.join(texts + ['...'] * (len(values) > _MOST_ENTRIES))}]"


def facts(spec: TensorSpec) -> dict[str, Any]:
    """Everything that `tensorio show --json` says of a tensor."""
    layout, fits = spec.layout, value_range(spec)
    result = {
        "name": spec.name,
        **layout._arguments(),
        "dtype": spec.dtype.name,
        "encoding": spec.encoding and {key: shortest(value) for key, value in spec.encoding._arguments().items()},
        "formula": formula(spec),
        "range": fits and dict(zip(("min", "max", "step"), fits, strict=True)),
        "vendor": {key: value for key, value in spec.vendor.items() if key != "note"},
        "openvx": None,
        "notes": _notes(spec),
    }
    if patch := openvx_patch(spec):
        result["openvx"] = {"dims": patch.dims, "strides": patch.strides, "nbytes": patch.nbytes}
    return result


def _notes(spec: TensorSpec) -> list[str]:
    warning = openvx.stride_warning(spec) if openvx_patch(spec) else None
    return list(filter(None, [spec.vendor.get("note"), scale_note(spec), warning]))


def openvx_patch(spec: TensorSpec) -> openvx.Patch | None:
    """The whole of a TIDL tensor as OpenVX maps it. None for other vendors' tensors."""
    if "channelPitch" in spec.vendor:
        with suppress(TensorIOError):  # too large or otherwise impossible in OpenVX
            return openvx.map_patch(openvx.tensor_dims(spec), spec.dtype)
    return None


def layout_rows(layout: Layout) -> list[tuple[str, str]]:
    blocks = f", axis {layout.block.axis} in blocks of {layout.block.size}" if layout.block else ""
    spare = f", {layout.spare_bytes} of them spare" if layout.spare_bytes else ""
    return [
        ("shape", f"{layout.shape}{f' {layout.axes}' if layout.axes else ''}, {layout.dtype}{blocks}"),
        ("strides", f"{layout.strides} bytes, first element at byte {layout.offset}"),
        ("buffer", f"{layout.nbytes} bytes{spare}"),
    ]


def spec_rows(spec: TensorSpec) -> list[tuple[str, str]]:
    """Labels and texts: the layout, the encoding, OpenVX's view and any notes."""
    rows = [*layout_rows(spec.layout), ("encoding", formula(spec))]
    if fits := value_range(spec):
        rows.append(("range", "{} to {} in steps of {}".format(*map(numbers, fits))))
    if patch := openvx_patch(spec):
        rows.append(("vxCreateTensor", f"{len(patch.dims)} dims {list(patch.dims)}, VX_TYPE_{spec.dtype.name.upper()}"))
        rows.append(("mapped strides", f"{list(patch.strides)} bytes"))
    return rows + [("note", note) for note in _notes(spec)]


def vendor_rows(spec: TensorSpec) -> list[tuple[str, object, str]]:
    """The vendor's field names, values and meanings."""
    return [(key, value, MEANINGS.get(key, "")) for key, value in spec.vendor.items() if key != "note"]


def model_text(model: Model) -> str:
    parts = []
    for role, specs in (("input", model.inputs), ("output", model.outputs)):
        for position, spec in enumerate(specs):
            lines = [
                *table(spec_rows(spec)).split("\n"),
                *(f"  {line}" for line in table(vendor_rows(spec)).splitlines()),
            ]
            parts.append("\n  ".join([f"{role} {position}: {printable(spec.name)}", *lines]))
    return "\n\n".join(parts)

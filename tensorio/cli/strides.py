"""`tensorio strides`."""

from typing import Any

import click

from .. import openvx
from .._text import table
from ..describe import layout_rows
from .options import INTEGERS, geometry_options, json_option, report, spec_from_geometry


@click.command()
@geometry_options
@click.option("--start", type=INTEGERS, help="Where the mapped patch starts, dimension 0 first.")
@click.option("--end", type=INTEGERS, help="Where it ends.")
@json_option
def strides(start: list[int] | None, end: list[int] | None, as_json: bool, **geometry: Any) -> None:
    """Print a TIDL tensor's pitches and its OpenVX strides."""
    spec = spec_from_geometry(geometry)
    layout, fields = spec.layout, spec.vendor
    patch = openvx.map_patch(openvx.tensor_dims(spec), spec.dtype, start, end)
    warning = openvx.stride_warning(spec)
    facts = {
        "shape": spec.shape,
        "axes": layout.axes,
        "dtype": spec.dtype.name,
        "strides": layout.strides,
        "offset": layout.offset,
        "nbytes": spec.nbytes,
        "tidl": dict(fields),
        "openvx": {"dims": patch.dims, "strides": patch.strides, "offset": patch.offset, "nbytes": patch.nbytes},
        "warning": warning,
    }
    rows = [
        *layout_rows(layout),
        ("pads", ", ".join(f"{name} {fields[name]}" for name in ("padL", "padT", "padR", "padB", "padCh"))),
        ("line pitch", f"{fields['padL'] + fields['width'] + fields['padR']} elements"),
        ("channel pitch", f"{fields['channelPitch']} elements"),
        ("vxCreateTensor", f"dims {list(patch.dims)}, {patch.nbytes} bytes"),
        ("tivxMapTensorPatch", f"strides {list(patch.strides)} bytes, offset {patch.offset}"),
    ]
    report(as_json, facts, table(rows) + (f"\n\nWarning: {warning}" if warning else ""))

"""`tensorio unpack`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from .. import points, tidl
from .._arrays import check_length
from .._files import reading, writing
from ..errors import TensorIOError, about
from .data import field_axis_option
from .options import PATH, chosen_spec, json_option, report, tensor_options


@click.command()
@click.argument("buffer", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The .npy file to write.")
@click.option("--axes", help="The order of the array's axes, such as HWC.")
@click.option("--raw", is_flag=True, help="Give the codes: apply no encoding.")
@click.option("--columns", type=int, help="Give a cloud with this many fields a point.")
@field_axis_option
@click.option("--count", type=int, help="How many of a cloud's points to read.  [default: every slot]")
@click.option("--detections", is_flag=True, help="Decode TIDL's detection row into a structured array.")
@tensor_options
@json_option
def unpack(
    buffer: Path,
    output: Path,
    axes: str | None,
    raw: bool,
    columns: int | None,
    field_axis: Any,
    count: int | None,
    detections: bool,
    as_json: bool,
    **tensor: Any,
) -> None:
    """Unpack a device's buffer into an .npy file."""
    spec, sources = chosen_spec(tensor, "outputs")
    spec = spec.raw if raw else spec
    if (columns is None and (field_axis, count) != (None, None)) or (columns is not None and axes is not None):
        raise TensorIOError("--field-axis and --count go with --columns, and --axes goes without it")
    with reading(buffer):
        with about(spec.label):
            check_length(spec.layout, buffer.stat().st_size)
        data = np.fromfile(buffer, np.uint8)
        if columns is None:
            array = spec.unpack(data, axes=axes)
        else:
            array = points.unpack(spec, data, fields=columns, count=count, field_axis=field_axis)
        array = tidl.detections(array) if detections else array
    with writing(output, [buffer, *sources]) as file:
        np.save(file, array)
    kind = "detections" if detections else array.dtype.name
    report(
        as_json,
        {"output": str(output), "shape": array.shape, "dtype": kind},
        f"wrote {output}: {array.shape} of {kind}",
    )

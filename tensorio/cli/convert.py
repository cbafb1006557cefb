"""`tensorio pack` and `tensorio unpack`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from .. import points
from .._arrays import check_length
from .._files import read_npy, reading, write, writing
from ..errors import TensorIOError, about
from ..measurement import Measurement
from .options import PATH, chosen_spec, json_option, report, stacked, tensor_options

_shared_options = stacked(
    click.option("-o", "--output", type=PATH, required=True, help="The file to write."),
    click.option("--axes", help="The order of the array's axes, such as HWC."),
    click.option("--raw", is_flag=True, help="The array holds codes: apply no encoding."),
    click.option("--columns", type=int, help="The array is a cloud with this many fields a point."),
    click.option(
        "--field-axis",
        type=lambda text: int(text) if text.lstrip("-").isdecimal() else text,
        metavar="AXIS",
        help="Where a cloud's fields go: an axis, or 'interleaved'.",
    ),
)


@click.command()
@click.argument("data", type=PATH)
@_shared_options
@click.option("--overflow", type=click.Choice(["raise", "truncate"]), default="raise", help="For too many points.")
@click.option("--clip", type=click.Choice(["saturate", "raise"]), default="saturate", help="For values out of range.")
@click.option("--nan", type=float, help="Pack this value for a tensor's NaN.")
@tensor_options
@json_option
def pack(
    data: Path,
    output: Path,
    axes: str | None,
    raw: bool,
    columns: int | None,
    field_axis: Any,
    overflow: str,
    clip: str,
    nan: float | None,
    as_json: bool,
    **tensor: Any,
) -> None:
    """Pack a tensor (.npy) or a point cloud into a device's buffer."""
    spec, sources = chosen_spec(tensor, "inputs")
    spec = spec.raw if raw else spec
    if data.suffix.lower() == ".npy" and columns is None:
        with reading(data):
            x = read_npy(data)
            buffer = spec.pack(x, axes=axes, clip=clip, nan="raise" if nan is None else nan)
            measured = spec.measure(x, axes=axes)
    else:
        cloud = points.read(data, columns=columns)
        with about(data):
            buffer = points.pack(spec, cloud, field_axis=field_axis, overflow=overflow)
            measured = points.measure(spec, cloud, field_axis=field_axis, overflow=overflow)
            if clip == "raise" and measured.clipped:
                raise TensorIOError(f"{measured.clipped} values would be clipped; choose a larger scale")
    write(output, buffer, [data, *sources])
    facts = {"output": str(output), "nbytes": spec.nbytes, **_facts(measured)}
    facts["fields"] = [{"name": part.name, **_facts(part)} for part in measured.channels]
    report(
        as_json,
        facts,
        f"wrote {output}: {spec.nbytes} bytes of {spec.dtype}, {measured.clipped} values clipped\n{measured}",
    )


def _facts(measured: Measurement) -> dict[str, Any]:
    return {
        name: getattr(measured, name) for name in ("count", "clipped", "nan", "max_error", "rms_error", "codes_used")
    }


@click.command()
@click.argument("buffer", type=PATH)
@_shared_options
@click.option("--count", type=int, help="How many of a cloud's points to read.  [default: every slot]")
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
    as_json: bool,
    **tensor: Any,
) -> None:
    """Unpack a device's buffer into an .npy file."""
    spec, sources = chosen_spec(tensor, "outputs")
    spec = spec.raw if raw else spec
    with reading(buffer):
        with about(spec.label):
            check_length(spec.layout, buffer.stat().st_size)
        data = np.fromfile(buffer, np.uint8)
        if columns is None:
            array = spec.unpack(data, axes=axes)
        else:
            array = points.unpack(spec, data, fields=columns, count=count, field_axis=field_axis)
    with writing(output, [buffer, *sources]) as file:
        np.save(file, array)
    facts = {"output": str(output), "shape": array.shape, "dtype": array.dtype.name}
    report(as_json, facts, f"wrote {output}: {array.shape} of {array.dtype}")

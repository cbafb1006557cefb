"""`tensorio fit`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np

from .. import fitting, tidl
from .._arrays import Array
from .._text import table
from ..encoding import Encoding, shortest
from ..errors import TensorIOError, about
from ..layout import Layout
from ..packing import data_files
from ..points.cloud import field_names
from ..spec import TensorSpec
from .data import reading_options, take_reading, with_progress
from .options import PATH, json_option, report


@click.command()
@click.argument("samples", metavar="SAMPLE...", type=PATH, nargs=-1, required=True)
@click.option("--dtype", type=click.Choice(["uint8", "int8", "uint16", "int16"]), required=True)
@reading_options
@click.option("--axis", type=int, help="A tensor's channel axis.  [default: the third from last, as in NCHW]")
@click.option("--percentile", type=float, help="Let the values past this percentile clip, such as 99.9.")
@click.option("--interleaved", is_flag=True, help="A cloud's fields share one channel (x y z r x y z r ...).")
@click.option("--calibration", type=PATH, help="Also write the importer's raw calibration file here.")
@click.option("--width", type=int, help="The input's width, for a cloud's calibration frames.")
@click.option("--height", type=int, default=1, help="Its height.")
@json_option
def fit(
    samples: tuple[Path, ...],
    dtype: str,
    axis: int | None,
    percentile: float | None,
    interleaved: bool,
    calibration: Path | None,
    width: int | None,
    height: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Choose TIDL's inMean and inScale from sample tensors or clouds, or folders of them."""
    reading = take_reading(options)
    files = [file for sample in samples for file in data_files(sample)]
    clouds = reading.is_cloud(files[0])
    if any(reading.is_cloud(file) != clouds for file in files):
        raise TensorIOError("the samples mix clouds and tensors; an .npy is a cloud only with --columns")
    if interleaved and not clouds:
        raise TensorIOError("--interleaved is for clouds; an .npy is one only with --columns")
    if calibration and clouds and width is None:
        raise TensorIOError("calibration frames of clouds need the input's --width and --height")

    def read(label: str) -> Iterator[Array]:
        return with_progress(map(reading.read, files), len(files), label)

    shape = reading.read(files[0]).shape
    axis = 1 if clouds else -3 if axis is None and len(shape) >= 3 else axis
    spread = fitting.gather(read("Reading"), axis, percentile, files)
    count = len(spread.low)
    names = list(reading.fields or field_names(count)) if clouds else [str(channel) for channel in range(count)]

    types = [dtype.rstrip("168") + bits for bits in ("8", "16")]
    kinds = {"separate": spread, "shared": spread.pooled()}
    trials = {(kind, name): (source.encoding(name), name) for kind, source in kinds.items() for name in types}
    errors = dict(zip(trials, fitting.errors(read("Measuring"), axis, list(trials.values())), strict=True))
    chosen = "shared" if interleaved else "separate"
    encoding, channels = trials[chosen, dtype][0], 1 if interleaved else count
    config = tidl.config_lines(encoding, dtype, channels)

    rows = [("", "min", "max", *(f"max error, {name}" for name in types))]
    rows += [
        (name, *(f"{column[i]:.4g}" for column in (spread.low, spread.high, *(errors[chosen, t] for t in types))))
        for i, name in enumerate(names)
    ]
    lines = [config, "", table(rows)]
    if clouds and count > 1:
        lines += ["", _sharing_advice(names, errors["shared", dtype], errors["separate", dtype], interleaved)]
    elif axis is not None:
        lines += ["", f"The channels are axis {axis % len(shape)} of {shape}; --axis chooses another."]
    elif not clouds:
        lines += ["", "All values share one scale; --axis names the channels, and --columns makes an .npy a cloud."]
    if calibration:
        spec = _frame_spec(encoding, dtype, (channels, height, width or 1) if clouds else shape, 0 if clouds else axis)
        with about("the calibration frame (--width, --height)"):
            frames = tidl.write_calibration(
                calibration,
                spec,
                read("Writing"),
                field_axis=("interleaved" if interleaved else 0) if clouds else None,
                inputs=files,
            )
        lines += [
            "",
            f"wrote {calibration}; add to the config:",
            "inFileFormat = 1",
            f"rawDataInElementType = {tidl.geometry.element_type_of(spec.dtype)}",
            f"numFrames = {frames}",
        ]

    facts = {
        "dtype": dtype,
        "in_mean": _listed(encoding.bias, channels),
        "in_scale": _listed(encoding.step, channels),
        "config": config,
    }
    facts["fields"] = [
        {
            "name": name,
            "min": spread.low[i],
            "max": spread.high[i],
            "max_error": {kind: {t: float(errors[kind, t][i]) for t in types} for kind in kinds},
        }
        for i, name in enumerate(names)
    ]
    report(as_json, facts, "\n".join(lines))


def _listed(term: Any, channels: int) -> list[float]:
    return list(shortest(term if isinstance(term, tuple) else (term,) * channels))


def _frame_spec(encoding: Encoding, dtype: str, shape: tuple[int, ...], axis: int | None) -> TensorSpec:
    """Frames are planar, so a tensor's channel axis moves to third from last."""
    order = list(range(len(shape)))
    if axis is not None and len(shape) >= 3:
        order.insert(len(shape) - 3, order.pop(axis))
    return TensorSpec(Layout(shape, dtype, order=order), encoding.replace(axis=axis, rounding="half_away"))


def _sharing_advice(names: list[str], shared: Array, separate: Array, interleaved: bool) -> str:
    worst = int(np.argmax(shared / np.maximum(separate, 1e-30) * (separate > 0)))
    errors = (
        f"{names[worst]} has errors up to {shared[worst]:.3g}, against {separate[worst]:.3g} with separate channels"
    )
    start = (
        "One channel forces"
        if interleaved
        else f"These lines are for {len(names)} channels. One (--interleaved) would force"
    )
    return f"{start} {', '.join(names)} to share a scale:\nthen {errors}."

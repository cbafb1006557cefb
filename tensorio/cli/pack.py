"""`tensorio pack`."""

from pathlib import Path
from typing import Any

import click

from .._files import check_apart, write
from ..errors import TensorIOError
from ..measurement import Measurement
from ..packing import Packer, data_files
from ..points.pillars import PRESETS, Pillars, check_order
from ..spec import TensorSpec
from .data import field_axis_option, reading_options, take_reading, with_progress
from .options import FLOATS, NAMES, PATH, chosen_spec, given, json_option, report, stacked, tensor_options

_PILLAR_KEYWORDS = ("point_range", "voxel_size", "features", "order")
_pillar_options = stacked(
    click.option("--point-range", type=FLOATS, help="Pillars: x,y,z minimum and x,y,z maximum."),
    click.option("--voxel-size", type=FLOATS, help="Pillars: a cell's x,y,z size."),
    click.option("--features", type=NAMES, help=f"Pillars: a list of columns, or one of {', '.join(PRESETS)}."),
    click.option("--order", help="Pillars: the order of pillar, point and feature axes, such as FTP."),
    click.option("--indices", type=PATH, help="Pillars: also write TI's int32 scatter indices here."),
    click.option("--index-rows", type=int, default=64, show_default=True, help="Pillars: rows of those indices."),
)


@click.command()
@click.argument("data", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The file to write; for a folder, a folder.")
@click.option("--axes", help="The order of a tensor's axes, such as HWC.")
@click.option("--raw", is_flag=True, help="The data are codes: apply no encoding.")
@click.option("--clip", type=click.Choice(["saturate", "raise"]), default="saturate", help="For values out of range.")
@click.option("--nan", type=float, help="Pack this value for a tensor's NaN.")
@reading_options
@field_axis_option
@click.option("--overflow", type=click.Choice(["raise", "truncate"]), default="raise", help="For too many points.")
@_pillar_options
@tensor_options
@json_option
def pack(
    data: Path, output: Path, raw: bool, indices: Path | None, index_rows: int, as_json: bool, **options: Any
) -> None:
    """Pack a tensor (.npy), a point cloud, or a folder of them into a device's buffer."""
    reading = take_reading(options)
    how = {name: options.pop(name) for name in ("axes", "clip", "nan", "field_axis", "overflow")}
    grid = given({name: options.pop(name) for name in _PILLAR_KEYWORDS})
    spec, sources = chosen_spec(options, "inputs")
    if indices and (not grid or data.is_dir() or indices.resolve() == output.resolve()):
        raise TensorIOError("--indices needs one cloud, the options for pillars, and a file of its own")
    pillars = _pillars(spec, grid) if grid else None
    packer = Packer(
        spec.raw if raw else spec, reading, **how, pillars=pillars, order=grid.get("order", ""), protected=sources
    )
    if data.is_dir():
        _pack_folder(packer, data, output, as_json)
        return

    check_apart(filter(None, [output, indices]), [data, *sources])
    outcome = packer.pack(data)
    measured = outcome.measure()
    facts = {"output": str(output), "nbytes": spec.nbytes, "dropped": outcome.dropped, **_facts(measured)}
    facts["fields"] = [{"name": part.name, **_facts(part)} for part in measured.channels]
    lines = [f"wrote {output}: {spec.nbytes} bytes of {spec.dtype}, {measured.clipped} values clipped"]
    if outcome.pillars:
        reasons = vars(outcome.pillars.dropped)
        facts |= {"pillars": len(outcome.pillars.counts), "dropped_by_reason": reasons}
        lines.append(
            f"{facts['pillars']} pillars; points dropped: {', '.join(f'{n} {why}' for why, n in reasons.items())}"
        )
        if indices:
            write(indices, outcome.pillars.ti_indices(index_rows))
    elif outcome.dropped:
        lines.append(f"{outcome.dropped} points did not fit and were dropped")
    write(output, outcome.buffer)
    report(as_json, facts, "\n".join([*lines, str(measured)]))


def _pillars(spec: TensorSpec, grid: dict[str, Any]) -> Pillars:
    """The tensor's shape gives the limits on pillars and points."""
    if missing := [f"--{name.replace('_', '-')}" for name in _PILLAR_KEYWORDS if name not in grid]:
        raise TensorIOError(f"pillars also need {' and '.join(missing)}")
    check_order(grid["order"])
    lengths = [length for length in spec.shape if length > 1] if len(spec.shape) != 3 else list(spec.shape)
    lengths = lengths if len(lengths) >= 3 else list(spec.shape[-3:])
    if len(lengths) != 3:
        raise TensorIOError(f"{spec.label}: pillars need three axes, found shape {spec.shape}; choose another tensor")
    limits = dict(zip(grid["order"], lengths, strict=True))
    features = (
        grid["features"][0] if grid["features"][0] in PRESETS and len(grid["features"]) == 1 else grid["features"]
    )
    return Pillars(grid["point_range"], grid["voxel_size"], limits["T"], limits["P"], features)


def _pack_folder(packer: Packer, folder: Path, output: Path, as_json: bool) -> None:
    files = data_files(folder)
    results = [result for _, result in with_progress(packer.pack_folder(folder, output, files), len(files), "Packing")]
    failures = [str(result) for result in results if isinstance(result, TensorIOError)]
    losses = [result for result in results if not isinstance(result, TensorIOError)]
    clipped, dropped = (sum(loss[i] for loss in losses) for i in (0, 1))
    facts = {"output": str(output), "written": len(losses), "clipped": clipped, "dropped": dropped, "errors": failures}
    report(
        as_json,
        facts,
        f"wrote {len(losses)} of {len(files)} files to {output}: {clipped} values clipped, {dropped} points dropped",
    )
    if failures:
        raise TensorIOError("\n".join([f"{len(failures)} of {len(files)} files could not be packed:", *failures]))


def _facts(measured: Measurement) -> dict[str, Any]:
    return {
        name: getattr(measured, name) for name in ("count", "clipped", "nan", "max_error", "rms_error", "codes_used")
    }

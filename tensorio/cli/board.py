"""`tensorio header` and `tensorio sources`."""

from pathlib import Path
from typing import Any

import click

from .. import board
from .._files import check_apart
from .._text import table
from ..loading import load
from .options import PATH, json_option, model_options, report


@click.command()
@click.argument("path", metavar="MODEL", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, metavar="OUT.h", help="The header to write.")
@model_options
@click.option("--prefix", help="What every identifier starts with.  [default: the header's name]")
@json_option
def header(path: Path, output: Path, prefix: str | None, as_json: bool, **loading: Any) -> None:
    """Write a model's inputs and outputs as constants for the C core."""
    check_apart([output], [path])
    model = load(path, **loading)
    tensors = [
        {"identifier": identifier, "name": spec.name, "unknown": spec.encoding and spec.encoding.unknown_reason}
        for identifier, spec in zip(board.write_header(output, model, prefix), model.tensors, strict=True)
    ]
    rows = [
        (row["identifier"], row["name"], "" if row["unknown"] is None else f"cannot convert: {row['unknown']}")
        for row in tensors
    ]
    report(as_json, {"output": str(output), "tensors": tensors}, f"Wrote {output}\n{table(rows)}")


@click.command()
@click.argument("folder", type=PATH)
@json_option
def sources(folder: Path, as_json: bool) -> None:
    """Copy the C core's sources into a folder, for a board's build."""
    files = board.write_sources(folder)
    text = f"Wrote {len(files)} files. Compile {folder / '*.c'} and link with -lm, or use its CMakeLists.txt."
    report(as_json, {"folder": str(folder), "files": [str(file) for file in files]}, text)

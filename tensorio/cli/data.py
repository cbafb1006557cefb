"""Options for the commands that read tensors and clouds."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import click

from ..packing import Reading
from .options import FLOATS, NAMES, stacked

T = TypeVar("T")

reading_options = stacked(
    click.option("--columns", type=int, help="Floats a point, for a headerless cloud; makes an .npy a cloud."),
    click.option("--fields", type=NAMES, help="Which of a cloud's fields to take, such as x,y,z,ring."),
    click.option("--origin", type=FLOATS, help="x,y,z to subtract from a cloud, in float64."),
)

field_axis_option = click.option(
    "--field-axis",
    type=lambda text: int(text) if text.removeprefix("-").isdecimal() else text,
    metavar="AXIS",
    help="Where a cloud's fields go: an axis, or 'interleaved'.",
)


def take_reading(options: dict[str, Any]) -> Reading:
    """Remove `reading_options` from a command's options."""
    return Reading(options.pop("columns"), options.pop("fields"), options.pop("origin"))


def with_progress(items: Iterable[T], length: int, label: str) -> Iterator[T]:
    """Shows a bar on standard error if that is a terminal."""
    with click.progressbar(items, length, label, hidden=not sys.stderr.isatty(), file=sys.stderr, show_pos=True) as bar:
        yield from bar

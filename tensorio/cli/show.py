"""`tensorio show`."""

from pathlib import Path
from typing import Any

import click

from .. import describe
from ..loading import load
from .options import NAMES, PATH, json_option, model_options, report


@click.command()
@click.argument("path", metavar="MODEL", type=PATH)
@model_options
@click.option("--save", type=PATH, help="Also write the model as tensorio's own JSON.")
@click.option("--picture", type=PATH, metavar="OUT.svg", help="Also draw the buffers.")
@click.option("--fields", type=NAMES, help="For the picture: the first input holds a cloud, such as x,y,z,r.")
@json_option
def show(
    path: Path, save: Path | None, picture: Path | None, fields: list[str] | None, as_json: bool, **loading: Any
) -> None:
    """Print a model's inputs and outputs."""
    model = load(path, **loading)
    if fields and not picture:
        raise click.UsageError("--fields names the fields in a picture; add --picture OUT.svg")
    if picture:
        from .. import display

        if picture.suffix.lower() != ".svg" or (save and save.resolve() == picture.resolve()):
            raise click.UsageError(f"--picture needs a file of its own that ends in .svg, found {picture}")
        display.picture(model, fields=fields).save(picture, [path, *model.sources])
    if save:
        model.save(save)
    facts = {
        "inputs": [describe.facts(spec) for spec in model.inputs],
        "outputs": [describe.facts(spec) for spec in model.outputs],
    }
    report(as_json, facts, describe.model_text(model))

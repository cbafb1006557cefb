"""`tensorio show`."""

from pathlib import Path
from typing import Any

import click

from .. import describe
from ..loading import load
from .options import PATH, json_option, model_options, report


@click.command()
@click.argument("path", metavar="MODEL", type=PATH)
@model_options
@click.option("--save", type=PATH, help="Also write the model as tensorio's own JSON.")
@json_option
def show(path: Path, save: Path | None, as_json: bool, **loading: Any) -> None:
    """Print a model's inputs and outputs."""
    model = load(path, **loading)
    if save:
        model.save(save)
    facts = {
        "inputs": [describe.facts(spec) for spec in model.inputs],
        "outputs": [describe.facts(spec) for spec in model.outputs],
    }
    report(as_json, facts, describe.model_text(model))

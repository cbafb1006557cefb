"""`tensorio check`."""

from dataclasses import asdict
from pathlib import Path

import click

from .. import checking
from .options import PATH, json_option, report


@click.command()
@click.argument("model", type=PATH)
@click.option(
    "--target", type=click.Choice(checking.TARGETS, case_sensitive=False), required=True, help="Whose converter."
)
@click.option("--fix", "output", type=PATH, metavar="OUT.onnx", help="Write a copy with exact equivalents in place.")
@json_option
def check(model: Path, target: str, output: Path | None, as_json: bool) -> None:
    """Find a converter's known traps in an ONNX model. The exit status is 1 if one remains."""
    result = checking.check(model, target) if output is None else checking.fix(model, target, output)
    report(as_json, {"ok": result.ok, **asdict(result), "output": output and str(output)}, str(result))
    click.get_current_context().exit(0 if result.ok else 1)

"""`tensorio compare`."""

import math
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ..comparison import Comparison, LayerComparison, compare_layers
from ..errors import TensorIOError
from .options import PATH, json_option, report

_MAX_DB = 999  # stands for the infinite SQNR of equal tensors, which JSON cannot hold


@click.command()
@click.argument("model", type=PATH)
@click.argument("folder", type=PATH)
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="[NAME=]DATA",
    help="The float model's input: .npy, .npz, or float32 .raw or .bin.  [default: the input layer's trace]",
)
@click.option("--report", "page", type=PATH, metavar="OUT.html", help="Write a self-contained report.")
@click.option("--min-sqnr-db", type=float, default=20, show_default=True, help="What a layer has to reach.")
@click.option("--layer-info", type=PATH, help="TIDL's <net>.layer_info.txt, if it is not in FOLDER.")
@click.option("--svg", type=PATH, help="TIDL's graph picture, if it is not in FOLDER.")
@click.option("--prefix", help="Which TIDL traces, where FOLDER has several subgraphs' or cores'.")
@click.option("--spec", type=PATH, help="Qualcomm's description of the model, for native codes.")
@json_option
def compare(
    model: Path, folder: Path, inputs: tuple[str, ...], page: Path | None, as_json: bool, **options: Any
) -> None:
    """Find the first layer whose dump differs from the ONNX model, and why. The exit status is 1 if there is one."""
    result = compare_layers(model, folder, _inputs(inputs), progress=_show_progress, **options)
    if page is not None:
        result.save_report(page)
    facts = {
        "ok": result.ok,
        "first_bad": result.first_bad,
        "layers": [_facts(layer) for layer in result.layers],
        "unpaired": [asdict(item) for item in result.unpaired],
        "traced_inputs": result.traced_inputs,
        "channels_last_inputs": result.channels_last_inputs,
        "untraced_outputs": result.untraced_outputs,
        "folder": str(result.folder),
    }
    report(as_json, facts, str(result))
    click.get_current_context().exit(0 if result.ok else 1)


def _inputs(texts: tuple[str, ...]) -> str | dict[str, str] | None:
    if len(texts) == 1 and ("=" not in texts[0] or Path(texts[0]).exists()):
        return texts[0]
    named = {name.removesuffix(":"): path for name, _, path in (text.partition("=") for text in texts) if path}
    if len(named) != len(texts):
        raise TensorIOError(f"expected each input once, as --input NAME=FILE, found {list(texts)}")
    return named or None


def _show_progress(done: int, total: int) -> None:
    """A terminal gets one line that changes, and a log a line for each tenth of a long run."""
    if sys.stderr.isatty():
        click.echo(f"\rlayer {done} of {total}" if done < total else "\r\x1b[K", nl=False, err=True)
    elif done % max(10, total // 10) == 0:
        click.echo(f"layer {done} of {total}", err=True)


def _facts(layer: LayerComparison) -> dict[str, Any]:
    return {
        "name": layer.name,
        "sqnr_db": _decibels(layer.total),
        "own_sqnr_db": _decibels(layer.own),
        "max_error": layer.total.max_error,
        **{key: getattr(layer, key) for key in ("status", "cause", "detail", "operators", "channels_last")},
        "findings": [asdict(finding) for finding in layer.findings],
    }


def _decibels(comparison: Comparison | None) -> float | None:
    if comparison is None or not math.isfinite(comparison.max_error):
        return None
    return min(max(comparison.sqnr_db, -_MAX_DB), _MAX_DB)

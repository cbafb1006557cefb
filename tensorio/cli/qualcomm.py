"""`tensorio inputs` and `tensorio results`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from ..loading import load
from ..qualcomm import array_files, write_inputs
from ..qualcomm.results import existing_results
from .data import with_progress
from .options import NAMES, PATH, json_option, model_options, report, stacked

_shared_options = stacked(
    click.option("-o", "--output", type=PATH, required=True, help="The folder to write into."),
    click.option("--spec", "model", type=PATH, metavar="MODEL", required=True, help="The model's description."),
    model_options,
    click.option("--native", is_flag=True, help="The .raw files hold each tensor's own type, not float32."),
    click.option("--axes", help="The order of the arrays' axes, such as HWC."),
    json_option,
)


@click.command()
@click.argument("samples", nargs=-1, required=True, type=PATH)
@_shared_options
@click.option("--prefix", default="", help="Put this folder before each path in the list.")
@click.option("--outputs", type=NAMES, help="The tensors that snpe-net-run is to write.")
def inputs(
    samples: tuple[Path, ...],
    output: Path,
    model: Path,
    native: bool,
    axes: str | None,
    prefix: str,
    outputs: list[str] | None,
    as_json: bool,
    **loading: Any,
) -> None:
    """Write .raw files and input_list.txt for SNPE or QNN.

    Each of SAMPLES is an .npy file, an .npz file with an array per input, or a folder of them.
    """
    loaded, files = load(model, **loading), array_files.sample_files(samples)
    arrays = map(array_files.read_sample, with_progress(files, len(files), "samples"))
    listed = write_inputs(
        output, loaded, arrays, native=native, axes=axes, prefix=prefix, outputs=outputs or (), labels=files
    )
    facts = {"input_list": str(listed), "samples": [str(file) for file in files], "native": native}
    report(as_json, facts, f"wrote {listed}: {len(files)} samples, {'native' if native else 'float32'}")


@click.command()
@click.argument("folder", type=PATH)
@_shared_options
@click.option("--outputs", type=NAMES, help="Read only these tensors.")
def results(folder: Path, output: Path, model: Path, as_json: bool, **options: Any) -> None:
    """Turn SNPE's or QNN's Result_N folders into .npy files in the float model's order."""
    choices = {keyword: options.pop(keyword) for keyword in ("native", "axes", "outputs")}
    loaded, folders = load(model, **options), existing_results(folder)
    files = array_files.save_results(
        output, loaded, folders, partial(with_progress, length=len(folders), label="results"), **choices
    )
    facts = {"output": str(output), "results": len(folders), "files": files}
    report(as_json, facts, f"wrote {output}: {len(folders)} results, each with {', '.join(files.values())}")

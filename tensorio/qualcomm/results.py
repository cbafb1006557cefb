"""The `Result_N` folders that snpe-net-run and qnn-net-run write."""

import re
from collections.abc import Sequence
from pathlib import Path

from .._arrays import Array
from .._files import PathLike, reading
from .._value import expect
from ..errors import TensorIOError, about
from ..model import Model
from .buffers import read_raw
from .input_list import axes_for
from .names import find_name

_RESULT = re.compile(r"Result_([0-9]+)")


def result_folders(folder: PathLike) -> list[Path]:
    """The `Result_N` folders in `folder`, in numeric order, or `folder` alone if it is one. There may be none."""
    with reading(folder) as root:
        found = {
            path: int(name[1]) for path in root.iterdir() if (name := _RESULT.fullmatch(path.name)) and path.is_dir()
        }
        return sorted(found, key=found.__getitem__) or ([root] if _RESULT.fullmatch(root.resolve().name) else [])


def raw_files(result_folder: PathLike) -> dict[str, Path]:
    """The `.raw` files by their tensor's name as stored. A slash in a name is a subfolder."""
    with reading(result_folder) as root:
        paths = sorted(path for path in root.rglob("*.raw") if path.is_file())
        return {path.relative_to(root).as_posix().removesuffix(".raw"): path for path in paths}


def existing_results(folder: PathLike) -> list[Path]:
    """`result_folders`, of which there must be some."""
    if found := result_folders(folder):
        return found
    deeper = sorted(str(path.parent) for path in Path(folder).glob("*/Result_0"))
    remedy = f"choose one of {deeper}" if deeper else "give the tool's output folder"
    raise TensorIOError(f"{folder}: expected folders Result_0, Result_1 and so on, found none; {remedy}")


def read_result(
    folder: PathLike,
    model: Model,
    *,
    native: bool = False,
    axes: str | None = None,
    outputs: Sequence[str] | None = None,
) -> dict[str, Array]:
    """One `Result_N` folder as the float model's arrays by name: all outputs, or those in `outputs`.

    A file holds float32, unless `native` says that it holds the tensor's own type or it is called `*_native.raw`.
    """
    expect(model, Model, "model")
    names = [outputs] if isinstance(outputs, str) else outputs
    specs = list(model.outputs) if names is None else [model.outputs[name] for name in names]
    files = raw_files(folder)
    arrays = {}
    for spec, order in zip(specs, axes_for(specs, axes), strict=True):
        with about(folder):
            path, marked = _file_of(spec.name, files, model.outputs.names, native)
        arrays[spec.name] = read_raw(path, spec, native=native or marked, axes=order)
    return arrays


def read_results(
    folder: PathLike,
    model: Model,
    *,
    native: bool = False,
    axes: str | None = None,
    outputs: Sequence[str] | None = None,
) -> list[dict[str, Array]]:
    """`read_result` of each `Result_N` in a tool's output folder. Entry N is the result of the list's run N."""
    folders = existing_results(folder)
    for number, path in enumerate(folders):
        if path != Path(folder) and int(path.name.removeprefix("Result_")) != number:
            raise TensorIOError(f"{folder}: Result_{number} is missing; read the others with read_result")
    return [read_result(path, model, native=native, axes=axes, outputs=outputs) for path in folders]


def _file_of(name: str, files: dict[str, Path], all_names: list[str], native: bool) -> tuple[Path, bool]:
    """An output's file, and whether its name marks it as native."""
    others = {other.lstrip("/") for other in all_names if other != name}
    candidates = files.keys() - others
    for suffix in ("_native", "") if native else ("", "_native"):
        # A leading slash vanishes when a name becomes a path.
        for spelling in (name, name.lstrip("/"), name.removeprefix("_")):
            if stored := find_name(spelling + suffix, candidates):
                return files[stored], bool(suffix)
    raise TensorIOError(
        f"expected a .raw file for the output {name!r}, found {list(files)!s:.200}; have snpe-net-run write it with a "
        "% line in the input list, or read only some with outputs= (--outputs)"
    )

"""NumPy's files at the two ends of a run: samples before it and results after it."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._files import read_npy, reading
from ..errors import TensorIOError
from ..model import Model
from .folders import adding
from .names import file_stems
from .results import read_result


def sample_files(paths: Iterable[Path]) -> list[Path]:
    """The files as given, with each folder's .npy and .npz files in its place: 2.npy before 10.npy."""
    files = []
    for path in paths:
        with reading(path):
            found = sorted(filter(_is_sample, path.iterdir()), key=_numbered) if path.is_dir() else [path]
            if not found:
                raise TensorIOError("expected .npy or .npz files in the folder, found none")
        files += found
    return files


def _is_sample(path: Path) -> bool:
    return path.suffix.lower() in (".npy", ".npz") and not path.name.startswith(".")


def _numbered(path: Path) -> tuple[str, str]:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(30), path.name), path.name


def read_sample(path: Path) -> Any:
    """An .npy file's array, or an .npz file's arrays by name."""
    with reading(path):
        if path.suffix.lower() != ".npz":
            return read_npy(path)
        with path.open("rb") as file:
            try:
                return dict(np.lib.npyio.NpzFile(file))
            except Exception as error:  # zipfile, zlib and NumPy's header parser raise many kinds
                raise TensorIOError(f"expected a whole .npz file ({error}); write it with numpy.savez") from None


def save_results(
    target: Path,
    model: Model,
    folders: Sequence[Path],
    progress: Callable[[Sequence[Path]], Iterable[Path]] = iter,
    **choices: Any,
) -> dict[str, str]:
    """Write `Result_N/<output>.npy` for each folder, as `read_result` reads it. Returns each output's file name."""
    stems = dict(zip(model.outputs.names, file_stems(model.outputs.names), strict=True))
    names = {folder: folder.resolve().name if folder.name in ("", "..") else folder.name for folder in folders}
    files = {}
    with adding(target, list(names.values())) as draft:
        for folder in progress(folders):
            (draft / names[folder]).mkdir()
            for name, array in read_result(folder, model, **choices).items():
                files[name] = f"{stems[name]}.npy"
                np.save(draft / names[folder] / files[name], array)
    return files

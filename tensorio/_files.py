"""Reading and writing users' files: clear errors, and outputs that appear whole or not at all."""

import importlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

import numpy as np

from ._arrays import Array
from .errors import TensorIOError, about

PathLike = str | os.PathLike[str]
MAX_TEXT_BYTES = 256 << 20
_MAX_POINTER_BYTES = 1024
_LFS_POINTER = b"version https://git-lfs"


@contextmanager
def reading(path: PathLike) -> Iterator[Path]:
    """Errors inside, the system's too, become a `TensorIOError` that names the file."""
    _check_path(path)
    with about(path):
        try:
            file = Path(path)
            if (
                file.is_file()
                and file.stat().st_size <= _MAX_POINTER_BYTES
                and head(file, len(_LFS_POINTER)) == _LFS_POINTER
            ):
                raise TensorIOError("this is a Git LFS pointer, not the file itself; run `git lfs pull`")
            yield file
        except OSError as error:
            raise TensorIOError(f"cannot be read: {error.strerror or error}") from None
        except MemoryError:
            raise TensorIOError("there is not enough memory to read it") from None


def _check_path(path: PathLike) -> None:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise TensorIOError(f"expected a file's path, found {path!r:.80}")


def head(path: Path, count: int) -> bytes:
    """A file's first bytes."""
    with path.open("rb") as file:
        return file.read(count)


def read_text(path: Path, encoding: str = "utf-8-sig", errors: str = "strict") -> str:
    """A text file, with every kind of line end as a newline. Call it inside `reading`."""
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise TensorIOError(
            f"a text file may have {MAX_TEXT_BYTES >> 20} MiB, found {size >> 20}; is it the right one?"
        )
    try:
        return path.read_text(encoding, errors)
    except UnicodeDecodeError as error:
        raise TensorIOError(f"expected UTF-8 text, but byte {error.start} is not; save it as UTF-8") from None


def read_json(path: Path) -> Any:
    """Call it inside `reading`."""
    text = read_text(path)
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (RecursionError, ValueError) as error:
        raise TensorIOError(f"expected whole, valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if members.setdefault(key, value) is not value and members[key] != value:
            raise ValueError(f"the key {key!r} has two values in one object")
    return members


def read_npy(path: Path) -> Array:
    """Call it inside `reading`. The file is mapped, so a header that promises too much allocates nothing."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except OSError:
        raise
    except Exception as error:  # NumPy's header parser raises many kinds
        raise TensorIOError(
            f"expected a whole .npy file of numbers, without pickled objects ({error}); write it with numpy.save"
        ) from None


def check_apart(outputs: Iterable[PathLike], inputs: Iterable[PathLike | None]) -> None:
    """Fail if an output is one of the inputs, under any spelling or link."""
    sources = {identity: source for source in inputs if source is not None and (identity := _identity(source))}
    for output in outputs:
        if (identity := _identity(output)) and identity in sources:
            raise TensorIOError(
                f"{output}: the output would overwrite the input {sources[identity]}; choose another name"
            )


def _identity(path: PathLike) -> tuple[int, int] | None:
    try:
        status = Path(os.path.realpath(path)).stat()  # the file that `writing` would replace
    except OSError:
        return None
    return status.st_dev, status.st_ino


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TensorIOError(f"{path}: cannot be made a folder: {error.strerror or error}") from None


@contextmanager
def writing(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete. It never replaces one of `inputs`."""
    _check_path(path)
    try:
        check_apart([path], inputs)
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
            with Path(path).open("wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".tensorio-{os.urandom(8).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                yield file
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TensorIOError(f"{path}: cannot be written: {error.strerror or error}") from None


def write(path: PathLike, data: Any, inputs: Iterable[PathLike | None] = ()) -> None:
    """Write text as UTF-8, or anything with the buffer protocol, through `writing`."""
    with writing(path, inputs) as file:
        file.write(data.encode() if isinstance(data, str) else data)


def require(module: str, extra: str, package: str | None = None) -> ModuleType:
    """Import an optional library, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = package or module.partition(".")[0]
        raise TensorIOError(
            f'this needs the {package} package: run `pip install {package}`, or `pip install ".[{extra}]"` '
            "in tensorio's source folder. If it has no build for this Python yet, use the one before"
        ) from None

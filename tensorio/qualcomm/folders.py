"""Writing many files so that they appear together or not at all."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .._files import PathLike
from ..errors import TensorIOError


@contextmanager
def adding(folder: PathLike, names: Sequence[str]) -> Iterator[Path]:
    """A draft folder in which to make `names`. They then move into `folder`, in order, and replace nothing."""
    if not isinstance(folder, str | os.PathLike):
        raise TensorIOError(f"expected a folder's path, found {type(folder).__name__}")
    target = Path(folder)
    try:
        if taken := [name for name in names if os.path.lexists(target / name)]:
            raise TensorIOError(f"{target / taken[0]} exists already; remove it, or choose another folder")
        is_new = not target.exists()
        target.mkdir(parents=True, exist_ok=True)
        try:
            with tempfile.TemporaryDirectory(prefix=".tensorio-", dir=target) as draft:
                yield Path(draft)
                for name in names:
                    Path(draft, name).rename(target / name)
        finally:
            if is_new:
                with suppress(OSError):  # it goes only if it is still empty
                    target.rmdir()
    except OSError as error:
        raise TensorIOError(f"{folder}: cannot be written: {error.strerror or error}") from None

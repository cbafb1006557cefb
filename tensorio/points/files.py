"""Reading clouds from files."""

from pathlib import Path

import numpy as np

from .._arrays import Array
from .._files import PathLike, read_npy, reading
from .._native import integer
from ..errors import TensorIOError
from .cloud import as_cloud, stack_columns


def read(path: PathLike, *, columns: int | None = None) -> Array:
    """An (N, F) cloud from an `.npy` file, or from headerless float32 with `columns` fields a point."""
    with reading(path) as file:
        if columns is not None:
            columns = integer(columns, "columns", 1)
        if file.suffix.lower() != ".npy":
            return _read_headerless(file, columns)
        cloud = as_cloud(read_npy(file))
        if columns not in (None, cloud.shape[1]):
            raise TensorIOError(f"expected {columns} columns, found {cloud.shape[1]}; leave columns out")
        return stack_columns(list(cloud.T))


def _read_headerless(path: Path, columns: int | None) -> Array:
    if columns is None and path.name.lower().endswith(".pcd.bin"):
        columns = 5
    if columns is None:
        raise TensorIOError(
            "the file has no header, so say how many floats a point has with columns= (--columns): "
            "4 for KITTI, 5 for nuScenes"
        )
    size = path.stat().st_size
    count, rest = divmod(size, 4 * columns)
    if rest:
        left = f"{rest} bytes" if rest % 4 else f"{rest // 4} floats"
        raise TensorIOError(
            f"expected whole points of {columns} float32, found {count} points and {left} left over; "
            "the file is cut, or has another number of columns"
        )
    return np.fromfile(path, "<f4").reshape(count, columns)

"""Reading clouds from files."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import Array, as_array
from .._files import PathLike, head, read_npy, reading
from .._native import integer
from ..errors import TensorIOError
from .cloud import MOST_FIELDS, Named, as_cloud, choose_fields, stack_columns
from .formats import read_las, read_pcd, read_ply
from .text import narrowed, read_table

_HEADERLESS = (".bin", ".raw", ".dat", "")
_READERS: dict[str, Callable[[Path], Array | Named]] = {
    ".pcd": read_pcd,
    ".ply": read_ply,
    ".las": read_las,
    ".laz": read_las,
}
_READERS |= dict.fromkeys((".csv", ".tsv", ".txt", ".xyz", ".pts", ".asc"), read_table)
SUFFIXES = (".npy", *_READERS, *filter(None, _HEADERLESS))
_MAGIC = {b"\x93NUMPY": ".npy", b"# .PCD": ".pcd", b"ply\n": ".ply", b"ply\r": ".ply", b"LASF": ".las"}


def read(
    path: PathLike,
    *,
    columns: int | None = None,
    fields: Sequence[str] | Sequence[int] | None = None,
    origin: Sequence[float] | None = None,
) -> Array:
    """An (N, F) cloud in the file's order: float32, or float64 where the file holds more.

    Where fields have names the default is x, y, z and intensity if present, and `fields` picks others. Without names
    it is every column, and `fields` picks by position. A file without a header needs `columns`. `origin` is subtracted
    from x, y and z in float64, and the result stays float64.
    """
    with reading(path) as file:
        content = _content(file, None if columns is None else integer(columns, "columns", 1))
        if isinstance(content, np.ndarray):
            if columns not in (None, content.shape[1]):
                raise TensorIOError(f"expected {columns} columns, found {content.shape[1]}; leave columns out")
            positions = _positions(fields, content.shape[1])
            names = []
            ready = fields is None and content.dtype in (np.float32, np.float64) and content.flags.writeable
            cloud = content if ready else stack_columns([content[:, position] for position in positions])
        else:
            names = choose_fields(content.names, fields)
            if columns not in (None, len(names)):
                raise TensorIOError(
                    f"expected {columns} columns, found {', '.join(names)}; leave columns out, or choose with fields="
                )
            cloud = stack_columns(content.take(names))
        if origin is not None:
            return _from_origin(cloud, names, origin)
        return narrowed(cloud) if _READERS.get(file.suffix.lower()) is read_table else cloud


def _content(path: Path, columns: int | None) -> Array | Named:
    start = head(path, 8)
    suffix = next((suffix for magic, suffix in _MAGIC.items() if start.startswith(magic)), path.suffix.lower())
    if suffix == ".npy":
        array = read_npy(path)
        return (
            Named.of({name: array[name].ravel() for name in array.dtype.names})
            if array.dtype.names
            else as_cloud(array)
        )
    if suffix in _READERS:
        return _READERS[suffix](path)
    if suffix not in _HEADERLESS and columns is None:
        raise TensorIOError(f"expected a cloud ending in {', '.join(SUFFIXES)}; for headerless float32 give columns=")
    return _read_headerless(path, columns)


def _read_headerless(path: Path, columns: int | None) -> Array:
    if path.name.lower().endswith(".pcd.bin"):
        if columns not in (None, 5):
            raise TensorIOError(
                f"a .pcd.bin is nuScenes' and has 5 columns, found columns={columns}; "
                "take some of them with fields=[0, 1, 2, 3], or rename a file of another kind"
            )
        columns = 5
    if columns is None:
        raise TensorIOError(
            "the file has no header, so say how many floats a point has with columns= (--columns): "
            "4 for KITTI, 5 for nuScenes"
        )
    if columns > MOST_FIELDS:
        raise TensorIOError(f"columns counts the fields of one point and can be at most {MOST_FIELDS}, found {columns}")
    count, rest = divmod(path.stat().st_size, 4 * columns)
    if rest:
        left = f"{rest} bytes" if rest % 4 else f"{rest // 4} floats"
        raise TensorIOError(
            f"expected whole points of {columns} float32, found {count} points and {left} left over; "
            "the file is cut, or has another number of columns"
        )
    return np.fromfile(path, "<f4", count * columns).reshape(count, columns)


def _positions(fields: Any, count: int) -> list[int]:
    if fields is None:
        return list(range(count))
    chosen = [str(field) for field in fields] if np.iterable(fields) and not isinstance(fields, str) else []
    if not chosen or not set(chosen) <= set(map(str, range(count))):
        raise TensorIOError(
            f"the file's fields have no names, so fields= takes positions from 0 to {count - 1}; found {fields!r}"
        )
    return [int(position) for position in chosen]


def _from_origin(cloud: Array, names: list[str], origin: Any) -> Array:
    point = as_array(origin, "origin").astype(float)
    if point.shape != (3,) or not np.isfinite(point).all():
        raise TensorIOError(f"origin must be three finite numbers (x, y, z), found {origin!r}")
    axes = [name.lower() for name in names]
    if not set(axes) & set("xyz"):
        if cloud.shape[1] < 3:
            raise TensorIOError(
                f"origin needs x, y and z, by name or as the first fields; found {cloud.shape[1]} fields"
            )
        axes = [*"xyz", *[""] * (cloud.shape[1] - 3)]
    by_name = dict(zip("xyz", point.tolist(), strict=True))
    with np.errstate(invalid="ignore"):  # signalling NaN
        return np.subtract(cloud, [by_name.get(axis, 0.0) for axis in axes], dtype=float)

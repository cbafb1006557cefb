"""Clouds in memory: rows of fields, or structured arrays with named fields."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._arrays import Array, as_array
from .._native import DTYPE_CODES, ffi
from ..errors import TensorIOError

MOST_FIELDS = 4096
INTENSITY_NAMES = ("intensity", "i", "scalar_intensity", "reflectance", "reflectivity", "remission")


class Named(NamedTuple):
    """A file's named fields. `take` gives the columns of some of them, reading no more than it must."""

    names: list[str]
    take: Callable[[list[str]], list[Array]]

    @classmethod
    def of(cls, columns: Mapping[str, Array]) -> "Named":
        return cls(list(columns), lambda names: [columns[name] for name in names])


def field_names(count: int) -> list[str]:
    """What reports call the fields of a cloud that has no names."""
    return ["x", "y", "z", "r", *(f"f{i}" for i in range(4, count))][:count]


def choose_fields(present: Sequence[str], wanted: Any) -> list[str]:
    """The names in `present` of the wanted fields: by default x, y, z, and intensity if it is there."""
    by_lower_case = {name.lower(): name for name in reversed(present)}
    intensity = next((by_lower_case[name] for name in INTENSITY_NAMES if name in by_lower_case), None)
    if intensity is not None:
        by_lower_case.setdefault("intensity", intensity)
    if wanted is None:
        wanted = ["x", "y", "z"] + ["intensity"] * (intensity is not None)
    if isinstance(wanted, str) or not np.iterable(wanted) or not (wanted := list(wanted)):
        raise TensorIOError(f"fields must be a list of names, found {wanted!r}")
    for name in wanted:
        if not isinstance(name, str) or name.lower() not in by_lower_case:
            raise TensorIOError(f"there is no field {name!r}; choose with fields= among {', '.join(present)}")
    return [name if name in present else by_lower_case[name.lower()] for name in wanted]


def stack_columns(columns: Sequence[Array]) -> Array:
    """Columns side by side: float32, or float64 where float32 would lose something."""
    for column in columns:
        if column.ndim != 1 or column.dtype.kind not in "biuf":
            raise TensorIOError(f"a field must be one number a point, found {column.dtype} {column.shape[1:]}")
    precise = any(_needs_float64(column) for column in columns)
    cloud = np.empty((len(columns[0]), len(columns)), np.float64 if precise else np.float32)
    for position, column in enumerate(columns):
        cloud[:, position] = column
    return cloud


def from_records(records: Array, fields: Sequence[str] | None = None) -> Array:
    """A structured array's fields as columns; a view where they are floats at even distances."""
    records = records.reshape(-1)
    names = choose_fields(records.dtype.names or (), fields)
    columns = [records[name] for name in names]
    offsets = [records.dtype.fields[name][1] for name in names]  # type: ignore[index]
    distances = set(np.diff(offsets).tolist())
    if len(distances) == 1 and all(column.dtype == np.float32 and column.ndim == 1 for column in columns):
        strides = (records.strides[0], distances.pop())
        return np.lib.stride_tricks.as_strided(columns[0], (len(records), len(names)), strides)
    return stack_columns(columns)


def as_cloud(cloud: Any) -> Array:
    """An (N, F) array. An organised cloud, (H, W, F), gives its points row after row."""
    if isinstance(cloud, np.ndarray) and cloud.dtype.names:
        return from_records(cloud)
    array = as_array(cloud, "the cloud")
    if array.ndim not in (2, 3) or not array.shape[-1]:
        raise TensorIOError(f"a cloud has shape (points, fields), found {array.shape}; use .reshape(-1, fields)")
    return array.reshape(-1, array.shape[-1])


def c_cloud(cloud: Array) -> Any:
    return ffi.new("tio_cloud *", (DTYPE_CODES[cloud.dtype], *cloud.shape, *cloud.strides))


def _needs_float64(column: Array) -> bool:
    if column.dtype.kind == "f" or column.itemsize <= 2:
        return column.itemsize > 4
    largest = max(int(column.max(initial=0)), -int(column.min(initial=0)))
    if largest > 2**53:
        raise TensorIOError(f"a field holds {largest}, which float64 would round; leave it out with fields=")
    return largest > 2**24

"""A cloud in the slots of a tensor, one point to a slot."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import Array, as_buffer, memory_of
from .._native import call, ffi, integer, lib, one_of
from .._plan import CHARS, NULL, UNUSUAL, from_buffer
from .._value import expect
from ..errors import TensorIOError, about
from ..layout import Axis, Layout
from ..spec import TensorSpec, allocate
from .cloud import as_cloud, c_cloud, field_names

if TYPE_CHECKING:
    from ..measurement import Measurement, RoundTrip

INTERLEAVED = "interleaved"
_CLOUD, _FLOAT32_CODE = ffi.typeof("tio_cloud *"), lib.TIO_FLOAT32


def pack(
    spec: TensorSpec, cloud: Any, out: Any = None, *, field_axis: Axis | None = None, overflow: str = "raise"
) -> Array:
    """Pack an (N, F) cloud with its fields along `field_axis` and its points along the other axes, in order.

    `field_axis="interleaved"` lays whole points along the width. Unused slots and NaN get the code of 0.0.
    `overflow="truncate"` drops the points for which there is no room.
    """
    # A dense float32 cloud like an earlier one goes straight to the core. Anything else takes the long way.
    try:
        count, fields = cloud.shape
        axis = spec._field_axes[fields, cloud.dtype, type(cloud), field_axis, overflow]
        codes: Array = np.empty(spec.nbytes // spec.dtype.itemsize, spec.dtype) if out is None else out
        if codes.dtype is spec.dtype and codes.ndim == 1:
            source, target = from_buffer(CHARS, cloud), from_buffer(CHARS, codes, True)
            c = ffi.new(_CLOUD, (_FLOAT32_CODE, count, fields, 4 * fields, 4))
            if not lib.tio_points_pack(spec._c, axis, c, source, len(source), target, len(target), NULL):
                return codes
    except UNUSUAL:
        pass
    expect(spec, TensorSpec, "spec")
    with about(spec.label):
        points = _fitting(spec, cloud, overflow)
        axis = find_field_axis(spec.layout, points.shape[1], field_axis)
        _check_room(spec.layout, *points.shape)
        buffer = spec._buffer_for(out)
        source = memory_of(points)
        call(
            lib.tio_points_pack,
            spec._c,
            axis,
            c_cloud(points),
            source,
            len(source),
            ffi.from_buffer(buffer),
            len(buffer),
        )
        if points.dtype == np.float32 and isinstance(field_axis, Axis | None):
            spec._field_axes[points.shape[1], points.dtype, np.ndarray, field_axis, overflow] = axis
        return spec._result(buffer, out)


def unpack(
    spec: TensorSpec, buffer: Any, *, fields: int, count: int | None = None, field_axis: Axis | None = None
) -> Array:
    """The first `count` points of a buffer, or every slot, as an (N, fields) array."""
    expect(spec, TensorSpec, "spec")
    with about(spec.label):
        spec._check_known()
        axis = find_field_axis(spec.layout, integer(fields, "fields", 1), field_axis)
        count = spec.layout.size // fields if count is None else integer(count, "count", 0)
        if count > spec.layout.size // fields:
            raise TensorIOError(f"count can be at most the {spec.layout.size // fields} slots, found {count}")
        data = as_buffer(buffer, spec.layout)
        points = allocate((count, fields), spec._values_dtype)
        target = ffi.from_buffer(points)
        call(
            lib.tio_points_unpack, spec._c, axis, c_cloud(points), ffi.from_buffer(data), len(data), target, len(target)
        )
        return points


def measure(spec: TensorSpec, cloud: Any, *, field_axis: Axis | None = None, overflow: str = "raise") -> "Measurement":
    """What packing a cloud would lose, in all and for each field."""
    from .. import measurement

    expect(spec, TensorSpec, "spec")
    with about(spec.label):
        points = _fitting(spec, cloud, overflow)
    return measurement.measure(spec, points, round_trip(points, field_axis), 1, field_names(points.shape[1]))


def round_trip(points: Array, field_axis: Axis | None) -> "RoundTrip":
    def trip(writer: TensorSpec, reader: TensorSpec) -> Array:
        buffer = pack(writer, points, field_axis=field_axis)
        return unpack(reader, buffer, fields=points.shape[1], count=len(points), field_axis=field_axis)

    return trip


def _fitting(spec: TensorSpec, cloud: Any, overflow: str) -> Array:
    points = as_cloud(cloud)
    spec._check_input(points.dtype)
    if one_of(overflow, ("raise", "truncate"), "overflow") == "truncate":
        return points[: spec.layout.size // points.shape[1]]
    return points


def _check_room(layout: Layout, count: int, fields: int) -> None:
    if count * fields > layout.size:
        raise TensorIOError(
            f"there is room for {layout.size // fields} points, found {count}; "
            "crop the cloud, or keep its first points with overflow='truncate'"
        )


def find_field_axis(layout: Layout, fields: int, field_axis: Axis | None) -> int:
    shape, names = layout.shape, layout.axes or ""
    width = names.index("W") if "W" in names else len(shape) - 1
    can_interleave = bool(shape) and shape[width] % fields == 0
    if field_axis is None:
        matches = [axis for axis, length in enumerate(shape) if length == fields]
        if len(matches) == 1 or (matches and fields == 1):
            return matches[0]
        one_channel = "C" not in names or shape[names.index("C")] == 1
        if not matches and one_channel and can_interleave:
            return width
        raise TensorIOError(
            f"the cloud has {fields} fields, and {len(matches) or 'none'} of the axes {names} {shape} are that long; "
            f"check the number of fields, or say where they go with field_axis= (an axis, or {INTERLEAVED!r})"
        )
    if isinstance(field_axis, str) and field_axis == INTERLEAVED:
        if not can_interleave:
            raise TensorIOError(
                f"interleaved points of {fields} fields need a width that {fields} divides, found {shape}"
            )
        return width
    axis = layout.axis_index(field_axis)
    if shape[axis] != fields:
        raise TensorIOError(
            f"the cloud has {fields} fields, but axis {field_axis!r} has length {shape[axis]}; "
            f"choose another axis, or {INTERLEAVED!r}"
        )
    return axis

"""Any layout seen as planes of rows, which is how it is drawn. Axes count in memory order, innermost first."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..layout import Layout
from ..openvx import Patch
from ..spec import TensorSpec

Index = tuple[int, ...]


class Extent(NamedTuple):
    """How many cells of a row, or rows of a plane, lie before the data, in it and after it."""

    before: int
    data: int
    after: int

    def shown(self, head: int, tail: int, also: Iterable[int] = ()) -> list[int | None]:
        """The positions at the ends of each part, with None for each stretch that is left out."""
        kept, start = set(also), 0
        for length, first, last in ((self.before, 1, 1), (self.data, head, tail), (self.after, 1, 1)):
            whole = range(start, start + length)
            kept.update(whole if length <= first + last + 1 else [*whole[:first], *whole[-last:]])
            start += length
        positions: list[int | None] = []
        for position in sorted(kept):
            positions += [None, position] if position and position - 1 not in kept else [position]
        return positions


@dataclass(frozen=True)
class Sheet:
    layout: Layout
    column_axes: tuple[int, ...]  # those inside a row
    row_axis: int | None
    plane_axes: tuple[int, ...]
    line_bytes: int
    plane_bytes: int
    columns: Extent
    rows: Extent
    patch: Patch | None = None  # if set, the layout is this view of a larger tensor

    @property
    def planes(self) -> int:
        return math.prod(steps(self.layout, axis) for axis in self.plane_axes)

    def plane_index(self, plane: int) -> Index:
        """The index of a plane's first element."""
        index = [0] * len(self.layout.shape)
        for axis in self.plane_axes:
            plane, step = divmod(plane, steps(self.layout, axis))
            index[axis] = step * lanes(self.layout, axis)
        return tuple(index)

    def plane_of(self, index: Index) -> int:
        plane = 0
        for axis in reversed(self.plane_axes):
            plane = plane * steps(self.layout, axis) + index[axis] // lanes(self.layout, axis)
        return plane

    def plane_start(self, plane: int) -> int:
        """The byte at which a plane's padding begins."""
        inside = self.rows.before * self.line_bytes + self.columns.before * self.layout.dtype.itemsize
        return self.layout.offset_of(self.plane_index(plane)) - inside


def lanes(layout: Layout, axis: int) -> int:
    return layout.block.size if layout.block and layout.block.axis == axis else 1


def steps(layout: Layout, axis: int) -> int:
    """How often an axis's stride is taken: its length, or its number of blocks."""
    return -(-layout.shape[axis] // lanes(layout, axis))


def sheet_of(spec: TensorSpec) -> Sheet:
    layout, size = spec.layout, spec.dtype.itemsize
    order = _memory_order(layout)
    names = "".join((layout.axes or "?" * len(layout.shape))[axis] for axis in order)
    inside = 2 if names.startswith("CW") else 0 if names.startswith("H") and "W" not in names else 1
    column_axes, row_axis, plane_axes = order[:inside], next(iter(order[inside:]), None), order[inside + 1 :]
    filled = _span(layout, column_axes)
    height = 1 if row_axis is None else steps(layout, row_axis)
    room = layout.nbytes - layout.spare_bytes
    line = room if row_axis is None else layout.strides[row_axis]
    plane = layout.strides[plane_axes[0]] if plane_axes else room

    # The offset is a top and a left pad if every row and plane has room for them. Otherwise it precedes the planes.
    top, left = divmod(layout.offset, line)
    if left + filled > line or layout.offset + (height - 1) * line + filled > plane:
        top = left = 0
        if not plane_axes:
            plane -= layout.offset
    bottom = max(-(-plane // line) - top - height, 0)
    if spec.vendor.get("channelPitch") == plane // size and isinstance(spec.vendor.get("padB"), int):
        bottom = max(bottom, spec.vendor["padB"])
    columns = Extent(left // size, filled // size, max(line - left - filled, 0) // size)
    return Sheet(layout, column_axes, row_axis, plane_axes, line, plane, columns, Extent(top, height, bottom))


def sheet_of_patch(patch: Patch) -> Sheet:
    """Indices count from the patch's start, and run in OpenVX's order: dimension 0 first."""
    extents = [
        Extent(start, end - start, length - end)
        for start, end, length in zip(patch.start, patch.end, patch.dims, strict=True)
    ]
    shape = [extent.data for extent in extents]
    layout = Layout(shape, patch.dtype, strides=patch.strides, offset=patch.offset, nbytes=patch.nbytes)
    line, plane = (*patch.strides, patch.nbytes, patch.nbytes)[1:3]
    row = Sheet(layout, (0,), None, tuple(range(2, len(shape))), line, plane, extents[0], Extent(0, 1, 0), patch)
    return row if len(shape) == 1 else replace(row, row_axis=1, rows=extents[1])


def _span(layout: Layout, axes: Iterable[int]) -> int:
    """The bytes from the first element along these axes to the end of the last, in whole blocks."""
    unit = layout.dtype.itemsize * (layout.block.size if layout.block else 1)
    return unit + sum((steps(layout, axis) - 1) * layout.strides[axis] for axis in axes)


def _memory_order(layout: Layout) -> tuple[int, ...]:
    """The axes that take steps, and a single row or channel whose stride is a true pitch."""
    order = [axis for axis in range(len(layout.shape)) if steps(layout, axis) > 1]
    order.sort(key=layout.strides.__getitem__)
    for axis in (layout.axis_index(letter) for letter in "HC" if letter in (layout.axes or "")):
        stride = layout.strides[axis]
        inner = [other for other in order if (layout.strides[other], -other) < (stride, -axis)]
        fits = _span(layout, inner) <= stride <= layout.nbytes - layout.spare_bytes
        if axis not in order and fits and (inner or axis == (layout.axes or "").find("H")):
            order.insert(len(inner), axis)
    return tuple(order)

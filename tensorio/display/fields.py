"""The names and colours of a tensor's fields or channels."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._native import integer
from ..errors import TensorIOError
from ..layout import Axis, Layout
from ..points.cloud import MOST_FIELDS, field_names
from ..points.slots import find_field_axis
from .markup import FIELD_COLOURS, cut
from .sheet import Index

FieldNames = int | str | Sequence[str]


@dataclass(frozen=True)
class Fields:
    """Without names the fields are the entries of `axis`. Without an axis there is a single one."""

    axis: int | None = None
    count: int = 1
    names: tuple[str, ...] = ()

    def of(self, index: Index) -> int:
        return 0 if self.axis is None else index[self.axis] % self.count

    def name(self, field: int) -> str:
        return cut(self.names[field], 12) if self.names else "" if self.axis is None else f"c{field}"

    def point(self, index: Index, shape: Index) -> int:
        """Which point of a cloud the element belongs to."""
        number = 0
        for axis in sorted(range(len(shape)), key=lambda axis: axis == self.axis):
            size = self.count if axis == self.axis else 1
            number = number * (shape[axis] // size) + index[axis] // size
        return number

    def colour(self, field: int) -> str:
        return FIELD_COLOURS[field % len(FIELD_COLOURS)]


def fields_of(layout: Layout, fields: FieldNames | None, field_axis: Axis | None) -> Fields:
    """A cloud's fields lie where `points.pack` puts them. Other tensors are coloured by channel."""
    if fields is not None:
        names = _names(fields)
        return Fields(find_field_axis(layout, len(names), field_axis), len(names), names)
    if field_axis is None:
        field_axis = layout.block.axis if layout.block else "C" if "C" in (layout.axes or "") else None
    if field_axis is None:
        return Fields()
    axis = layout.axis_index(field_axis)
    return Fields(axis, layout.shape[axis]) if layout.shape[axis] > 1 else Fields()


def _names(fields: FieldNames) -> tuple[str, ...]:
    if isinstance(fields, str):
        fields = fields.replace(",", " ").split()
    count = len(fields) if isinstance(fields, Sequence) else integer(fields, "fields")
    if not 1 <= count <= MOST_FIELDS:
        raise TensorIOError(f'expected 1 to {MOST_FIELDS} fields, such as "x y z r", found {count}')
    return tuple(map(str, fields) if isinstance(fields, Sequence) else field_names(count))

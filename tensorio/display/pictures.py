"""Choosing the drawing, the page and the table for each kind of value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import describe
from .._files import PathLike, write
from .._native import integers
from .._text import table
from ..errors import TensorIOError, about
from ..layout import Axis, Layout
from ..measurement import Measurement
from ..model import Model
from ..openvx import Patch, stride_warning
from ..spec import TensorSpec
from .buffer import BufferDrawing
from .codes import draw_measurement
from .fields import FieldNames, Fields, fields_of
from .markup import ALERT, MUTED, NO_MATH, Canvas, counted, cut, escaped, html_table
from .sheet import sheet_of, sheet_of_patch
from .values import codes_in, draw_values

MAX_TENSORS = 32


@dataclass(frozen=True)
class Picture:
    """A drawing, which shows itself in a notebook."""

    svg: str = field(repr=False)

    def save(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        """Write the SVG file. It never replaces one of `inputs`."""
        write(path, self.svg, inputs)

    def _repr_svg_(self) -> str:
        return self.svg

    _repr_html_ = _repr_svg_


def picture(
    subject: Layout | TensorSpec | Patch | Model | Measurement,
    buffer: Any = None,
    *,
    fields: FieldNames | None = None,
    field_axis: Axis | None = None,
    element: Sequence[int] | None = None,
) -> Picture:
    """Draw a layout, a spec, an OpenVX patch, a model or a measurement.

    `buffer` adds its values to a layout's or a spec's picture, and `element` marks an index. `fields` says that the
    tensor, or a model's first input, holds a cloud: it is a count or names such as "x y z r", and `field_axis` is as
    for `points.pack`.

    >>> "line pitch: 4 elements = 8 bytes" in picture(Layout((2, 3), "int16", strides=(8, 2))).svg
    True
    """
    canvas = Canvas()
    if isinstance(subject, Layout | TensorSpec):
        spec = TensorSpec(subject) if isinstance(subject, Layout) else subject
        _draw_spec(canvas, spec, spec.name, buffer, fields, field_axis, element)
    elif not isinstance(subject, Patch | Model | Measurement):
        raise TensorIOError(
            f"expected a Layout, TensorSpec, Patch, Model or Measurement to draw, found {type(subject).__name__}"
        )
    elif buffer is not None or element is not None:
        raise TensorIOError(f"buffer and element belong to one layout or spec, found a {type(subject).__name__}")
    elif isinstance(subject, Model):
        _draw_model(canvas, subject, fields, field_axis)
    elif fields is not None or field_axis is not None:
        raise TensorIOError(f"fields have no meaning for a {type(subject).__name__}; leave them out")
    elif isinstance(subject, Patch):
        canvas.heading(f"tivxMapTensorPatch of dims {list(subject.dims)}, {subject.dtype}, {subject.nbytes} bytes")
        canvas.paragraph(f"From start {list(subject.start)} up to end {list(subject.end)}, dimension 0 first")
        BufferDrawing(canvas, sheet_of_patch(subject), Fields()).draw()
    else:
        draw_measurement(canvas, subject)
    return Picture(canvas.svg())


def page(subject: Any) -> str:
    """What a notebook shows: the picture and its numbers, as HTML."""
    if isinstance(subject, Model):
        tensors = (
            f"<details{' open' * (place == 0)}><summary>{escaped(title)}: {spec.shape} {spec.dtype}</summary>"
            f"{page(spec) if place < MAX_TENSORS else html_table(_rows(spec))}</details>"
            for place, (title, spec) in enumerate(_titled(subject))
        )
        return f'<div class="{NO_MATH}">{"".join(tensors)}</div>'
    numbers = "" if isinstance(subject, Measurement) else html_table(_rows(subject))
    if isinstance(subject, TensorSpec) and subject.vendor:
        numbers += f"<details><summary>vendor's fields</summary>{html_table(describe.vendor_rows(subject))}</details>"
    return f'<div class="{NO_MATH}">{picture(subject).svg}{numbers}</div>'


def text(subject: Any) -> str:
    """What a terminal shows."""
    return describe.model_text(subject) if isinstance(subject, Model) else table(_rows(subject))


def patch_rows(patch: Patch) -> list[tuple[str, str]]:
    return [
        ("vxCreateTensor", f"dims {list(patch.dims)}, {patch.dtype}, {patch.nbytes} bytes"),
        ("patch", f"start {list(patch.start)}, end {list(patch.end)}"),
        ("tivxMapTensorPatch", f"strides {list(patch.strides)} bytes, offset {patch.offset}"),
    ]


def _rows(subject: Layout | TensorSpec | Patch) -> list[tuple[str, str]]:
    if isinstance(subject, TensorSpec):
        return [("name", subject.name)] * bool(subject.name) + describe.spec_rows(subject)
    return describe.layout_rows(subject) if isinstance(subject, Layout) else patch_rows(subject)


def _titled(model: Model) -> list[tuple[str, TensorSpec]]:
    sides = (("input", model.inputs), ("output", model.outputs))
    return [(f"{role} {i} {spec.name}".rstrip(), spec) for role, specs in sides for i, spec in enumerate(specs)]


def _draw_model(canvas: Canvas, model: Model, fields: FieldNames | None, field_axis: Axis | None) -> None:
    tensors = _titled(model)
    for place, (title, spec) in enumerate(tensors[:MAX_TENSORS]):
        if place:
            canvas.rule()
            fields = field_axis = None
        _draw_spec(canvas, spec, title, None, fields, field_axis, None)
    if len(tensors) > MAX_TENSORS:
        canvas.rule()
        canvas.paragraph(f"{counted(len(tensors) - MAX_TENSORS, 'more tensor')}; draw them one by one.", MUTED)


def _draw_spec(
    canvas: Canvas,
    spec: TensorSpec,
    title: str,
    buffer: Any,
    names: FieldNames | None,
    field_axis: Axis | None,
    element: Sequence[int] | None,
) -> None:
    layout, sheet = spec.layout, sheet_of(spec)
    with about(spec.label):
        fields = fields_of(layout, names, field_axis)
        codes = None if buffer is None else codes_in(buffer, layout)
        if element is not None:
            layout.offset_of(element := integers(element, "element"))
    shape = f"{layout.shape} {layout.axes or ''}".rstrip()
    title = cut(title, 200)
    canvas.heading(f"{title}{': ' * bool(title)}{shape}, {spec.dtype}, {counted(spec.nbytes, 'byte')}")
    BufferDrawing(canvas, sheet, fields, codes, element).draw()
    if mapped := describe.openvx_patch(spec):
        canvas.paragraph(
            f"vxCreateTensor dims {list(mapped.dims)} · tivxMapTensorPatch strides {list(mapped.strides)} bytes"
        )
        if warning := stride_warning(spec):
            canvas.paragraph(f"Note: {warning}", ALERT)
    if codes is not None:
        draw_values(canvas, sheet, fields, codes)

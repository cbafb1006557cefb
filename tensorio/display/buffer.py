"""The picture of a buffer: all of it as a strip, then one plane cell by cell, then the strides.

What a cell holds is always `Layout.index_at`'s answer, so the picture cannot disagree with the conversion.
"""

from dataclasses import dataclass

from .._arrays import Array
from ..describe import numbers
from .fields import Fields
from .markup import (
    ALERT,
    FIELD_COLOURS,
    INK,
    LINE_HEIGHT,
    MARGIN,
    MUTED,
    PADDING,
    SEVERAL_FIELDS,
    WIDTH,
    Canvas,
    counted,
)
from .sheet import Extent, Index, Sheet, lanes

GRID_LEFT, GRID_WIDTH, CELL_HEIGHT = 112, 570, 24
_AXIS_WORDS = {"W": "width", "H": "height", "C": "channels"}


@dataclass(frozen=True)
class BufferDrawing:
    canvas: Canvas
    sheet: Sheet
    fields: Fields
    codes: Array | None = None  # the buffer's contents, flat
    marked: Index | None = None

    def draw(self) -> None:
        plane = 0 if self.marked is None else self.sheet.plane_of(self.marked)
        if self.sheet.plane_axes or self.sheet.plane_bytes != self.sheet.layout.nbytes:
            self._strip(plane)
        self._grid(plane)
        self._legend()
        self._strides()

    def _bytes(self, count: int) -> str:
        return f"{counted(count // self.sheet.layout.dtype.itemsize, 'element')} = {counted(count, 'byte')}"

    def _axis_name(self, axis: int) -> str:
        axes = self.sheet.layout.axes
        return f"dimension {axis}" if self.sheet.patch else axes[axis] if axes else f"axis {axis}"

    def _in_tensor(self, index: Index) -> Index:
        """A patch's indices count from its start."""
        patch = self.sheet.patch
        return tuple(map(sum, zip(index, patch.start, strict=True))) if patch else index

    def _plane_pitch(self) -> str:
        axes, patch = self.sheet.plane_axes, self.sheet.patch
        name = "channelPitch" if axes and self._axis_name(axes[0]) == "C" else "plane pitch"
        if not axes:
            name = "the plane"
        elif lanes(self.sheet.layout, axes[0]) > 1:
            name = "from block to block"
        return f"{'stride[2]' if patch and axes else name}: {self._bytes(self.sheet.plane_bytes)}"

    def _plane_look(self, plane: int) -> tuple[str, str]:
        """A plane's name and colour."""
        sheet, fields = self.sheet, self.fields
        index = sheet.plane_index(plane)
        name = f"plane {plane}"
        if sheet.patch and sheet.plane_axes:
            name = f"plane {', '.join(str(i) for i in self._in_tensor(index)[2:])}"
        if fields.axis not in sheet.plane_axes or fields.axis is None:
            return name, fields.colour(0) if fields.axis is None else SEVERAL_FIELDS
        first = fields.of(index)
        last = min(first + lanes(sheet.layout, fields.axis), fields.count) - 1
        if last > first:
            return f"{name}: {fields.name(first)}-{fields.name(last)}", SEVERAL_FIELDS
        return f"{name}: {fields.name(first)}", fields.colour(first)

    def _strip(self, opened: int) -> None:
        canvas, sheet, layout = self.canvas, self.sheet, self.sheet.layout
        parts: list[tuple[int | None, str, str]] = []  # the first byte, the label and the colour
        if sheet.plane_start(0):
            parts.append((0, "outside" if sheet.patch else "offset", PADDING))
        first = len(parts)
        for plane in Extent(0, sheet.planes, 0).shown(4 - (opened > 3) * 2, 1, [opened]):
            parts.append((None, "", "") if plane is None else (sheet.plane_start(plane), *self._plane_look(plane)))
        end, spare = sheet.plane_start(sheet.planes - 1) + sheet.plane_bytes, layout.nbytes - layout.spare_bytes
        if end < spare:
            parts.append((end, "outside" if sheet.patch else "padding", PADDING))
        if layout.spare_bytes:
            parts.append((spare, "spare", PADDING))

        canvas.y += 6
        canvas.paragraph(f"The whole buffer, not to scale: {counted(sheet.planes, 'plane')}", MUTED)
        top, left = canvas.y + 26, float(MARGIN)
        gaps = sum(start is None for start, _, _ in parts)
        width = (WIDTH - 2 * MARGIN - 24 * gaps) / (len(parts) - gaps)
        canvas.bracket(left + first * width, left + (first + 1) * width - 2, top - 7, 4)
        canvas.text(left + first * width, top - 17, self._plane_pitch(), "start")
        for start, label, colour in parts:
            if start is None:
                canvas.text(left + 11, top + 12, "…", fill=MUTED)
                left += 24
                continue
            canvas.box(left, top, width - 2, 28, colour)
            canvas.cell_text(left + width / 2, top + 14, label, width - 6, *[MUTED] * (colour == PADDING))
            canvas.text(left, top + 38, f"byte {start}" if start < 10**9 else start, "start", MUTED, font_size="11")
            left += width
        canvas.y = top + 48

    def _grid(self, plane: int) -> None:
        canvas, sheet, layout = self.canvas, self.sheet, self.sheet.layout
        size, start = layout.dtype.itemsize, sheet.plane_start(plane)
        marked_rows, marked_columns = [], []
        if self.marked is not None:
            row_number, rest = divmod(layout.offset_of(self.marked) - start, sheet.line_bytes)
            marked_rows, marked_columns = [row_number], [rest // size]
        # A whole block or point and the start of the next, where there is room.
        unit = layout.block.size if layout.block else self.fields.count * (self.fields.axis in sheet.column_axes)
        head = 10 if unit == 8 else 8
        ends = [
            column + sheet.columns.before for column in (unit - 1, unit) if column < sheet.columns.data and unit > 8
        ]
        columns = sheet.columns.shown(5 if ends else head, 4, marked_columns + ends)
        rows = sheet.rows.shown(3, 1, marked_rows)
        width = min(GRID_WIDTH / len(columns), 72)

        canvas.y += 6
        cells = "each cell is one element" if self.codes is None else "each cell shows its code"
        if self.codes is None and (name := next((name for name in self.fields.names if len(name) == 1), None)):
            cells += f", and {name}0 is the {name} of point 0"
        canvas.paragraph(f"Inside {self._plane_look(plane)[0]}, row after row; {cells}", MUTED)
        top = canvas.y + 46
        canvas.text(GRID_LEFT - 10, top - 9, "row starts at", "end", MUTED, font_size="11")
        for place, column in enumerate(columns):
            label = "…" if column is None else f"+{column * size}"
            canvas.cell_text(GRID_LEFT + (place + 0.5) * width, top - 9, label, width - 4, MUTED)
        for level, row in enumerate(rows):
            y = top + level * CELL_HEIGHT
            label = "…" if row is None else f"byte {start + row * sheet.line_bytes}"
            canvas.text(GRID_LEFT - 10, y + CELL_HEIGHT / 2, label, "end", MUTED, font_size="11")
            for place, column in enumerate(columns):
                x = GRID_LEFT + place * width
                if row is None or column is None:
                    canvas.text(x + width / 2, y + CELL_HEIGHT / 2 - 3, "…" * (row != column), fill=MUTED)
                elif (inside := row * sheet.line_bytes + column * size) < sheet.plane_bytes:
                    self._cell(x, y, width, start + inside)
                else:
                    tip = "past the end of this plane"
                    style = {"stroke": MUTED, "stroke_dasharray": "2 3"}
                    canvas.box(x + 1.5, y + 1.5, width - 3, CELL_HEIGHT - 3, "none", tip, **style)
        self._measures(columns, rows, width, top)

    def _cell(self, x: float, y: float, width: float, byte: int) -> None:
        layout, patch = self.sheet.layout, self.sheet.patch
        index = layout.index_at(byte) if byte < layout.nbytes else None
        style = {}
        if index is None:
            colour, label, what = PADDING, "", "outside the patch" if patch else "padding"
        else:
            field = self.fields.of(index)
            colour, label = self.fields.colour(field), self.fields.name(field)
            what = f"element {self._in_tensor(index)}"
            if self.fields.names:
                point = self.fields.point(index, layout.shape)
                what, label = f"{what}, {label} of point {point}", f"{label}{point}" if len(label) == 1 else label
            if index == self.marked or not any(index):
                style = {"stroke": ALERT if index == self.marked else INK, "stroke_width": "2"}
        if self.codes is not None:
            code = self.codes[byte // self.codes.itemsize :][:1].tolist()
            label = format(code[0], ".3g" if self.codes.dtype.kind == "f" else "") if code else "?"
        self.canvas.box(x + 1, y + 1, width - 2, CELL_HEIGHT - 2, colour, f"byte {byte}: {what}", **style)
        self.canvas.cell_text(x + width / 2, y + CELL_HEIGHT / 2, label, width - 4, *[MUTED] * (index is None))

    def _measures(self, columns: list[int | None], rows: list[int | None], width: float, top: float) -> None:
        """The brackets around the grid."""
        canvas, sheet = self.canvas, self.sheet
        across, down = self._part_names()
        xs = [GRID_LEFT + width * edge for edge in _edges(sheet.columns, columns)]
        ys = [top + CELL_HEIGHT * edge for edge in _edges(sheet.rows, rows)]
        side = xs[3] + 10
        middle, half = (xs[1] + xs[2]) / 2, 3.5 * len(across[1]) + 8
        label_xs = (min(xs[1] - 4, middle - half), middle, max(xs[2] + 4, middle + half))
        for part, anchor in enumerate(("end", "middle", "start")):
            canvas.text(label_xs[part], top - 34, across[part], anchor, INK if sheet.columns[part] else MUTED)
            if sheet.columns[part]:
                canvas.bracket(xs[part], xs[part + 1], top - 23, 4)
            y = (ys[part] + ys[part + 1]) / 2 + (0 if sheet.rows[part] else 4 * (part - 1))
            canvas.text(side + 7, y, down[part], "start", INK if sheet.rows[part] else MUTED)
            if sheet.rows[part]:
                low, high = ys[part] + 2, ys[part + 1] - 2
                canvas.line(side - 4, low, side, low, side, high, side - 4, high)
        canvas.bracket(xs[0], xs[3], ys[3] + 9, -4)
        name = "the row" if sheet.row_axis is None else "stride[1]" if sheet.patch else "line pitch"
        pitch = f"{name}: {self._bytes(sheet.line_bytes)}"
        canvas.text(max((xs[0] + xs[3]) / 2, MARGIN + 3.5 * len(pitch)), ys[3] + 21, pitch)
        canvas.y = ys[3] + 36

    def _part_names(self) -> tuple[list[str], list[str]]:
        sheet, layout = self.sheet, self.sheet.layout
        if patch := sheet.patch:
            across, down = (
                [f"start[{i}] {patch.start[i]}", f"to end[{i}] {patch.end[i]}", f"to dims[{i}] {patch.dims[i]}"]
                if i < len(patch.dims)
                else ["", "", ""]
                for i in (0, 1)
            )
            return across, down

        def length(axis: int) -> str:
            name = self._axis_name(axis)
            return f"{_AXIS_WORDS.get(name, name + ':')} {layout.shape[axis]}"

        factors = [length(axis) for axis in reversed(sheet.column_axes)]
        factors += [f"block of {layout.block.size}"] if layout.block else []
        height = "1 row" if sheet.row_axis is None else length(sheet.row_axis)
        return (
            [f"padL {sheet.columns.before}", " \u00d7 ".join(factors) or "width 1", f"padR {sheet.columns.after}"],
            [f"padT {sheet.rows.before}", height, f"padB {sheet.rows.after}"],
        )

    def _legend(self) -> None:
        canvas, sheet, fields, layout = self.canvas, self.sheet, self.fields, self.sheet.layout
        entries: list[tuple[str, str, dict[str, str]]] = [
            (fields.name(field) or ("the patch" if sheet.patch else "data"), fields.colour(field), {})
            for field in range(min(fields.count, len(FIELD_COLOURS)))
        ]
        if fields.count > len(entries):
            entries[-1] = (f"{entries[-1][0]} …", *entries[-1][1:])
        entries.append(
            ("outside it" if sheet.patch else f"padding (code {numbers(layout.pad_value, '')})", PADDING, {})
        )
        if sum(sheet.rows) * sheet.line_bytes > sheet.plane_bytes:
            entries.append(("past the plane's end", "none", {"stroke": MUTED, "stroke_dasharray": "2 3"}))
        first = "the mapped pointer" if sheet.patch else "first element"
        entries.append(
            (f"{first}: offset {counted(layout.offset, 'byte')}", "none", {"stroke": INK, "stroke_width": "2"})
        )
        if self.marked is not None:
            label = f"element {self.marked}: byte {layout.offset_of(self.marked)}"
            entries.append((label, "none", {"stroke": ALERT, "stroke_width": "2"}))
        x = float(MARGIN)
        for label, colour, style in entries:
            room = 34 + 6.3 * len(label)
            if x + room > WIDTH:
                x, canvas.y = MARGIN, canvas.y + LINE_HEIGHT + 2
            canvas.box(x, canvas.y + 3, 14, 12, colour, **style)
            canvas.text(x + 20, canvas.y + 9, label, "start")
            x += room
        canvas.y += LINE_HEIGHT + 6

    def _strides(self) -> None:
        layout = self.sheet.layout
        style = "stride[{0}]={2}" if self.sheet.patch else "{1}={2}" if layout.axes else "{2} for {1}"
        if strides := [style.format(axis, self._axis_name(axis), size) for axis, size in enumerate(layout.strides)]:
            self.canvas.paragraph(f"Strides, the bytes that one step along an axis moves: {', '.join(strides)}")
        if layout.block:
            self.canvas.paragraph(
                f"The stride of {self._axis_name(layout.block.axis)} leads to its next block of {layout.block.size}; "
                "inside a block, its entries lie side by side."
            )


def _edges(extent: Extent, shown: list[int | None]) -> list[int]:
    """Where, among the cells that are shown, each of the three parts begins and the last ends."""
    return [0, shown.index(extent.before), shown.index(extent.before + extent.data - 1) + 1, len(shown)]

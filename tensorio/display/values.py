"""A buffer's contents as images, read through a layout. Under a wrong pitch, straight edges lean."""

import base64
import struct
import zlib
from typing import Any

import numpy as np

from .._arrays import Array, as_buffer, as_codes
from ..errors import TensorIOError
from ..layout import Layout
from .fields import Fields
from .markup import ALERT, MARGIN, MUTED, WIDTH, Canvas
from .sheet import Sheet

MAX_IMAGES, MAX_PIXELS = 4, 256


def codes_in(buffer: Any, layout: Layout) -> Array:
    """The codes of a buffer of any length: a wrong pitch, which the picture is to reveal, changes the size too."""
    try:
        count = memoryview(buffer).nbytes // layout.dtype.itemsize
    except (TypeError, ValueError):
        count = layout.size  # as_buffer says what is wrong with it
    if not count:
        raise TensorIOError(f"expected a buffer of {layout.nbytes} bytes, found not one whole element")
    flat = Layout(count, layout.dtype)
    return as_codes(as_buffer(buffer, flat), flat)


def draw_values(canvas: Canvas, sheet: Sheet, fields: Fields, codes: Array) -> None:
    layout = sheet.layout
    canvas.y += 6
    if not layout.end <= codes.nbytes <= layout.nbytes:
        canvas.paragraph(f"The buffer has {codes.nbytes} bytes, but the layout describes {layout.nbytes}.", ALERT)
    canvas.paragraph("The codes as images, black for the lowest. Edges that lean mean a wrong line pitch.", MUTED)
    count = min(sheet.planes if fields.axis is None else fields.count, MAX_IMAGES)
    room = (WIDTH - 2 * MARGIN + 12) / count
    top = canvas.y + 22
    for number in range(count):
        image, present = _sampled(sheet, fields, number, codes)
        shown = image[present & np.isfinite(image)]
        low, high = (shown.min(), shown.max()) if shown.size else (0.0, 0.0)
        grey = np.where(present, np.nan_to_num((image - low) / (high - low or 1)).clip(0, 1), 0) * 255
        scale = min((room - 12) / image.shape[1], 240 / image.shape[0])
        width, height = max(image.shape[1] * scale, 24), max(image.shape[0] * scale, 24)
        x = MARGIN + number * room
        name = fields.name(number) or f"plane {number}"
        canvas.text(x, top - 10, f"{name}: {low:.6g} to {high:.6g}", "start")
        canvas.add(
            "image",
            x=x,
            y=top,
            width=width,
            height=height,
            preserveAspectRatio="none",
            style="image-rendering:pixelated",
            href="data:image/png;base64," + base64.b64encode(_png(np.dstack([grey.round(), present * 255]))).decode(),
        )
        canvas.box(x, top, width, height, "none", stroke=MUTED)
    canvas.y = top + height


def _sampled(sheet: Sheet, fields: Fields, number: int, codes: Array) -> tuple[Array, Array]:
    """One field or plane, at most MAX_PIXELS each way, and which of its pixels the buffer reaches."""
    layout = sheet.layout
    origin = list(sheet.plane_index(number if fields.axis is None else 0))
    if fields.axis is not None:
        origin[fields.axis] = number
    start = layout.offset_of(origin)

    def distances(axis: int | None) -> Array:
        if axis is None:
            return np.zeros(1, np.int64)
        entries = range(origin[axis], layout.shape[axis], fields.count if axis == fields.axis else 1)
        kept = entries[:: -(-len(entries) // MAX_PIXELS)]
        return np.array([layout.offset_of([*origin[:axis], i, *origin[axis + 1 :]]) - start for i in kept])

    across = distances(sheet.column_axes[-1] if sheet.column_axes else None)
    places = (start + distances(sheet.row_axis)[:, None] + across) // codes.itemsize
    with np.errstate(invalid="ignore"):  # any bits may be read as floats, signalling NaN too
        return codes[np.minimum(places, len(codes) - 1)].astype(float) + 0.0, places < len(codes)


def _png(grey_and_alpha: Array) -> bytes:
    height, width, _ = grey_and_alpha.shape
    rows = np.pad(grey_and_alpha.astype(np.uint8).reshape(height, -1), ((0, 0), (1, 0)))  # each starts with filter 0
    chunks = (b"IHDR" + struct.pack(">2I5B", width, height, 8, 4, 0, 0, 0), b"IDAT" + zlib.compress(rows.data), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )

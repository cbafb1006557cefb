"""The picture of a `Measurement`: for each field, the codes in use and the share that was clipped."""

import math

from ..measurement import Measurement
from .markup import ALERT, FIELD_COLOURS, INK, MARGIN, MUTED, PADDING, Canvas, cut

MAX_ROWS = 16
_BARS_LEFT, _BARS_WIDTH, _BARS_HEIGHT, _SHARE_LEFT, _SHARE_WIDTH = 80, 384, 30, 620, 164


def draw_measurement(canvas: Canvas, whole: Measurement) -> None:
    canvas.heading(f"What packing loses: {whole.clipped} of {whole.count} values clipped, {whole.nan} NaN")
    parts = list(enumerate(whole.channels))
    if len(parts) > MAX_ROWS:
        canvas.paragraph(f"The {MAX_ROWS} most clipped of {len(parts)} channels; print it to see them all.", MUTED)
        parts = sorted(sorted(parts, key=lambda part: -part[1].clipped)[:MAX_ROWS])
    y = canvas.y + 14
    canvas.text(_BARS_LEFT, y, "codes in use: how many values get each", "start", MUTED)
    canvas.text(_SHARE_LEFT, y, "share clipped", "start", MUTED)
    y += 12
    for number, part in [*parts, (-1, whole)] if len(parts) != 1 else parts:
        _row(canvas, y, part, FIELD_COLOURS[number % len(FIELD_COLOURS)])
        y += _BARS_HEIGHT + 10
    canvas.text(_BARS_LEFT, y, f"code {whole.code_range[0]}", "start", MUTED)
    canvas.text(_BARS_LEFT + _BARS_WIDTH, y, f"code {whole.code_range[1]}", "end", MUTED)
    canvas.y = y + 12
    canvas.paragraph("A narrow heap wastes codes: lower the scale. A bar at either end is clipping: raise it.", MUTED)


def _row(canvas: Canvas, y: float, part: Measurement, colour: str) -> None:
    canvas.text(MARGIN, y + _BARS_HEIGHT / 2, cut(part.name, 8) or "all", "start", font_weight="bold")
    canvas.box(_BARS_LEFT, y, _BARS_WIDTH, _BARS_HEIGHT, PADDING)
    for place, count in enumerate(part.histogram):
        if count:
            width = _BARS_WIDTH / len(part.histogram)
            height = math.ceil(_BARS_HEIGHT * count / max(part.histogram))  # a single value still shows
            corner = _BARS_LEFT + place * width, y + _BARS_HEIGHT - height
            canvas.box(*corner, width, height, colour, f"{count:.0f} values", stroke=MUTED, stroke_width="0.5")
    right = _BARS_LEFT + _BARS_WIDTH + 8
    canvas.text(right, y + 7, f"codes used: {part.codes_used}", "start")
    canvas.text(right, y + 23, f"max error {part.max_error:.3g}", "start", MUTED)
    share = part.clipped / max(part.count, 1)
    canvas.text(_SHARE_LEFT, y + 7, f"{100 * share:.3g}% ({part.clipped})", "start", ALERT if share else INK)
    canvas.box(_SHARE_LEFT, y + 18, _SHARE_WIDTH, 10, PADDING)
    canvas.box(_SHARE_LEFT, y + 18, math.ceil(_SHARE_WIDTH * share), 10, ALERT)

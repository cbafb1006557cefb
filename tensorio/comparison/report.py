"""Comparisons as HTML that needs no script and no other file."""

import itertools
import math

import numpy as np

from .._arrays import Array
from ..display.markup import ALERT, INK, MARGIN, MUTED, PADDING, WIDTH, Canvas, cut, escaped, html_table
from .arrays import Comparison
from .results import NetworkComparison

MAX_OVERLAYS = 20
_LEFT, _RIGHT, _HEIGHT = 80, WIDTH - MARGIN, 160
_MAX_DB = 80


def comparison_html(comparison: Comparison) -> str:
    canvas = Canvas()
    canvas.paragraph(str(comparison), INK if comparison.ok else ALERT)
    _draw_overlay(canvas, comparison, "the reference")
    return canvas.svg()


def network_html(result: NetworkComparison) -> str:
    parts = [f"<h3>{escaped(result.verdict())}</h3>", _errors_by_layer(result)]
    for number, layer in enumerate(result.faults):
        parts += [f"<p>{escaped(line)}</p>" for line in layer.explanation()]
        if number < MAX_OVERLAYS:
            canvas = Canvas()
            if layer.own is None or layer.own.ok:
                _draw_overlay(canvas, layer.total, "the float model")
            else:
                _draw_overlay(canvas, layer.own, "the float layer on the device's input")
            parts.append(canvas.svg())
    parts += [html_table(result.rows()), *(f"<p>{escaped(line)}</p>" for line in result.notes())]
    return f'<div style="overflow-wrap:anywhere">{"".join(parts)}</div>'


def page(result: NetworkComparison) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><meta name="color-scheme" content="light dark">'
        f"<title>{escaped(result.verdict())}</title></head>\n"
        f'<body style="font:14px Helvetica,Arial,sans-serif;max-width:{WIDTH}px;margin:24px auto">\n'
        f"{network_html(result)}\n</body></html>\n"
    )


def _errors_by_layer(result: NetworkComparison) -> str:
    canvas = Canvas()
    canvas.paragraph("SQNR by layer; higher is better. Bars: each layer's own, red at a fault. Line: in all.", MUTED)
    top, step = canvas.y + 12, (_RIGHT - _LEFT) / len(result.layers)

    def y_of(decibels: float) -> float:
        return top + _HEIGHT * (1 - min(max(decibels, 0), _MAX_DB) / _MAX_DB)

    points: list[float] = []
    for number, (layer, row) in enumerate(zip(result.layers, result.rows()[1:], strict=True)):
        x, y = _LEFT + number * step, min(y_of(layer.own_sqnr_db or 0), top + _HEIGHT - 4)
        tip = f"{layer.name}: {row[-1]}; {row[2]} dB in all, {row[3]} dB of its own"
        if layer.cause:  # its bar may be too low to see
            canvas.box(x, top, max(step, 3), _HEIGHT, ALERT, tip, fill_opacity="0.3")
        canvas.box(x + 0.1 * step, y, 0.8 * step, top + _HEIGHT - y, ALERT if layer.cause else PADDING, tip)
        points += [x + 0.1 * step, y_of(layer.sqnr_db), x + 0.9 * step, y_of(layer.sqnr_db)]
    canvas.line(*points, stroke=INK)
    canvas.line(_LEFT, y_of(result.min_sqnr_db), _RIGHT, y_of(result.min_sqnr_db))
    for decibels in {0, result.min_sqnr_db, _MAX_DB}:
        canvas.text(_LEFT - 6, y_of(decibels), f"{decibels:g} dB", "end", MUTED)
    _label_ends(canvas, top, cut(result.layers[0].name, 48), cut(result.layers[-1].name, 48))
    return canvas.svg()


def _draw_overlay(canvas: Canvas, comparison: Comparison, reference: str) -> None:
    excerpt = comparison.excerpt
    canvas.paragraph(f"Values by flat position. Wide and grey: {reference}. Thin and red: the device.", MUTED)
    both = np.concatenate([excerpt.reference, excerpt.device])
    shown = both[np.isfinite(both)]
    low, high = (float(shown.min()), float(shown.max())) if shown.size else (0.0, 0.0)
    top, count = canvas.y + 12, max(len(excerpt.reference), len(excerpt.device))

    def draw(values: Array, **style: str) -> None:
        step = (_RIGHT - _LEFT) / max(count - 1, 1)
        for finite, run in itertools.groupby(enumerate(values.tolist()), lambda point: math.isfinite(point[1])):
            if finite:  # halves, since the span of two floats may not be one
                heights = [(at, (high / 2 - value / 2) / (high / 2 - low / 2 or 1)) for at, value in run]
                points = [f"{_LEFT + at * step:.1f},{top + _HEIGHT * y:.1f}" for at, y in [heights[0], *heights]]
                canvas.add("polyline", points=" ".join(points), fill="none", stroke_linecap="round", **style)

    draw(excerpt.reference, stroke=MUTED, stroke_width="3", stroke_opacity="0.6", stroke_linejoin="round")
    draw(excerpt.device, stroke=ALERT)
    canvas.text(_LEFT - 6, top, f"{high:.4g}", "end", MUTED)
    canvas.text(_LEFT - 6, top + _HEIGHT, f"{low:.4g}", "end", MUTED)
    _label_ends(canvas, top, excerpt.start, excerpt.start + count - 1)


def _label_ends(canvas: Canvas, top: float, first: object, last: object) -> None:
    canvas.y = top + _HEIGHT + 16
    canvas.text(_LEFT, canvas.y, first, "start", MUTED)
    canvas.text(_RIGHT, canvas.y, last, "end", MUTED)

"""SVG and HTML with no scripts and no ids. All text passes through `escaped`."""

import html
import textwrap
from collections.abc import Iterable

from .._text import printable

WIDTH, MARGIN, LINE_HEIGHT = 800, 16, 18
PAPER, INK, MUTED, PADDING, ALERT = "#ffffff", "#1f2328", "#59636e", "#e3e6ea", "#c4291c"
# Light in both themes, under CELL_INK. Colour is never the only cue: cells carry their field's name too.
FIELD_COLOURS = ("#8ec5f4", "#f8bd72", "#8fd9b6", "#e9aad2", "#efe276", "#bdb2f2", "#9be0e6", "#d9b99b")
SEVERAL_FIELDS, CELL_INK = "#c9d9ec", "#111111"
NO_MATH = "mathjax_ignore tex2jax_ignore"  # classes that keep a notebook from typesetting a name with $ in it

# A picture brings its own paper, so it is still legible where a page strips this style or has another theme.
_IN_THE_DARK = {PAPER: "#161b22", INK: "#e6edf3", MUTED: "#9ea7b3", PADDING: "#343b45", ALERT: "#ff7b72"}
_DARK_RULES = "".join(
    f'.tensorio [{paint}="{light}"]{{{paint}:{dark}}}'
    for light, dark in _IN_THE_DARK.items()
    for paint in ("fill", "stroke")
)


def escaped(text: object) -> str:
    return html.escape(printable(text))


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def html_table(rows: Iterable[Iterable[object]]) -> str:
    """The first cell of a row is its heading."""
    style = 'style="text-align:left;vertical-align:top;padding:2px 8px;line-height:1.4"'
    lines = (
        f"<tr><th {style}>{label}</th>{''.join(f'<td {style}>{cell}</td>' for cell in cells)}</tr>"
        for label, *cells in (map(escaped, row) for row in rows)
    )
    return f'<table style="margin:4px 0;table-layout:auto">{"".join(lines)}</table>'


class Canvas:
    """A picture that grows downwards. `y` is the top of what comes next."""

    def __init__(self) -> None:
        self.y: float = MARGIN / 2
        self._parts: list[str] = []

    def add(self, tag: str, content: str = "", **attributes: str | float) -> None:
        """`content` is markup already."""
        pairs = " ".join(
            f'{name.replace("_", "-")}="{value if isinstance(value, str) else format(round(value, 1), ".10g")}"'
            for name, value in attributes.items()
        )
        self._parts.append(f"<{tag} {pairs}>{content}</{tag}>" if content else f"<{tag} {pairs}/>")

    def box(self, x: float, y: float, width: float, height: float, fill: str, tip: str = "", **style: str) -> None:
        title = tip and f"<title>{escaped(tip)}</title>"
        self.add("rect", title, x=x, y=y, width=width, height=height, fill=fill, **style)

    def text(self, x: float, y: float, text: object, anchor: str = "middle", fill: str = INK, **style: str) -> None:
        """`y` is the middle of the letters."""
        if text != "":
            self.add("text", escaped(text), x=x, y=y + 4, text_anchor=anchor, fill=fill, **style)

    def cell_text(self, x: float, y: float, text: str, room: float, fill: str = CELL_INK) -> None:
        """Centred text, made as small as it must be to fit."""
        size = min(11, room / (0.64 * max(len(text), 1)))
        self.text(x, y, text, fill=fill, font_size=f"{size:.1f}", pointer_events="none")

    def line(self, *points: float, stroke: str = MUTED) -> None:
        """`points` is x, y, x, y, ..."""
        self.add("polyline", points=" ".join(f"{point:.1f}" for point in points), fill="none", stroke=stroke)

    def bracket(self, left: float, right: float, y: float, tick: float) -> None:
        self.line(left + 1, y + tick, left + 1, y, right - 1, y, right - 1, y + tick)

    def paragraph(self, text: str, fill: str = INK, *, letters: int = 112, **style: str) -> None:
        for line in textwrap.wrap(text, letters):
            self.text(MARGIN, self.y + LINE_HEIGHT / 2, line, "start", fill, **style)
            self.y += LINE_HEIGHT

    def heading(self, text: str) -> None:
        self.y += 10
        self.paragraph(printable(text), letters=90, font_weight="bold")

    def rule(self) -> None:
        self.line(MARGIN, self.y + 14, WIDTH - MARGIN, self.y + 14)
        self.y += 18

    def svg(self) -> str:
        height = round(self.y + MARGIN)
        return "\n".join(
            [
                f'<svg xmlns="http://www.w3.org/2000/svg" class="tensorio {NO_MATH}" width="{WIDTH}" height="{height}" '
                f'viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" font-size="12" '
                'style="max-width:100%;height:auto">',
                f"<style>@media (prefers-color-scheme: dark){{{_DARK_RULES}}}</style>",
                f'<rect width="{WIDTH}" height="{height}" rx="6" fill="{PAPER}"/>',
                *self._parts,
                "</svg>\n",
            ]
        )

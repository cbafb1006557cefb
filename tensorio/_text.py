"""Text for a terminal."""

from collections.abc import Iterable


def printable(text: object) -> str:
    """Users' text with control characters spelled out, so that it cannot move the cursor or break a line."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def table(rows: Iterable[Iterable[object]]) -> str:
    """Rows of cells in aligned columns."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)

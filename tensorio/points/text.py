"""Clouds as text: CSV and XYZ tables, and the ascii bodies of PCD and PLY."""

import csv
import re
from pathlib import Path

import numpy as np

from .._arrays import Array
from .._files import read_text
from ..errors import TensorIOError
from .cloud import MOST_FIELDS, Named

_NUMBER = re.compile(
    r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*|,[0-9]+)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?|nan|inf|infinity)", re.IGNORECASE
)
_UNIT = re.compile(r" ?[(\[][^()\[\]]{0,20}[)\]]")
_GROUPED = re.compile(r"(?<![0-9])[1-9][0-9]{0,2},[0-9]{3}(?![0-9])")
_COMMENT = re.compile(r"\s*(?://|#(?!N/A|[A-Z/0]+[!?]))")  # a spreadsheet's #N/A or #DIV/0! is none
_UNITS_OR_COUNT = re.compile(r"[0-9]+|(?:[(\[]?(?:[cm]?m|[mun]?s|deg|rad|dB|-|%)[)\]]?(?:[ \t,;|]+|$))+")
_NO_VALUE = re.compile(r"n/?a|null|none|-?nan\(\w*\)", re.IGNORECASE)
_MOST_TITLE_LINES = 100

Lines = list[tuple[int, str]]  # with their numbers in the file


def read_table(path: Path) -> Array | Named:
    """Named fields if the table has a header, otherwise all its columns."""
    lines = [
        (number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip(' \t,;|"\0\x1a')
    ]
    titles, names, rows = _parts(lines)
    if not rows:
        return Named.of(dict.fromkeys(names, np.empty(0, np.float32))) if names else np.empty((0, 3), np.float32)

    separator = _separator(rows[0][1])
    width = len(_cells(rows[0][1], separator))
    if names and separator and width < len(names) <= rows[0][1].count(separator) + 1:
        width = len(names)  # the row ends in empty cells
    _check_titles(titles, separator, width, names)
    if names is None and titles and separator and len(cells := _cells(titles[-1][1], separator)) == width:
        names = cells  # a header without x and y
    if separator != ",":
        rows = _with_decimal_points(rows)
    if names is None:
        return parse_rows(rows, separator, width)
    header = names

    def take(chosen: list[str]) -> list[Array]:
        if repeated := [name for name in chosen if header.count(name) > 1]:
            raise TensorIOError(f"the header has the field {repeated[0]!r} twice; rename one")
        return list(parse_rows(rows, separator, width, [header.index(name) for name in chosen]).T)

    return Named(header, take)


def _parts(lines: Lines) -> tuple[Lines, list[str] | None, Lines]:
    """The lines above the rows, the header's names, and the rows. Whatever follows a header is a row."""
    top = lines[:_MOST_TITLE_LINES]
    start = next((i for i, (_, line) in enumerate(top) if _is_data(line)), len(top))
    headers = [i for i in range(start) if _names(top[i][1])]
    if not headers and lines and start == len(top):
        raise TensorIOError(
            "expected rows of numbers such as `1.5,2.5,0.1`, under an optional header such as `x,y,z`; found none"
        )
    start = headers[-1] + 1 if headers else start
    rows = [row for row in lines[start:] if not _is_comment(row[1])]
    if headers and rows and _UNITS_OR_COUNT.fullmatch(rows[0][1].strip()):
        del rows[0]
    return lines[: start if not headers else 0], _names(top[start - 1][1]) if headers else None, rows


def parse_rows(rows: Lines, separator: str | None, width: int, positions: list[int] | None = None) -> Array:
    """The rows' cells as float64. Each row has `width` cells, of which only those at `positions` need be numbers."""
    if width > MOST_FIELDS:
        raise TensorIOError(f"a point has at most {MOST_FIELDS} fields, found {width}; write one point to a line")
    positions = list(range(width)) if positions is None else positions
    if not rows:
        return np.empty((0, len(positions)))
    if separator is None and any('"' in line for _, line in rows):  # loadtxt miscounts runs of blanks beside quotes
        rows, separator = [(number, " ".join(line.split())) for number, line in rows], " "
    # Without the newline, loadtxt of NumPy before 1.24.1 writes past its buffer where a row ends in a separator.
    lines = (
        (line if not separator or line.count(separator) < width else _trimmed(line, separator, width)) + "\n"
        for _, line in rows
    )
    dtype = [(str(position), float if position in positions else "U1") for position in range(width)]
    try:
        table = np.loadtxt(lines, dtype, None, separator, ndmin=1, quotechar='"')
    except ValueError as error:
        raise TensorIOError(
            _first_fault(rows, separator, width, positions) or f"expected rows of numbers: {error}"
        ) from None
    if len(table) != len(rows):
        raise TensorIOError("a quotation mark is not closed on its line; remove it")
    return np.stack([table[str(position)] for position in positions], axis=1)


def narrowed(values: Array) -> Array:
    """float32 if that prints every number back as it was written, to three decimals at least; else unchanged."""
    with np.errstate(all="ignore"):
        single = values.astype(np.float32)
        differs = (single != values) & ~np.isnan(values)
        written, kept = values[differs], single[differs].astype(float)
        for decimals in range(3, 23):
            differs = np.round(kept, decimals) != written
            written, kept = written[differs], kept[differs]
    return values if written.size else single


def _trimmed(line: str, separator: str, width: int) -> str:
    """A row without the empty cells past `width` that spreadsheets add."""
    line = line.rstrip().rstrip(separator)
    return line + separator * (width - 1 - line.count(separator))


def _separator(line: str) -> str | None:
    """None stands for any run of blanks. A comma within numbers that blanks separate is a decimal comma."""
    for separator in ";|\t":
        if separator in line.strip():
            return separator
    words = line.split()
    return None if "," not in line or (len(words) > 1 and all(map(_NUMBER.fullmatch, words))) else ","


def _cells(line: str, separator: str | None) -> list[str]:
    line = line.replace("\0", "\N{SYMBOL FOR NULL}")  # Python 3.10's csv refuses a NUL
    try:
        cells = next(
            csv.reader(
                [" ".join(line.split()) if separator is None else line.rstrip().rstrip(separator)],
                delimiter=separator or " ",
                skipinitialspace=True,
            )
        )
    except csv.Error:
        cells = [line]
    return [cell.strip() for cell in cells]


def _is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def _is_data(line: str) -> bool:
    cells = _cells(line, _separator(line))
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return not _is_comment(line) and (numbers == len(cells) >= 2 or (numbers >= 3 and 2 * numbers >= len(cells)))


def _names(line: str) -> list[str] | None:
    """The cells of a line that names x and y, without their units."""
    line = _UNIT.sub("", line.lstrip("#/ "))
    cells = _cells(line, _separator(line))
    return cells if {"x", "y"} <= {cell.lower() for cell in cells} else None


def _check_titles(titles: Lines, separator: str | None, width: int, names: list[str] | None) -> None:
    if names is not None and len(names) != width:
        raise TensorIOError(
            f"the header names {len(names)} fields, but the first row has {width} cells; "
            "with decimal commas, separate the cells by semicolons"
        )
    for number, line in titles:
        cells = _cells(line, separator)
        values = sum(bool(_NUMBER.fullmatch(cell) or _NO_VALUE.fullmatch(cell)) for cell in cells)
        has_the_width = len(cells) == width or (separator and line.count(separator) == width - 1)
        if has_the_width and 2 * values >= len(cells) and not _is_comment(line):
            raise TensorIOError(f"line {number}: expected a header or a row of numbers, found {line!r:.80}")


def _with_decimal_points(rows: Lines) -> Lines:
    text = "\n".join(line for _, line in rows)
    if "," not in text:
        return rows
    if re.search(r"[0-9]\.[0-9]", text) or "," not in _GROUPED.sub("", text):
        doubtful = next(((number, line) for number, line in rows if re.search("[0-9],[0-9]", line)), None)
        if doubtful:
            raise TensorIOError(
                f"line {doubtful[0]}: a comma in {doubtful[1]!r:.80} could mark decimals or thousands; "
                "save the numbers with decimal points only"
            )
    return [(number, line.replace(",", ".")) for number, line in rows]


def _first_fault(rows: Lines, separator: str | None, width: int, positions: list[int]) -> str | None:
    for number, line in rows:
        cells = _cells(line, separator)
        if len(cells) > width or (len(cells) < width and (not separator or line.count(separator) + 1 < width)):
            return (
                f"line {number}: expected {width} cells, found {len(cells)} in {line!r:.80}; mend or remove that line"
            )
        cells += [""] * width
        for position in positions:
            if not _NUMBER.fullmatch(cells[position]) or "," in cells[position]:
                found = cells[position]
                return f"line {number}: expected a number such as 1.5 or nan, found {found!r:.40}; mend that line"
    return None

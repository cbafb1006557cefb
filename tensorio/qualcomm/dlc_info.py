"""The input and output tables of snpe-dlc-info, as printed or as the CSV of its -s option."""

import csv
import re

from .._describing import block_quantisation, choose_graph
from ..errors import TensorIOError, about
from .ranges import Stated
from .tensors import Sides, Tensor

_HEADER = re.compile(r'[|"\s]*(input|output|unconsumed\stensor)\sname["\s]*([|,;\t])', re.IGNORECASE)
_GRAPH = re.compile(r'"?Info\sof\sgraph:(.*)', re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_RULE = re.compile(r"[-=+|:,;\s]*")
_AFTER_TABLES = re.compile(r'"?Total (parameters|MACs)', re.IGNORECASE)
_TERM = re.compile(r"\b(bitwidth|min|max|scale|offset):? +(\S+?)(?:,? |,?$)")


def has_tables(text: str) -> bool:
    return any(map(_HEADER.match, _lines(text)))


def _lines(text: str) -> list[str]:
    return [line.strip() for line in _COLOUR.sub("", text).split("\n")]


def read_tables(text: str, graph: str | None) -> Sides:
    graphs = _rows_by_graph(text)
    rows = graphs[choose_graph([name for name, _ in graphs], graph)][1]
    sides: Sides = [], []
    for role, number, cells in rows:
        with about(f"line {number}"):
            sides[role == "output"].append(_tensor(cells))
    if not all(sides):
        raise TensorIOError(
            f"expected rows under both Input Name and Output Name, found {len(sides[0])} and {len(sides[1])}; "
            "save all that snpe-dlc-info prints"
        )
    return sides


def _rows_by_graph(text: str) -> list[tuple[str, list[tuple[str, int, dict[str, str]]]]]:
    """Each graph's name and rows. A row is its table's role, its line number and its cells by column."""
    graphs: list[tuple[str, list[tuple[str, int, dict[str, str]]]]] = []
    name, role, separator, columns = "", "", "", [""]
    for number, line in enumerate(_lines(text), 1):
        if title := _GRAPH.match(line):
            name, role = title[1].strip('",; \t'), ""
        elif header := _HEADER.match(line):
            role, separator = header[1].lower(), header[2]
            columns = ["name", *(cell.lower() for cell in _cells(line, separator)[1:])]
            if role == "input" or not graphs:
                graphs.append((name or str(len(graphs)), []))
                name = ""
        elif _RULE.fullmatch(line):
            continue
        elif _AFTER_TABLES.match(line) or separator not in line:
            role = ""
        elif role in ("input", "output"):
            cells = _cells(line, separator)
            if len(cells) != len(columns) or (separator == "|" and not line.endswith("|")):
                raise TensorIOError(f"line {number}: expected a whole row of {columns}, found {line!r:.80}")
            graphs[-1][1].append((role, number, dict(zip(columns, cells, strict=True))))
    return graphs


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = line.strip("|").split("|") if separator == "|" else next(csv.reader([line], delimiter=separator))
    except csv.Error as error:
        raise TensorIOError(f"expected CSV: {error}") from None
    while cells and not cells[-1].strip():  # a spreadsheet pads rows to the widest table
        cells.pop()
    return [" ".join(cell.split()) for cell in cells]


def _tensor(cells: dict[str, str]) -> Tensor:
    if missing := {"dimensions", "type"} - cells.keys():
        raise TensorIOError(f"the table has no column for the {min(missing)}; print it with SNPE 2 or later")
    if not re.fullmatch(r"[0-9]{1,18}( ?, ?[0-9]{1,18})*", cells["dimensions"]):
        raise TensorIOError(f"expected dimensions such as 1,224,224,3, found {cells['dimensions']!r:.60}")
    tensor = Tensor(cells["name"], [int(size) for size in cells["dimensions"].split(",")], cells["type"])
    tensor.dynamic = cells.get("dynamic axes", "")[:1].isdigit()
    info = cells.get("encoding info", "no encoding").lower()
    if "block" in info:
        raise block_quantisation()
    if "axis" in info or "channel" in info:
        raise TensorIOError("the table does not list a per-axis encoding in full; load the converter's JSON instead")
    if not info.startswith("no encoding"):
        try:
            terms = {key: float(value) for key, value in _TERM.findall(info)}
            tensor.channels = [Stated(terms["scale"], terms["offset"], terms.get("min"), terms.get("max"))]
            tensor.bits = int(terms.get("bitwidth", 0))
        except (KeyError, OverflowError, ValueError):
            raise TensorIOError(
                f"expected an encoding such as 'bitwidth 8, min -1.0, max 0.99, scale 0.0078, offset -128.0', "
                f"found {info!r:.120}"
            ) from None
    return tensor

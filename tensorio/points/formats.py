"""PCD, PLY and LAS.

A PCD or PLY header only spells out a NumPy record type, so NumPy reads the body, once its length has been checked.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import Array
from .._files import head, require
from ..errors import TensorIOError
from .cloud import MOST_FIELDS, Named
from .text import parse_rows

Fields = list[tuple[str, str]]  # names and NumPy types

_MOST_HEADER_BYTES = 1 << 16
_MOST_LZF_RATIO = 88  # its longest back reference gives 264 bytes for 3
_PCD_TYPES = {f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)} | {"f4", "f8"}
_PLY_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
}
_PLY_TYPES |= {np.dtype(code).name: code for code in _PLY_TYPES.values()}
_PLY_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}


def read_pcd(path: Path) -> Named:
    lines, start = _header(path, "DATA", "PCD")
    header = {words[0].upper(): words[1:] for words in lines}
    names = header.get("FIELDS") or header.get("COLUMNS") or []
    sizes, kinds, counts = (
        header.get(key, [default] * len(names)) for key, default in (("SIZE", "4"), ("TYPE", "F"), ("COUNT", "1"))
    )
    types = [kind.lower() + size for kind, size in zip(kinds, sizes, strict=False)]
    repeats = [_count(count, "COUNT") for count in counts]
    if (
        not len(names) == len(sizes) == len(kinds) == len(counts)
        or not set(types) <= _PCD_TYPES
        or not 0 < sum(repeats) <= MOST_FIELDS
    ):
        raise TensorIOError(
            f"FIELDS, SIZE, TYPE and COUNT must describe the same 1 to {MOST_FIELDS} numbers, found {names}, "
            f"{sizes}, {kinds} and {counts}"
        )
    fields = [
        (name if n == 1 or name == "_" else f"{name}_{i}", f"<{code}")
        for name, code, n in zip(names, types, repeats, strict=True)
        for i in range(n)
    ]

    width, height, points = (
        _count(" ".join(header[key]), key) if key in header else None for key in ("WIDTH", "HEIGHT", "POINTS")
    )
    count = points if width is None else width * (1 if height is None else height)
    if count is None or points not in (None, count):
        raise TensorIOError(f"POINTS must equal WIDTH * HEIGHT, found {points}, {width} and {height}; mend the header")

    kind = " ".join(header.get("DATA", [])).lower()
    if kind == "ascii":
        return _ascii(path, start, 0, fields, count, last=True)
    if kind == "binary":
        return _binary(path, start, fields, count)
    if kind != "binary_compressed":
        raise TensorIOError(f"DATA must be ascii, binary or binary_compressed, found {kind!r}")
    # Field after field, each with its own repeats side by side. PCL leaves padding fields out.
    stored = [
        (name, np.dtype((f"<{code}", (n,)))) for name, code, n in zip(names, types, repeats, strict=True) if name != "_"
    ]
    data, offset, columns = _decompressed(path, start, count * sum(dtype.itemsize for _, dtype in stored)), 0, []
    for _, dtype in stored:
        block = np.frombuffer(data, dtype.base, count * dtype.shape[0], offset).reshape(count, dtype.shape[0])
        columns += list(block.T)
        offset += block.nbytes
    return _named([field for field in fields if field[0] != "_"], columns)


def read_ply(path: Path) -> Named:
    lines, start = _header(path, "end_header", "PLY")
    order = next(
        (_PLY_ORDERS.get(words[1].lower()) for words in lines if words[0].lower() == "format" and words[1:]), None
    )
    if order is None:
        raise TensorIOError(f"expected a PLY header with a format among {', '.join(_PLY_ORDERS)}, found none")
    elements: list[tuple[str, int, list[list[str]]]] = []
    for keyword, *words in lines:
        if keyword.lower() == "element" and words:
            elements.append((words[0].lower(), _count(" ".join(words[1:]), f"element {words[0]}"), []))
        elif keyword.lower() == "property" and elements:
            elements[-1][2].append(words)

    rows_before = 0
    for name, count, properties in elements:
        if name != "vertex" and not order:
            rows_before += count
            continue
        if odd := [words for words in properties if len(words) != 2 or words[0].lower() not in _PLY_TYPES]:
            raise TensorIOError(
                f"up to the vertices each property must be one number, found `property {' '.join(odd[0])}`; "
                "export the points alone"
            )
        fields = [(field, order + _PLY_TYPES[kind.lower()]) for kind, field in properties]
        if name == "vertex" and fields:
            return (
                _binary(path, start, fields, count)
                if order
                else _ascii(path, start, rows_before, fields, count, last=elements[-1][0] == name)
            )
        start += count * sum(np.dtype(code).itemsize for _, code in fields)
    raise TensorIOError("expected `element vertex` with properties in the header, found none")


def read_las(path: Path) -> Named:
    laspy = require("laspy", "points")
    try:
        with laspy.open(path, read_evlrs=False) as reader:
            header = reader.header
            if header.are_points_compressed:
                require("lazrs", "points")
            else:
                _check_length(path, header.offset_to_point_data, header.point_count, header.point_format.size)
            # In chunks, since a compressed file's length does not bound what its header may claim.
            chunks = list(reader.chunk_iterator(1 << 20)) or [reader.read_points(0)]
    except (OSError, TensorIOError):
        raise
    except Exception as error:  # laspy and its decompressors raise many kinds
        raise TensorIOError(f"expected a whole LAS or LAZ file: {error}") from None

    def column(name: str) -> Array:
        parts = [np.asarray(chunk[name]) for chunk in chunks]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    names = [name.lower() if name in "XYZ" else name for name in header.point_format.dimension_names]
    return Named(names, lambda chosen: [column(name) for name in chosen])


def _header(path: Path, last: str, kind: str) -> tuple[list[list[str]], int]:
    """The words of each line up to the one that starts with `last`, and where the body starts."""
    start = head(path, _MOST_HEADER_BYTES)
    end = re.search(rb"(?<![^\r\n])[ \t]*" + last.encode() + rb"\b[^\r\n]*(?:\r?\n|\r|$)", start, re.IGNORECASE)
    if not end:
        raise TensorIOError(
            f"expected a {kind} header that ends with {last}, found none; the file is cut or is no {kind}"
        )
    lines = start[: end.end()].decode("utf-8-sig", "replace").splitlines()
    return [words for line in lines if (words := line.partition("#")[0].split())], end.end()


def _count(text: str, what: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text):
        raise TensorIOError(f"{what} must be a count, found {text!r:.40}; mend the header")
    return int(text)


def _named(fields: Fields, columns: Any) -> Named:
    return Named.of({name: column for (name, _), column in zip(fields, columns, strict=True) if name != "_"})


def _check_length(path: Path, start: int, count: int, point_bytes: int) -> None:
    held = max(path.stat().st_size - start, 0) // point_bytes
    if held < count:
        raise TensorIOError(
            f"the header promises {count} points, but the file holds {held}; it is cut, so copy it again"
        )


def _binary(path: Path, start: int, fields: Fields, count: int) -> Named:
    record = np.dtype([(str(position), code) for position, (_, code) in enumerate(fields)])
    _check_length(path, start, count, record.itemsize)
    records = np.fromfile(path, record, count, offset=start) if count else np.empty(0, record)
    return _named(fields, [records[name] for name in record.names or ()])


def _decompressed(path: Path, start: int, expected: int) -> bytes:
    if not expected:
        return b""
    with path.open("rb") as file:
        file.seek(start)
        packed, unpacked = (int.from_bytes(file.read(4), "little") for _ in range(2))
        if unpacked != expected or packed > path.stat().st_size - start - 8 or unpacked > _MOST_LZF_RATIO * packed:
            raise TensorIOError(
                f"the header promises {expected} bytes of points, which the file does not hold; it is cut or damaged"
            )
        decompress = require("lzf", "points", package="python-neo-lzf").decompress
        try:
            data = decompress(file.read(packed), unpacked)
        except ValueError:
            data = None
    if not isinstance(data, bytes) or len(data) != expected:
        raise TensorIOError("the compressed points are damaged; copy the file again")
    return data


def _ascii(path: Path, start: int, rows_before: int, fields: Fields, count: int, *, last: bool) -> Named:
    """`last` says that nothing may follow the points."""
    data = path.read_bytes()
    lines = enumerate(data[start:].decode(errors="replace").splitlines(), len(data[:start].splitlines()) + 1)
    rows = [(number, line) for number, line in lines if line.strip(" \t\0\x1a") and not line.startswith("#")][
        rows_before:
    ]
    if len(rows) < count or (last and len(rows) > count):
        raise TensorIOError(
            f"the header promises {count} points, but the file holds {len(rows)}; it is cut, or the header is wrong"
        )
    table = parse_rows(rows[:count], None, len(fields))
    with np.errstate(over="ignore"):
        return _named(fields, [_as_declared(column, code) for column, (_, code) in zip(table.T, fields, strict=True)])


def _as_declared(column: Array, code: str) -> Array:
    fits = np.dtype(code).kind != "f" and np.array_equal(column.astype(np.float32), column)
    return column.astype(np.float32) if fits or np.dtype(code) == np.float32 else column

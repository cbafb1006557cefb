"""For a C program on the board: a model's tensors as a header, and the sources of the C core."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from _tensorio import core

from ._files import PathLike, make_folder, reading, write
from ._native import ffi
from ._value import expect
from .encoding import IDENTITY
from .errors import TensorIOError
from .model import Model
from .spec import TensorSpec

SOURCES = Path(core.__file__).with_name("csrc")
MAX_NAME_LETTERS = 100
MAX_STRING_BYTES = 4095  # the longest literal that every C11 compiler takes

_OPENING = """\
/* A network's inputs and outputs, written by tensorio. Write it again after each import of the network. */
#ifndef {guard}
#define {guard}

#include "tensorio.h"

#ifndef TIO_CONSTANT
#ifdef __GNUC__
#define TIO_CONSTANT static const __attribute__((unused))
#else
#define TIO_CONSTANT static const
#endif
#endif
"""


def header(model: Model, prefix: str = "model") -> str:
    """A C and C++ header with a `tio_spec` for each input and output, under the names that `identifiers` gives."""
    names = identifiers(model, prefix)
    prefix = _prefix(prefix)
    parts = [_OPENING.format(guard=f"{prefix.upper()}_TENSORS_H")]
    for side, specs in (("input", model.inputs), ("output", model.outputs)):
        own, names = names[: len(specs)], names[len(specs) :]
        parts += [declarations(spec, name, "TIO_CONSTANT") for spec, name in zip(specs, own, strict=True)]
        parts.append(f"#define {prefix.upper()}_{side.upper()}_COUNT {len(specs)}\n")
        if specs:  # C has no empty arrays
            parts[-1] += f"TIO_CONSTANT tio_spec *const {prefix}_{side}s[] = {_list(f'&{name}' for name in own)};\n"
            parts[-1] += f"TIO_CONSTANT char *const {prefix}_{side}_names[] = {_list(map(_string, specs.names))};\n"
    return "\n".join([*parts, "#endif\n"])


def write_header(path: PathLike, model: Model, prefix: str | None = None) -> list[str]:
    """Write `header` and return its identifiers. The prefix is by default the file's name without its suffix."""
    prefix = Path(path).stem if prefix is None else prefix
    if Path(path).name == "tensorio.h":
        raise TensorIOError(f"{path}: that is the name of the library's own header; choose another, such as model_io.h")
    write(path, header(model, prefix), model.sources)
    return identifiers(model, prefix)


def identifiers(model: Model, prefix: str = "model") -> list[str]:
    """The C name of each input, then of each output. They differ even in capitals, which name the other constants.

    >>> from tensorio import Layout
    >>> identifiers(Model([TensorSpec(Layout(1, "int8"), name=name) for name in ("a/b:0", "A.b.0")]))
    ['model_in_a_b_0', 'model_in_a_b_0_2']
    """
    expect(model, Model, "model")
    taken: dict[str, int] = {}  # each identifier, and the last number that was tried after it
    for side, specs in (("in", model.inputs), ("out", model.outputs)):
        for position, spec in enumerate(specs):
            name = base = f"{_prefix(prefix)}_{side}_{_slug(spec.name) or position}"
            while name in taken:
                taken[base] += 1
                name = f"{base}_{taken[base]}"
            taken[name] = 1
    return list(taken)


def declarations(spec: TensorSpec, name: str, storage: str = "static const") -> str:
    """One spec as C constants. Fields are given by position, since C++ before 20 has no designators."""
    c, capitals = spec._c, name.upper()
    lines = [f"#define {capitals}_BYTES {spec.nbytes}", f"#define {capitals}_ELEMENTS {spec.layout.size}"]
    pointers = dict.fromkeys([*IDENTITY, "unknown"], "NULL")
    if spec.encoding is not None and spec.encoding.unknown_reason is not None:
        pointers["unknown"] = _string(spec.encoding.unknown_reason)
    elif spec.encoding is not None:
        for term, identity in IDENTITY.items():
            values = list(spec.encoding._c_arrays[term])
            if set(values) != {identity}:
                kind, pointers[term] = "int64_t" if term == "zero_point" else "float", f"{capitals}_{term.upper()}"
                literals = {value: _number(value) for value in set(values)}
                lines.append(f"{storage} {kind} {pointers[term]}[] = {_list(literals[value] for value in values)};")

    def initialiser(struct: Any, field: str, kind: Any) -> str:
        value = getattr(struct, field)
        if kind.kind == "array":
            return _list(map(_number, value[0 : max(c.layout.rank, 1)]))
        return (
            pointers[field]
            if kind.kind == "pointer"
            else kind.elements[value]
            if kind.kind == "enum"
            else _number(value)
        )

    lines.append(f"{storage} tio_spec {name} = {{")
    for part, _ in ffi.typeof("tio_spec").fields:
        struct = getattr(c, part)
        fields = ffi.typeof(struct).fields
        lines.append(f"    {{ /* {part} */")
        lines += [f"        {initialiser(struct, field, member.type)}, /* {field} */" for field, member in fields]
        lines.append("    },")
    return "\n".join([*lines, "};\n"])


def write_sources(folder: PathLike) -> list[Path]:
    """Copy the C core, with its CMakeLists.txt, into `folder`. A file there that differs is never replaced."""
    contents = {}
    with reading(SOURCES):
        for source in sorted(path for path in SOURCES.rglob("*") if path.is_file()):
            contents[Path(folder) / source.relative_to(SOURCES)] = source.read_bytes()
        if not contents:
            raise TensorIOError("this installation has no C sources; install tensorio again, or take csrc/ of a clone")
    new = []
    for target, data in contents.items():
        with reading(target):
            if not target.exists():
                new.append(target)
            elif target.read_bytes() != data:
                raise TensorIOError("another file has this name; choose a new folder, or delete the old copy first")
    try:
        for target in new:
            make_folder(target.parent)
            write(target, contents[target])
    except BaseException:
        for target in filter(Path.exists, new):
            target.unlink()
        raise
    return list(contents)


def _slug(text: str) -> str:
    """Lower-case letters and digits between single underscores: C++ reserves double ones."""
    return re.sub("[^a-z0-9]+", "_", text.lower()).strip("_")[:MAX_NAME_LETTERS].rstrip("_")


def _prefix(text: str) -> str:
    expect(text, str, "prefix")
    slug = _slug(text)
    return slug if slug[:1].isalpha() else _slug(f"model_{slug}")


def _string(text: str) -> str:
    """A literal in which nothing can end a comment, start a trigraph or pass for markup."""
    data = text.encode(errors="backslashreplace")[:MAX_STRING_BYTES]
    return '"' + re.sub(rb"[^\w ,.:;=()/+-]", lambda byte: b"\\%03o" % byte[0][0], data).decode() + '"'


def _number(value: float) -> str:
    if isinstance(value, float):
        return f"{np.float32(value)!s}f"
    return "INT64_MIN" if value == -(2**63) else f"{value}u" if value >= 2**63 else str(value).lower()


def _list(items: Iterable[str]) -> str:
    entries = list(items)
    if sum(map(len, entries)) < 60 and len(entries) <= 8:
        return f"{{{', '.join(entries)}}}"
    per_line = max(100 // (max(map(len, entries)) + 2), 1)
    lines = (", ".join(entries[start : start + per_line]) for start in range(0, len(entries), per_line))
    return "{\n    " + ",\n    ".join(lines) + "}"

"""AIMET's `.encodings` files, which the converters also take as quantisation overrides."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._describing import block_quantisation
from .._files import PathLike, read_json, reading
from ..encoding import Encoding
from ..errors import TensorIOError, about
from ..layout import Axis
from ..model import Model
from ..spec import TensorSpec
from .members import member
from .names import find_name
from .ranges import Stated, code_range, finite, snpe_rule, stated_encoding

_SECTIONS = ("activation_encodings", "param_encodings")


def is_encodings(document: Any) -> bool:
    return isinstance(document, dict) and any(section in document for section in _SECTIONS)


def read_encodings(path: PathLike, *, axis: Axis | Mapping[str, Axis] | None = None) -> dict[str, Encoding | None]:
    """Each activation's and parameter's encoding by name, or None where it stays float.

    Codes are unsigned, and `code_range` gives the bit width. The file stores no channel axis, so `axis` gives it, for
    all or by name. An entry that cannot be used, as when its numbers disagree, is unknown and has the reason.
    """
    with reading(path) as file:
        return {
            name: _encoding(name, channels, axis.get(name) if isinstance(axis, Mapping) else axis)
            for name, channels in _entries(read_json(file)).items()
        }


def with_encodings(model: Model, path: PathLike, *, quantise: bool) -> Model:
    """The model with the file's encodings. Float tensors become integers only if `quantise`: compiled ones cannot."""
    with reading(path) as file:
        entries = _entries(read_json(file))
        found = {spec.name: find_name(spec.name, entries) for spec in model.tensors}
        if not any(found.values()):
            raise TensorIOError(f"expected an encoding for one of {list(found)}, found only {list(entries)!s:.200}")

        def supplied(spec: TensorSpec) -> TensorSpec:
            if (name := found[spec.name]) is None:
                return spec
            encoding = _encoding(name, entries[name], "C" if "C" in (spec.layout.axes or "") else None)
            return spec if encoding is None else _supplied(spec, encoding, quantise)

        return Model(map(supplied, model.inputs), map(supplied, model.outputs), [*model.sources, file])


def _supplied(spec: TensorSpec, encoding: Encoding, quantise: bool) -> TensorSpec:
    assert encoding.code_range is not None
    highest = encoding.code_range[1]
    dtype = spec.dtype
    if spec.encoding is None and dtype.kind != "f" and dtype.itemsize > 2:  # indices, not codes
        return spec
    if dtype.kind == "f":
        if not quantise:
            note = "the compiled model has floats here, so the encodings file does not apply"
            return spec.replace(vendor={**spec.vendor, "note": note})
        dtype = np.min_scalar_type(highest)
    if highest >= 256**dtype.itemsize:
        reason = f"the encodings file has {highest.bit_length()} bits, but the model has {dtype}"
        return spec.replace(encoding=Encoding.unknown(reason))
    codes = code_range(highest.bit_length(), signed=dtype.kind == "i")
    encoding = encoding.replace(
        zero_point=np.add(encoding.zero_point, codes[0]),
        code_range=None if highest + 1 == 256**dtype.itemsize else codes,
    )
    if (own := spec.encoding) is not None and own.known and encoding.known:
        if _same(own, encoding):
            return spec
        encoding = Encoding.unknown(f"the files disagree: the model has {own}, and the encodings file {encoding}")
    return spec.replace(layout=spec.layout.replace(dtype=dtype), encoding=encoding)


def _same(one: Encoding, other: Encoding) -> bool:
    return (
        (one.zero_point, one.code_range) == (other.zero_point, other.code_range)
        and np.shape(one.step) == np.shape(other.step)
        and np.allclose(one.step, other.step, rtol=1e-6, atol=1e-12)
    )


def _entries(document: Any) -> dict[str, list[Any]]:
    """Each name's objects: one per channel up to version 0.6.1, and one in all from 1.0.0."""
    if not is_encodings(document):
        raise TensorIOError("expected AIMET's JSON, with activation_encodings, of version 0.4 to 1.x; found other JSON")
    if str(version := document.get("version", "0.4")).partition(".")[0] not in ("0", "1"):
        raise TensorIOError(f"expected version 0.4 to 1.x, found {version!r:.20}; export it as 1.0.0")
    entries: dict[str, list[Any]] = {}
    for section in _SECTIONS:
        for name, channels in _named(member(document, section, object, {}), section):
            if entries.setdefault(name, channels) != channels:
                raise TensorIOError(f"{name!r} has two different encodings; remove one")
    return entries


def _named(section: Any, title: str) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(section, list):
        yield from ((member(entry, "name", str), [entry]) for entry in section)
        return
    if not isinstance(section, dict):
        raise TensorIOError(f"{title} must be an object or a list, found {section!r:.60}")
    for name, value in section.items():
        if isinstance(value, dict) and value.keys() <= {"input", "output"}:  # PyTorch's, by module
            for role in value:
                for index, entry in member(value, role, dict, {}).items():
                    yield f"{name}.{role}.{index}", _listed(entry)
        else:
            yield name, _listed(value)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _encoding(name: str, entries: list[Any], axis: Axis | None) -> Encoding | None:
    with about(f"tensor {name!r}"):
        first = entries[0] if entries else {}
        kind = member(first, "dtype", str, "int").lower()
        if kind == "float":
            return None
        if kind != "int":
            raise TensorIOError(f"dtype must be int or float, found {kind!r:.20}")
        bits = member(first, "bw" if "bw" in first else "bitwidth", int)
        codes = code_range(bits)
        if member(first, "enc_type", str, "PER_TENSOR").upper() not in ("PER_TENSOR", "PER_CHANNEL"):
            encoding = Encoding.unknown(str(block_quantisation()))
        elif any(_listed(first.get("zero_point_shift"))):
            encoding = Encoding.unknown("it has a zero_point_shift, and a QNN offset is whole")
        else:
            encoding = stated_encoding([each for entry in entries for each in _stated(entry, bits)], codes, axis)
        return encoding.replace(code_range=codes)


def _stated(entry: Any, bits: int) -> list[Stated]:
    terms = {key: _listed(member(entry, key, object, [])) for key in ("scale", "offset", "min", "max")}
    lengths = {key: len(values) for key, values in terms.items() if values}
    if len(set(lengths.values())) != 1:
        raise TensorIOError(f"expected as many of scale, offset, min and max as there are channels, found {lengths}")
    count = max(lengths.values())
    channels = [Stated(*values) for values in zip(*(term or [None] * count for term in terms.values()), strict=True)]
    if terms["scale"] or terms["offset"]:
        return channels
    if str(entry.get("is_symmetric", entry.get("is_sym"))).lower() != "true":
        return [snpe_rule(channel.minimum, channel.maximum, bits) for channel in channels]
    half = 2 ** (bits - 1)
    reaches = [max(abs(finite(each.minimum, "min")), abs(finite(each.maximum, "max"))) for each in channels]
    return [Stated(reach / (half - 1), -half) for reach in reaches]

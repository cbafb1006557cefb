"""The importer's `*_io_1.bin`: one sTIDL_IOBufDesc_t, written straight to disk with no version number."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._files import head
from ..errors import TensorIOError


class Version(NamedTuple):
    generation: str  # "A" to "D"
    input_slots: int
    output_slots: int
    releases: str


VERSIONS = {
    "A": Version("A", 32, 32, "8.2, 8.6"),
    "B": Version("B", 32, 32, "9.0"),
    **{f"C{cores}": Version("C", 32 * cores, 128 * cores, "9.2") for cores in (1, 2, 4)},
    **{f"D{cores}": Version("D", 32 * cores, 128 * cores, "11.0 and later") for cores in (1, 2, 4)},
}

# Each part's fields in file order. "@C" marks one that generation C added.
FIELDS = {
    "header": "numInputBuf numOutputBuf numCores@B numVirtualCores@B numSuperBatches@B inferenceMode@B",
    "inputs": """dataFormat resizeType resizeWidth resizeHeight width height channels dim2@C dim1@C channelPitch batches
        padL padT padR padB padCh rawElementType elementType zeroPoint layout dataId scale name bufSize@D""",
    "outputs": """width height dim2@C dim1@C channels channelPitch batches padL padT padR padB padCh elementType dataId
        name scale zeroPoint layout bufSize@D validDims@C""",
}
_NOT_INT32 = {"scale": "<f4", "name": "S512"}
_BATCH_OVER_CORES = 1


class Descriptor(NamedTuple):
    """The fields as stored, one dict per tensor."""

    version: str
    header: dict[str, int]
    inputs: list[dict[str, Any]]
    outputs: list[dict[str, Any]]


def struct_of(version: Version) -> np.dtype[Any]:
    slots = {"header": (), "inputs": (version.input_slots,), "outputs": (version.output_slots,)}
    parts = []
    for part, fields in FIELDS.items():
        entries = (field.partition("@") for field in fields.split())
        names = [name for name, _, since in entries if since <= version.generation]
        parts.append((part, [(name, _NOT_INT32.get(name, "<i4"), slots[part]) for name in names]))
    return np.dtype(parts)


VERSION_OF_SIZE = {struct_of(version).itemsize: tag for tag, version in VERSIONS.items()}


def read_descriptor(path: Path) -> Descriptor:
    size = path.stat().st_size
    if size not in VERSION_OF_SIZE:
        raise TensorIOError(_wrong_size(path, size))
    tag = VERSION_OF_SIZE[size]
    version = VERSIONS[tag]
    stored = np.fromfile(path, struct_of(version))[0]
    header = {name: int(stored["header"][name]) for name in stored["header"].dtype.names}
    _check_header(header, version)
    inputs = [_tensor(stored["inputs"], slot) for slot in range(header["numInputBuf"])]
    outputs = [_tensor(stored["outputs"], slot) for slot in range(header["numOutputBuf"])]
    return Descriptor(tag, header, inputs, outputs)


def items_of(header: dict[str, int]) -> int:
    """How often the list of tensors repeats: once for each item of a batch that is spread over cores."""
    spread = header.get("inferenceMode") == _BATCH_OVER_CORES
    return header["numVirtualCores"] * header["numSuperBatches"] if spread else 1


def _tensor(part: Any, slot: int) -> dict[str, Any]:
    fields = {name: part[name][slot].item() for name in part.dtype.names}
    fields["name"] = fields["name"].partition(b"\0")[0].decode(errors="backslashreplace")
    return fields


def _check_header(header: dict[str, int], version: Version) -> None:
    limits = {
        "numInputBuf": (1, version.input_slots),
        "numOutputBuf": (1, version.output_slots),
        "inferenceMode": (0, 2),
    }
    if header.get("inferenceMode") == _BATCH_OVER_CORES:
        limits |= {"numVirtualCores": (1, version.input_slots), "numSuperBatches": (1, version.input_slots)}
    remedy = "the file is damaged, or from an SDK that shares its size with a known one"
    for name, (low, high) in limits.items():
        if not low <= header.get(name, low) <= high:
            raise TensorIOError(f"{name} must be from {low} to {high}, found {header[name]}; {remedy}")
    for name in ("numInputBuf", "numOutputBuf"):
        if header[name] % items_of(header):
            raise TensorIOError(
                f"{name} must be a multiple of the {items_of(header)} batch items, found {header[name]}; {remedy}"
            )


def _wrong_size(path: Path, size: int) -> str:
    counts = np.frombuffer(head(path, 8).ljust(8, b"\0"), "<i4")
    if "net" in path.stem.lower().split("_") or size > 2 * max(VERSION_OF_SIZE):
        cause = "this looks like the network file: load the *_io_1.bin beside it"
    elif size < 8 or all(1 <= count <= 512 for count in counts):
        cause = "the file is cut short, or comes from another SDK: copy it again, or give its numbers to tidl.spec"
    else:
        cause = "this is some other kind of file"
    known = ", ".join(f"{length} (SDK {VERSIONS[tag].releases})" for length, tag in VERSION_OF_SIZE.items())
    return f"no known TIDL descriptor has {size} bytes; {cause}. The supported sizes are {known}"

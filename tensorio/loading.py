"""Choosing the reader for a model's file. Each reader is imported only when it is chosen."""

import re
from collections.abc import Mapping
from pathlib import Path

from . import saved
from ._describing import AxisNames, Shapes, with_axes
from ._files import PathLike, head, read_json, read_text, reading
from ._value import expect
from .errors import TensorIOError
from .model import Model
from .tidl import artifacts
from .tidl.config import is_config, parse_config
from .tidl.descriptor import VERSION_OF_SIZE

_KIND_OF_SUFFIX = {".onnx": "onnx", ".tflite": "tflite", ".dlc": "dlc", ".json": "json", ".encodings": "json"}
_ONNX_START = re.compile(rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]")  # the IR version, then another field
_DESCRIBE_DLC = "run `snpe-dlc-info -i MODEL.dlc > info.txt` (or qairt-dlc-info) and load info.txt"
_DESCRIBE_CONTEXT = (
    "run `qnn-context-binary-utility --context_binary MODEL.bin --json_file info.json` and load info.json"
)


def load(
    path: PathLike,
    *,
    config: PathLike | None = None,
    graph: str | None = None,
    shapes: Shapes | None = None,
    encodings: PathLike | None = None,
    device_axes: AxisNames | None = None,
    model_axes: AxisNames | None = None,
) -> Model:
    """Read the inputs and outputs of a network.

    `path` is a TIDL descriptor (`*_io_1.bin`) or its artifacts folder, with the import config as `config`; a QNN
    `*_net.json`, a context binary's JSON or snpe-dlc-info's output; an ONNX or TFLite model; or a file that
    `Model.save` wrote.

    `graph` chooses among several. `shapes` gives dynamic shapes by tensor, or ONNX's symbolic sizes by name.
    `encodings` is an AIMET file. `device_axes="NHWC"` names the axes in memory order, and `model_axes="NCHW"` puts
    the shapes into that order; each is a string for all tensors that it suits, or a mapping by tensor.
    """
    expect({} if shapes is None else shapes, Mapping, "shapes")
    with reading(path) as file:
        kind = _kind_of(file)
        if kind == "tidl":
            model = _load_tidl(file, config)
            unused = {"graph": graph, "shapes": shapes, "encodings": encodings, "device_axes": device_axes}
            _refuse_unused("a TIDL descriptor", **unused, model_axes=model_axes)
            return model
        _refuse_unused("anything but a TIDL descriptor", config=config)
        model = _READERS[kind](file, graph, shapes or {})
        model = with_axes(model, device_axes, model_axes)
    if encodings is not None:
        from .qualcomm.aimet import with_encodings

        model = with_encodings(model, encodings, quantise=kind in ("onnx", "tflite"))
    return model


def _kind_of(path: Path) -> str:
    if path.is_dir():
        return "tidl"
    start = head(path, 256)
    if start[4:8] == b"TFL3":
        return "tflite"
    if kind := _KIND_OF_SUFFIX.get(path.suffix.lower()):
        return kind
    if _ONNX_START.match(start):
        return "onnx"
    if b"\0" in start and path.suffix.lower() not in (".txt", ".csv", ".log"):
        return "tidl"
    if start.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"{":
        return "json"
    return "tidl" if path.suffix.lower() == ".bin" or _is_tidl_config(path) else "text"


def _is_tidl_config(path: Path) -> bool:
    start = head(path, 1 << 16)
    return b"\0" not in start and is_config(parse_config(start.decode(errors="replace")))


def _load_tidl(path: Path, config: PathLike | None) -> Model:
    try:
        return artifacts.load(path, config)
    except TensorIOError as error:
        # A context binary has no documented signature, so any binary that is not TIDL's could be one.
        if path.is_dir() or path.stat().st_size in VERSION_OF_SIZE or _is_tidl_config(path):
            raise
        raise TensorIOError(f"{error}. If it is a QNN context binary, {_DESCRIBE_CONTEXT}") from None


def _load_json(path: Path, graph: str | None, shapes: Shapes) -> Model:
    document = read_json(path)
    if saved.is_ours(document):
        _refuse_unused("tensorio's own file", graph=graph, shapes=shapes or None)
        return saved.from_document(document)  # without sources: it may be changed and saved in place

    from .qualcomm import aimet, json_files, tensors

    if json_files.is_context(document):
        return tensors.model_of(json_files.read_context(document, graph), shapes, path)
    if json_files.is_converter(document):
        _refuse_unused("the converter's JSON, which has one graph", graph=graph)
        return tensors.model_of(json_files.read_converter(document), shapes, path)
    if aimet.is_encodings(document):
        raise TensorIOError(
            "AIMET's encodings have no shapes; load the model and give this file as encodings= (--encodings), "
            "or use qualcomm.read_encodings"
        )
    raise TensorIOError(
        'expected JSON with "format": "tensorio", the QNN converter\'s *_net.json or the output of '
        "qnn-context-binary-utility, found other JSON"
    )


def _load_text(path: Path, graph: str | None, shapes: Shapes) -> Model:
    from .qualcomm import dlc_info, tensors

    if path.name.lower().endswith((".svg", "layer_info.txt")):
        raise TensorIOError(
            "this describes a TIDL network's layers: read it with tidl.read_graph or tidl.read_layer_info, "
            "and load the *_io_1.bin for the inputs and outputs"
        )
    text = read_text(path)
    if not dlc_info.has_tables(text):
        raise TensorIOError(
            "expected a model's description, found text without the Input Name table of snpe-dlc-info 2.x; "
            "tensorio also reads TIDL's *_io_1.bin, QNN's JSON, .onnx and .tflite"
        )
    return tensors.model_of(dlc_info.read_tables(text, graph), shapes, path)


def _load_onnx(path: Path, graph: str | None, shapes: Shapes) -> Model:
    from . import onnx_io

    _refuse_unused("an ONNX model", graph=graph)
    return onnx_io.load(path, shapes)


def _load_tflite(path: Path, graph: str | None, shapes: Shapes) -> Model:
    from . import tflite_io

    return tflite_io.load(path, graph, shapes)


def _refuse_dlc(path: Path, graph: str | None, shapes: Shapes) -> Model:
    raise TensorIOError(f"only Qualcomm's tools read a .dlc; {_DESCRIBE_DLC}")


_READERS = {"json": _load_json, "text": _load_text, "onnx": _load_onnx, "tflite": _load_tflite, "dlc": _refuse_dlc}


def _refuse_unused(kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise TensorIOError(f"{name}= has no meaning for {kind}; leave it out")

"""Opening an ONNX file and walking its graphs, for the reader and for the checks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._files import require
from .errors import TensorIOError

_MAX_FILE_BYTES = 2**31  # protobuf's limit


def onnx() -> Any:
    return require("onnx", "onnx")


def runtime() -> Any:
    return require("onnxruntime", "onnx")


@contextmanager
def failing_as(what: str) -> Iterator[None]:
    """ONNX, its runtime and protobuf raise many kinds of error, with no common base."""
    try:
        yield
    except (TensorIOError, MemoryError, OSError):
        raise
    except Exception as error:
        raise TensorIOError(f"{what}: {str(error).strip():.500}") from None


def read_model(path: Path) -> tuple[Any, list[Path]]:
    """The model without its external weights, and all its files. Call it inside `reading`."""
    library = onnx()
    if (size := path.stat().st_size) >= _MAX_FILE_BYTES:
        raise TensorIOError(f"an ONNX file has less than 2 GiB, found {size} bytes; is it the right one?")
    with failing_as("expected a whole ONNX model"):
        model = library.load(path, format="protobuf", load_external_data=False)
        if not model.graph.output or not model.opset_import:
            raise TensorIOError("expected an ONNX model with outputs, found none; is it the right file, and whole?")
        tensors = [
            tensor
            for graph in graphs_in(model.graph)
            for tensor in (*graph.initializer, *(item.t for node in graph.node for item in node.attribute))
        ]
        beside = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
        return model, [path.absolute(), *(path.absolute().parent / name for name in beside)]


def bodies(node: Any) -> list[Any]:
    """The graphs inside an If, a Loop or a Scan."""
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def graphs_in(graph: Any) -> Iterator[Any]:
    yield graph
    for node in graph.node:
        for body in bodies(node):
            yield from graphs_in(body)


def reads(node: Any) -> list[str]:
    """The tensors that a node needs, those that its bodies take from outside included."""
    names = [name for name in node.input if name]
    for body in bodies(node):
        own = {value.name for value in (*body.input, *body.initializer)}
        own.update(name for inner in body.node for name in inner.output)
        used = [*(name for inner in body.node for name in reads(inner)), *(value.name for value in body.output)]
        names += [name for name in used if name not in own]
    return names

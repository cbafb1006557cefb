"""Choosing the reader for a model's file."""

from pathlib import Path

from . import saved
from ._files import PathLike, head, read_json, reading
from .errors import TensorIOError
from .model import Model
from .tidl import artifacts


def load(path: PathLike, *, config: PathLike | None = None, graph: str | None = None) -> Model:
    """Read the inputs and outputs of a compiled network.

    `path` is a TIDL descriptor (`*_io_1.bin`) or its artifacts folder, with the import config as `config`; or a file
    that `Model.save` wrote.
    """
    with reading(path) as file:
        if file.is_dir() or not _is_json(file):
            _refuse_unused("a TIDL descriptor", graph=graph)
            return artifacts.load(file, config)
        document = read_json(file)
        if not saved.is_ours(document):
            raise TensorIOError('expected JSON with "format": "tensorio", found other JSON')
        _refuse_unused("tensorio's own file", config=config, graph=graph)
        return saved.from_document(document)


def _is_json(path: Path) -> bool:
    start = head(path, 256)
    return path.suffix.lower() == ".json" or (b"\0" not in start and start.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"{")


def _refuse_unused(kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise TensorIOError(f"{name}= has no meaning for {kind}; leave it out")

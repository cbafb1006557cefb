import ast
from graphlib import TopologicalSorter
from pathlib import Path

import tensorio

PACKAGE = Path(tensorio.__file__).parent
LAYERS = [
    "errors _native _value _text _threads layout _arrays _plan _files _onnx encoding spec measurement model",
    "_describing tidl qualcomm onnx_io tflite_io points openvx saved fitting",
    "loading describe",
    "comparison checking display board packing",
    "cli __init__ __main__",
]


def test_imports_point_one_way():
    depth = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
    uses = {name: set() for name in depth}
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                uses[parts[0]] |= {(node.module or alias.name).partition(".")[0] for alias in node.names} - {parts[0]}
    assert [(name, other) for name, others in uses.items() for other in others if depth[other] > depth[name]] == []
    TopologicalSorter(uses).prepare()  # raises on a cycle


def test_every_public_name_loads():
    assert all(getattr(tensorio, name) for name in tensorio.__all__)

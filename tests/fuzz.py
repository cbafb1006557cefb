"""Damaged files for every reader that is written here. The only outcomes allowed are a result and `TensorIOError`.

test_fuzz.py makes a short seeded run. For a long one guided by coverage, install atheris and run
`python -m tests.fuzz TARGET -max_total_time=600`.
"""

import contextlib
import os
import re
import sys
import tempfile
import warnings
from pathlib import Path

TOKENS = [
    b"",
    b"0",
    b"-1",
    b"1e999",
    b"nan",
    b"NaN",
    b"9" * 30,
    b"9" * 5000,
    b"2147483647",
    b"null",
    b"true",
    b"[]",
    b"{}",
]
TOKENS += [b'"x"', b"[[1]]", b"0.5", b'"', b"\n", b"\0", b"\xff", b"\xef\xbb\xbf", b"\xc2\xb2", b"=", b",", b"#", b" "]


def targets():
    """For each reader: its file's name, good contents, and a call that reads the file and uses the result."""
    import tensorio as tio
    from tensorio import describe
    from tensorio.tidl.traces import read_traces
    from tests import qualcomm_files, test_saved
    from tests.points import test_files
    from tests.tidl import descriptors, test_artifacts, test_detection, test_graph

    def show(path, **options):
        model = tio.load(path, **options)
        describe.model_text(model)
        model.save(path.with_name("saved.json"))
        assert tio.load(path.with_name("saved.json")) == model

    def with_config(path):
        path.with_name("a_io_1.bin").write_bytes(descriptor)
        show(path.with_name("a_io_1.bin"), config=path)

    def trace_name(path):
        name = path.read_bytes().decode(errors="replace").replace("/", "").replace("\0", "")[:60]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "net.layer_info.txt").write_text("0 1 input")
            Path(folder, f"x{name}").write_bytes(bytes(24))
            return [trace.read() for trace in read_traces(folder).traces]

    def clouds(*suffixes):
        return [data for name, data in test_files.FILES.items() if name.endswith(suffixes)]

    descriptor = descriptors.descriptor([test_artifacts.POINTS, test_artifacts.EXTRA], [test_artifacts.SCORES], "B")
    picture = test_graph.picture(test_graph.EARLY, test_graph.CURRENT)
    tensors = {"x": qualcomm_files.tensor(0, [1, 2, 3, 4], 0.5, -3, **qualcomm_files.NHWC_FROM_NCHW)}
    tensors["y"] = qualcomm_files.tensor(1, [1, 2], permute_order_to_src=[1, 0])
    with tempfile.TemporaryDirectory() as folder:
        net = qualcomm_files.write_net(f"{folder}/net", tensors).read_text()
        context = qualcomm_files.write_context(f"{folder}/context", {"graph": [1, 4]}).read_text()
    aimet = [
        '{"activation_encodings": {"x": [{"bitwidth": 8, "min": 0, "max": 255, "scale": 1, "offset": 0}]}}',
        '{"version": "1.0.0", "activation_encodings": [{"name": "x", "bw": 8, "scale": [1], "offset": [0]}]}',
    ]
    traces = ["trace_0001_00001_00003x00002_float.bin", "trace0001_0001_0001_00001_00001_00003x00002_float.bin"]
    return {
        "trace_name": ("name", traces, trace_name),
        "qnn_json": ("net.json", [net, context], show),
        "dlc_info": ("info.txt", [qualcomm_files.YOLO], show),
        "aimet": ("a.encodings", aimet, tio.qualcomm.read_encodings),
        "input_list": (
            "list.txt",
            ["#a\n%b c\nx:0:=a.raw y:=b.raw\nx:0:=c.raw y:=d.raw"],
            tio.qualcomm.read_input_list,
        ),
        "descriptor": ("a_io_1.bin", [descriptor], show),
        "config": ("import.txt", [test_artifacts.CONFIG], with_config),
        "picture": (
            "net.svg",
            [picture],
            lambda path: [layer.spec(dtype="int8") for layer in tio.tidl.read_graph(path)],
        ),
        "layer_info": ("net.txt", ["0 0 input \n1 1 0 a/b \n"], tio.tidl.read_layer_info),
        "detections": (
            "out.bin",
            [test_detection.row(2, 22, 13, 2).tobytes()],
            lambda path: tio.tidl.detections(path.read_bytes()),
        ),
        "json": ("model.json", [test_saved.VERSION_1], show),
        "table": ("a.csv", clouds(".csv", ".xyz", ".txt", ".pts"), tio.points.read),
        "pcd": ("a.pcd", clouds(".pcd"), tio.points.read),
        "ply": ("a.ply", clouds(".ply"), tio.points.read),
    }


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def damaged(data, rng):
    """A few edits: a word or number replaced, bytes cut or repeated, or a used 32-bit word of a binary file changed."""
    for _ in range(rng.randint(1, 3)):
        if len(data) > 10_000:
            at = rng.choice([match.start() // 4 * 4 for match in re.finditer(rb"^|[^\0]", data)]) + rng.choice(
                [0, 0, 128]
            )
            word = rng.choice([0, 1, 2, 9, 33, 2**16, 2**31 - 1, 2**31, 2**32 - 1, 0x7FC00000]).to_bytes(4, "little")
            data = (data[:at] + word + data[at + 4 :])[: len(data)]
            continue
        spans = [match.span() for match in re.finditer(rb'"[^"\n]*"|\[[^][]*\]|[-\w.]+|.', data, re.DOTALL)] or [(0, 0)]
        (start, end), other = rng.choice(spans), slice(*rng.choice(spans))
        data = (
            data[:start] + rng.choice([rng.choice(TOKENS), data[other]]) + (data[end:] if rng.random() < 0.95 else b"")
        )
    return data


def feed(path, read, data):
    import tensorio as tio

    path.write_bytes(data)
    with contextlib.suppress(tio.TensorIOError), warnings.catch_warnings():
        warnings.simplefilter("error")
        read(path)


def main():
    import random

    import atheris

    with atheris.instrument_imports(include=["tensorio"]):
        name, contents, read = targets()[sys.argv.pop(1)]
        for module in ("loading", "saved", "tidl", "points", "qualcomm"):
            __import__(f"tensorio.{module}")
    folder = Path(tempfile.mkdtemp())
    (folder / "corpus").mkdir()
    for number, content in enumerate(contents):
        (folder / "corpus" / str(number)).write_bytes(as_bytes(content))

    def mutate(data, most, seed):
        return (damaged(data, random.Random(seed)) if seed % 4 else atheris.Mutate(data, most))[:most]

    arguments = [*sys.argv, "-timeout=20", f"-artifact_prefix={folder}{os.sep}", str(folder / "corpus")]
    atheris.Setup(arguments, lambda data: feed(folder / name, read, data), custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()

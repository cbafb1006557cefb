"""Huge claims, huge tensors, long use, and outputs that cannot be finished."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tensorio as tio
from tensorio._files import writing

from .tidl.descriptors import descriptor, tensor

resource = pytest.importorskip("resource")


def run_limited(limit, value, *arguments):
    """The message of a command that must fail under a resource limit."""
    done = subprocess.run(
        [sys.executable, "-m", "tensorio", *arguments],
        preexec_fn=lambda: resource.setrlimit(limit, (value, value)),
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("show huge_io_1.bin", "2^31"),
        ("pack x.npy -o out --spec huge.json", "not enough memory"),
        ("pack pickle.npy -o out --width 1 --height 1 --dtype int8", "pickled"),
        ("pack claim.npy -o out --width 1 --height 1 --dtype int8", "whole .npy"),
        ("show sparse.json", "256 MiB"),
    ],
)
def test_a_terabyte_is_refused_under_a_memory_cap(tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    Path("huge_io_1.bin").write_bytes(descriptor([tensor("x", 2**10, 2**10, 2**20)], [tensor("y", 1)], "A"))
    layout = {"shape": [1], "dtype": "int8", "nbytes": 2**40}
    Path("huge.json").write_text(json.dumps({"format": "tensorio", "version": 1, "inputs": [{"layout": layout}]}))
    np.save("x.npy", np.ones(1))
    np.save("pickle.npy", np.array([{}]))
    with Path("claim.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (2**38,)})
    with Path("sparse.json").open("wb") as file:
        file.truncate(2**32)
    assert message in run_limited(resource.RLIMIT_AS, 1 << 30, *command.split())


def test_nested_entities_are_never_expanded(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    (tmp_path / "net.svg").write_text(
        f'<!DOCTYPE svg [<!ENTITY e0 "x">{entities}]><svg><g class="node"><title>&e12;</title></g></svg>'
    )
    with pytest.raises(tio.TensorIOError, match="no layer"):
        tio.tidl.read_graph(tmp_path / "net.svg")


@pytest.mark.parametrize("command", ["pack x.npy", "unpack x.bin"])
def test_a_full_disk_leaves_the_earlier_file(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.ones((100, 100)))
    Path("x.bin").write_bytes(bytes(10_000))
    Path("out").write_text("earlier")
    arguments = f"{command} -o out --width 100 --height 100 --dtype int8".split()
    assert "out: cannot be written" in run_limited(resource.RLIMIT_FSIZE, 5000, *arguments)
    assert (sorted(path.name for path in Path().iterdir()), Path("out").read_text()) == (
        ["out", "x.bin", "x.npy"],
        "earlier",
    )


def test_an_interrupt_leaves_the_earlier_file(tmp_path):
    (tmp_path / "out").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), writing(tmp_path / "out") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.skipif(
    os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 12 << 30, reason="needs 12 GiB of memory"
)
def test_a_tensor_past_4_gib():
    rows, width = 70_001, 65_000
    layout = tio.Layout((rows, width), "int8", strides=(width + 3, 1), pad_value=-1)
    ramp = np.float32(np.arange(rows + width) % 101)
    x = np.lib.stride_tricks.as_strided(ramp, layout.shape, (4, 4))
    buffer = tio.TensorSpec(layout, tio.Encoding.affine(1, 5)).pack(x).reshape(rows, -1)
    assert layout.size > 2**32
    codes = np.int8(ramp + 5)
    assert all(np.array_equal(buffer[row, :width], codes[row : row + width]) for row in range(rows))
    assert (buffer[:, width:] == -1).all()


def test_a_million_calls_leak_nothing():
    script = """if True:
        import resource, numpy as np, tensorio as tio
        spec, x = tio.tidl.spec(width=8, height=2, dtype="int8", pad_left=1, in_scale=0.3), np.ones((2, 8), "f4")
        pillars = tio.points.Pillars((0, 0, 0, 2, 2, 2), (1, 1, 1), 2, 2)

        def work(rounds):
            for _ in range(rounds):
                for _ in range(50):
                    spec.unpack(spec.pack(x))
                spec.replace(name="new").pack(x[::-1]), tio.points.pack(spec, x.reshape(4, 4)), pillars.group(x)
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        print(work(500), work(10_000))"""
    before, after = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert after < 1.01 * before

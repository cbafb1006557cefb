"""What docs/c-api.md shows: the example, the ways to build it, and its C functions."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest

import tensorio as tio
from tests import reference
from tests.board.tools import run, tool
from tests.conftest import ROOT
from tests.doc_files import c_api

PAGE = (ROOT / "docs" / "c-api.md").read_text(encoding="utf-8")
FILES = ["scan.bin", "input.bin", "output.bin", "scores.bin"]
MOCK_FIELDS = """layout width height channels dim1 dim2 batches padL padT padR padB padCh
    channelPitch bufSize elementType zeroPoint"""
PILLARS = tio.tidl.spec(name="pillars", width=300, height=8, channels=6, dtype="int16", pad_left=1, tensor_scale=256)
STACK_LIMIT = 96 << 10


def blocks(language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL))


@pytest.fixture
def example(cli):
    """The example's files in an empty folder, and a check of what the program wrote."""
    exec(blocks("python"), {})
    c_api.make()
    cli("header model.json -o model_io.h")

    def check():
        cloud, scores = tio.load("model.json").tensors
        scan = np.fromfile("scan.bin", np.float32).reshape(-1, 4)
        assert Path("input.bin").read_bytes() == tio.points.pack(cloud, scan).tobytes()
        assert Path("scores.bin").read_bytes() == scores.unpack(Path("output.bin").read_bytes()).tobytes()

    return check


def test_example_through_find_package(example, installed):
    Path("CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.15)\nproject(board C)\n{blocks('cmake')}")
    run(tool("cmake"), "-S.", "-Bbuild", f"-DCMAKE_PREFIX_PATH={installed}")
    run(tool("cmake"), "--build", "build")
    run("build/board", *FILES)
    example()


def test_example_through_a_makefile_for_aarch64(example, core):
    compiler, qemu = tool("aarch64-linux-gnu-gcc"), tool("qemu-aarch64")
    Path("core").symlink_to(core)
    Path("Makefile").write_text("CFLAGS = -Os -Wall -Wextra -Wpedantic -Werror\n" + blocks("make"))
    run(tool("make"), f"CC={compiler}")
    assert b"neon" in run(qemu, "-L", "/usr/aarch64-linux-gnu", "./board", *FILES)
    example()


def test_example_refuses_cut_files(example, build):
    program = build("board.c")
    Path("output.bin").write_bytes(bytes(100))
    assert b"expected a buffer of 7800 bytes, found 100" in run(program, *FILES, status=2)
    Path("scan.bin").write_bytes(bytes(20))
    assert b"whole points" in run(program, *FILES, status=2)


def test_every_function_and_status_is_on_the_page():
    header = (ROOT / "csrc" / "tensorio.h").read_text(encoding="utf-8")
    names = re.findall(r"\b(tio_\w+)\(", header) + re.findall(r"TIO_\w+", re.search(r"TIO_OK[^}]*", header)[0])
    assert [name for name in names if f"`{name}`" not in PAGE] == []


@pytest.fixture
def driver(build):
    Path("page.h").write_text(blocks("c"))
    tio.board.write_header("model.h", tio.Model([PILLARS]))
    return build(ROOT / "tests" / "board" / "page_driver.c", "-std=c11", "-pthread")


def descriptor(fields):
    return struct.pack("16if", *(fields.get(name, 0) for name in MOCK_FIELDS.split()), fields["scale"])


def test_a_descriptor_fills_a_mapped_tensor(driver):
    fields = {"width": 224, "height": 224, "channels": 3, "padL": 1, "padT": 1, "padB": 2, "channelPitch": 50852}
    fields |= {"bufSize": 204300, "scale": 2, "zeroPoint": 3}
    codes = np.random.default_rng(0).integers(0, 256, (3, 224, 224))
    expected = np.zeros(225 * 227 * 3, np.uint8)
    for plane, first in zip(codes, (226, 51078, 101930), strict=True):
        expected[first : first + 224 * 225].reshape(224, 225)[:, :224] = plane
    assert run(driver, given=descriptor(fields) + np.float32((codes - 3) / 2).tobytes()) == expected.tobytes()
    assert int(Path("stack.txt").read_text()) < STACK_LIMIT
    assert b"elementType" in run(driver, given=descriptor({**fields, "elementType": 77}), status=2)
    assert b"would overlap" in run(driver, given=descriptor({**fields, "channelPitch": 100}), status=2)


def test_real_descriptors_fill_a_mapped_tensor(driver, real):
    files = sorted(real.glob("tidl/*/*_io_1.bin"))
    assert files
    for spec in (spec for file in files for spec in tio.load(file).tensors):
        spec = spec.replace(
            encoding=tio.Encoding.tidl(tensor_scale=spec.vendor["scale"], zero_point=spec.vendor["zeroPoint"])
        )
        x = np.float32(np.random.default_rng(0).uniform(-100, 100, spec.shape) / spec.vendor["scale"])
        mapped = run(driver, given=descriptor(spec.vendor) + x.tobytes())
        assert mapped == reference.pack(spec, x).tobytes()[: spec.nbytes - spec.layout.spare_bytes]


def test_pillars_as_in_python(driver):
    points = np.float32(np.random.default_rng(0).uniform(-1, 9, (4000, 4)))
    limits, cell = (0, 0, 0, 8, 8, 8), (0.4, 0.4, 8)
    written = run(driver, "pillars", given=struct.pack("9f2i", *limits, *cell, 8, 300) + points.tobytes())
    pillars = tio.points.Pillars(limits, cell, 8, 300, features=["x", "y", "z", "r", "x-centre", "y-centre"])
    packed = pillars.pack(points, PILLARS, order="FTP")
    assert written == packed.ti_indices(1).tobytes() + packed.buffer.tobytes()
    assert int(Path("stack.txt").read_text()) < STACK_LIMIT

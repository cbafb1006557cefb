import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tensorio as tio
from tests import reference, strategies
from tests.board.tools import STRICT, run, tool

NAMES = [
    *("a/b", "a.b", "A_B", "a_b_2", "a_b_step", "a_b_bytes", "", "", "0", "int", "__x__", "名前", "x" * 200, "x" * 201),
    *("*/ #error /*", '"; //', "<script>", "??/", "back\\", "line\nbreak\r", "\x01" + "7", "%s"),
]
PACK_ALL = """
#include <stdio.h>
#include "model.h"
#include "model.h"
static float x[1 << 16];
static unsigned char buffer[1 << 23];
int main(void) {
    for (int i = 0; i < MODEL_INPUT_COUNT; i++) {
        const tio_spec *spec = model_inputs[i];
        size_t count = 1, bytes = (size_t)spec->layout.size_bytes;
        for (int axis = 0; axis < spec->layout.rank; axis++) count *= (size_t)spec->layout.shape[axis];
        tio_plan plan;
        tio_error error;
        if (!fread(x, sizeof *x, count, stdin)) return 1;
        if (tio_plan_pack(&plan, spec, NULL, NULL, &error) ||
            tio_run(&plan, x, count * sizeof *x, buffer, bytes, &error))
            return fputs(error.message, stderr), 2;
        fputs(model_input_names[i], stdout);
        fwrite(buffer, 1, bytes, stdout);
    }
    return 0;
}
"""


def small(name, encoding=None):
    return tio.TensorSpec(tio.Layout(2, "int8"), encoding or tio.Encoding.affine(0.5, -1), name)


def pack_in_c(build, specs, arrays, *flags, compiler="cc", status=0):
    tio.board.write_header("model.h", tio.Model(specs, specs))
    source = Path("main.cpp" if "++" in compiler else "main.c")
    source.write_text(PACK_ALL)
    return run(build(source, *flags, compiler=compiler), given=b"".join(x.tobytes() for x in arrays), status=status)


@pytest.mark.parametrize(
    ("compiler", "standard"), [("gcc", "c11"), ("clang", "c11"), ("g++", "c++11"), ("clang++", "c++20")]
)
def test_any_name_compiles_and_stays_text(build, core, compiler, standard):
    specs = [small(name) for name in NAMES]
    written = pack_in_c(build, specs, [np.float32([1, 2])] * len(specs), f"-std={standard}", compiler=compiler)
    assert written == b"".join(name.encode() + bytes([1, 3]) for name in NAMES)
    assert "<script>" not in Path("model.h").read_text("ascii")

    extremes = tio.TensorSpec(
        tio.Layout((), "int64", pad_value=-1),
        tio.Encoding(step=1e-30, zero_point=-(2**63), code_range=(-(2**63), 2**63 - 1)),
        "\0\ud800" + "long" * 2000,
    )
    for model in (tio.Model(), tio.Model([extremes], [small("", tio.Encoding.unknown("*/ why"))])):
        tio.board.write_header("3d net.h", model)
        language = "c++" if "++" in compiler else "c"
        run(tool(compiler), *STRICT, f"-std={standard}", f"-I{core}", "-c", "-x", language, "3d net.h")


@settings(max_examples=8)
@given(data=st.data())
def test_the_constants_pack_like_numpy(build, data):
    specs = [data.draw(strategies.specs()) for _ in range(6)]
    arrays = [data.draw(strategies.values(spec, extremes=False)) for spec in specs]
    expected = b"".join(reference.pack(spec, x).tobytes() for spec, x in zip(specs, arrays, strict=True))
    assert pack_in_c(build, specs, arrays) == expected


def test_an_unknown_encoding_is_unusable_in_c(build):
    spec = small("data", tio.Encoding.unknown('no "config" was given'))
    assert b'no "config" was given' in pack_in_c(build, [spec], [np.float32([1, 2])], status=2)


@given(st.lists(st.text() | st.text("aA_2 ", max_size=4)), st.text())
def test_identifiers_are_valid_and_distinct(names, prefix):
    identifiers = tio.board.identifiers(tio.Model(map(small, names), map(small, names)), prefix)
    assert len({identifier.upper() for identifier in identifiers}) == 2 * len(names)
    assert all(re.fullmatch("[a-z][a-z0-9]*(_[a-z0-9]+)+", identifier) for identifier in identifiers)


def test_header_command(cli):
    tio.Model([small("a/b", tio.Encoding.unknown("no config"))], [small("y")]).save("model.json")
    assert "io_in_a_b  a/b  cannot convert: no config" in cli("header model.json -o io.h")
    tensors = json.loads(cli("header model.json -o io.h --prefix Net --json"))["tensors"]
    assert [tensor["identifier"] for tensor in tensors] == ["net_in_a_b", "net_out_y"]
    assert "#define NET_OUT_Y_BYTES 2" in Path("io.h").read_text()
    assert "would overwrite the input" in cli("header model.json -o model.json", status=2)
    assert "the library's own header" in cli("header model.json -o tensorio.h", status=2)
    assert "cannot be written" in cli("header model.json -o nowhere/io.h", status=2)


def test_headers_of_real_models_compile(cli, real, core):
    files = sorted(real.glob("tidl/*/*_io_1.bin"))
    assert files
    for file in files:
        cli("header", file, "-o io.h")
        run(tool("cc"), *STRICT, f"-I{core}", "-c", "-x", "c", "io.h")


def test_sources_never_replace_a_different_file(cli):
    assert "core/tensorio.h" in json.loads(cli("sources core --json"))["files"]
    cli("sources core")
    Path("app").mkdir()
    Path("app/common.h").write_text("mine")
    assert "common.h: another file has this name" in cli("sources app", status=2)
    assert [(path.name, path.read_text()) for path in Path("app").iterdir()] == [("common.h", "mine")]
    assert "cannot be made a folder" in cli("sources app/common.h", status=2)

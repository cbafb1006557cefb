import shutil

import numpy as np
import pytest

import tensorio as tio
from tensorio.tidl.traces import read_traces
from tests.networks import trace_stem, write_traces

CODES = np.arange(24, dtype="int16").reshape(1, 2, 3, 4) + 500


@pytest.mark.parametrize(
    "name, shape",
    [
        ("trace_dump_0012_00002_00004x00003", (2, 3, 4)),
        ("tidl_trace0012_00001_00002_00004x00003", (1, 2, 3, 4)),
        ("tidl_trace_subgraph_0_0012_00001_00002_00004x00003", (1, 2, 3, 4)),
        ("C7x_1_run70012_0001_0001_00002_00001_00004x00003", (1, 1, 2, 1, 3, 4)),
    ],
)
def test_names_are_read_from_the_right(tmp_path, name, shape):
    (tmp_path / "layer_info.txt").write_bytes(b"3 12 a/b;c:0 \r\n")
    CODES.astype("f").tofile(tmp_path / f"{name}_float.bin")
    for ending in (".y", "_paded.y"):
        (tmp_path / f"{name}{ending}").touch()
    (trace,) = read_traces(tmp_path).traces
    assert (trace.data_id, trace.name) == (12, "a/b;c:0")
    np.testing.assert_array_equal(trace.read(), CODES.reshape(shape))


def test_codes_are_scaled_and_whole(tmp_path):
    (trace,) = read_traces(write_traces(tmp_path, {"x": (CODES, 256)}, zero_point=3)).traces
    assert trace.read().flat[12] == 2.0
    trace.path.write_bytes(bytes(24))
    with pytest.raises(tio.TensorIOError, match=r"\.y: expected 48 bytes.*found 24"):
        trace.read()


def test_four_byte_integers_are_raw_under_the_float_name(tmp_path):
    (path,) = write_traces(tmp_path, {"x": (CODES.astype("int32"), 1)}).glob("*.y")
    path.rename(tmp_path / f"{path.stem}_float.bin")
    np.testing.assert_array_equal(read_traces(tmp_path).traces[0].read().ravel(), CODES.ravel())


def test_nothing_is_chosen_by_guess(tmp_path):
    for prefix in ("a_", "b_"):
        write_traces(tmp_path, {"x": (CODES, 1)}, prefix=prefix)
    with pytest.raises(tio.TensorIOError, match=r"--prefix among \['a_', 'b_'\]"):
        read_traces(tmp_path)
    (tmp_path / "other.layer_info.txt").write_text("0 0 y\n")
    with pytest.raises(tio.TensorIOError, match="--layer-info"):
        read_traces(tmp_path, prefix="b_")
    assert read_traces(tmp_path, prefix="b_", layer_info=tmp_path / "other.layer_info.txt").traces[0].name == "y"


def test_with_a_real_picture_and_list(tmp_path, real):
    shutil.copytree(real / "tidl/mobilenet_8.2", tmp_path / "tempDir")
    np.full(1001, -12, "int8").tofile(tmp_path / f"{trace_stem(30, (1, 1001), 8.6)}.y")
    (trace,) = read_traces(tmp_path).traces
    assert trace.name == "MobilenetV1/Logits/SpatialSqueeze"
    np.testing.assert_allclose(trace.read(), -12 / 5.968994, rtol=1e-6)

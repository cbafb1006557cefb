import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensorio as tio
from tensorio import openvx


def test_what_tiovx_returned(real):
    with (real / "openvx_patches.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert rows
    for row in rows:
        dims, start, end = ([int(n) for n in row[name].split(",")] for name in ("dims", "start", "end"))
        if row["strides"] == "INVALID_PARAMETERS":
            with pytest.raises(tio.TensorIOError, match="out of bounds"):
                openvx.map_patch(dims, f"i{row['elem_bytes']}", start, end)
        else:
            patch = openvx.map_patch(dims, f"i{row['elem_bytes']}", start, end)
            assert ",".join(map(str, patch.strides)) == row["strides"]
            assert (patch.offset, patch.nbytes) == (int(row["offset"]), int(row["tensor_bytes"]))


def test_strides_for_a_cloud():
    spec = tio.tidl.spec(width=400, height=100, dtype="int16", pad_left=1, pad_top=1, pad_bottom=1)
    assert openvx.tensor_dims(spec) == (401, 102, 1)
    assert openvx.map_patch((401, 102, 1), "int16").strides == (2, 802, 81804)
    assert openvx.stride_warning(spec) is None


@given(st.tuples(*[st.integers(1, 4)] * 5), st.tuples(*[st.integers(0, 3)] * 5), st.integers(0, 9), st.booleans())
def test_dims_are_the_padded_extents(sizes, pads, slack, free_pitch):
    width, height, channels, batches, dim1 = sizes
    left, top, right, bottom, spare = pads
    line, rows = left + width + right, top + height + bottom
    pitch = max(line * rows - slack, line * (top + height)) if free_pitch else None
    spec = tio.tidl.spec(
        width=width,
        height=height,
        channels=channels,
        batches=batches,
        dim1=dim1,
        dtype="int16",
        pad_left=left,
        pad_top=top,
        pad_right=right,
        pad_bottom=bottom,
        pad_channels=spare,
        channel_pitch=pitch,
    )
    assert openvx.tensor_dims(spec) == (line, rows, channels * dim1, batches)[: 3 + (batches > 1)]


@pytest.mark.parametrize(("width", "height", "channels"), [(5, 4, 3), (1, 4, 3), (5, 1, 1), (1, 1, 1)])
def test_channels_last(width, height, channels):
    spec = tio.tidl.spec(width=width, height=height, channels=channels, dtype="uint8", layout="NHWC")
    assert openvx.tensor_dims(spec) == (channels, width, height)


@pytest.mark.parametrize(
    ("dims", "start", "end", "message"),
    [
        ((7, 5), (3, 0), (3, 5), "dimension 0.*start 3 and end 3"),
        ((7, 5), (0, -1), None, "dimension 1"),
        ((7, 5), (0,), None, "2 entries"),
        ((1,) * 5, None, None, "1 to 4"),
        ((2**16, 2**16), None, None, "32 bits"),
    ],
)
def test_impossible_patches(dims, start, end, message):
    with pytest.raises(tio.TensorIOError, match=message):
        openvx.map_patch(dims, "uint8", start, end)

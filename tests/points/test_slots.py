import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensorio as tio
from tests import reference
from tests.reference import assert_same_bits
from tests.strategies import DTYPES, generators, scattered, specs


@given(specs(DTYPES, min_rank=1), st.data(), generators)
def test_a_cloud_fills_the_slots_in_order(isa, spec, data, rng):
    last = len(spec.shape) - 1
    field_axis = data.draw(st.integers(0, last))
    fields, argument = spec.shape[field_axis], field_axis
    if field_axis == last and not (spec.layout.block and spec.layout.block.axis == last):
        fields = data.draw(st.sampled_from([n for n in range(1, fields + 1) if fields % n == 0]))
        argument = "interleaved"
    slots = np.zeros((spec.layout.size // fields, fields), np.float32)
    count = int(rng.integers(len(slots) + 1))
    cloud = rng.normal(0, 30, (count, fields)).astype(data.draw(st.sampled_from(["float32", "float64"])))
    cloud[rng.random(cloud.shape) < data.draw(st.sampled_from([0, 0.1]))] = np.nan
    slots[:count] = np.nan_to_num(cloud)
    others = [length for axis, length in enumerate(spec.shape) if axis != field_axis]
    x = np.moveaxis(slots.reshape(*others, -1), -1, field_axis)

    buffer = tio.points.pack(spec, data.draw(scattered(cloud)), field_axis=argument)
    assert_same_bits(buffer, reference.pack(spec, x))
    expected = np.moveaxis(spec.unpack(buffer), field_axis, -1).reshape(-1, fields)[:count]
    assert_same_bits(tio.points.unpack(spec, buffer, fields=fields, count=count, field_axis=argument), expected)


def test_the_default_is_the_only_axis_of_that_size_or_else_interleaved():
    cloud = np.float32([[1, 2, 3, 4], [5, 6, 7, 8]])
    planar = tio.tidl.spec(width=3, height=1, channels=4, dtype="int8")
    assert tio.points.pack(planar, cloud).tolist() == [1, 5, 0, 2, 6, 0, 3, 7, 0, 4, 8, 0]
    interleaved = tio.tidl.spec(width=12, height=1, dtype="int8", pad_left=1, in_mean=10)
    assert tio.points.pack(interleaved, cloud).tolist() == [0, 11, 12, 13, 14, 15, 16, 17, 18, 10, 10, 10, 10]


@pytest.mark.parametrize("geometry", [(4, 3, 4), (8, 3, 2), (10, 3, 1)])
def test_an_unclear_field_axis_is_asked_for(geometry):
    spec = tio.tidl.spec(**dict(zip(("width", "height", "channels"), geometry, strict=True)), dtype="int8")
    with pytest.raises(tio.TensorIOError, match="field_axis="):
        tio.points.pack(spec, np.zeros((2, 4), np.float32))


def test_too_many_points_raise_or_are_cut():
    spec, cloud = tio.tidl.spec(width=6, height=1, dtype="int8", name="lidar"), np.arange(9.0).reshape(3, 3)
    with pytest.raises(tio.TensorIOError, match=r"'lidar'.*room for 2 points, found 3.*truncate"):
        tio.points.pack(spec, cloud)
    assert tio.points.pack(spec, cloud, overflow="truncate").tolist() == [0, 1, 2, 3, 4, 5]


def test_measure_reports_each_field_of_interleaved_points():
    spec = tio.tidl.spec(width=9, height=1, dtype="int8")
    measured = tio.points.measure(spec, [[0.25, 200, np.nan], [1, -300, 2]])
    assert [(f.name, f.clipped, f.nan, f.max_error) for f in measured.channels] == [
        ("x", 0, 0, 0.25),
        ("y", 2, 0, 172),
        ("z", 0, 1, 0),
    ]


def test_out_may_not_overlap_the_cloud():
    cloud = np.zeros((2, 4), np.float32)
    with pytest.raises(tio.TensorIOError, match="overlaps"):
        tio.points.pack(tio.tidl.spec(width=8, height=1, dtype="float32"), cloud, cloud)


def test_a_repeated_call_makes_the_same_checks():
    spec, cloud = tio.tidl.spec(width=6, height=1, dtype="int8"), np.float32([[1, 2, 3], [4, 5, 6]])
    out = tio.points.pack(spec, cloud)
    assert tio.points.pack(spec, cloud[1:], out) is out
    assert out.tolist() == [4, 5, 6, 0, 0, 0]
    assert tio.points.pack(spec, np.asfortranarray(cloud)).tolist() == [1, 2, 3, 4, 5, 6]
    for arguments, message in (([np.tile(cloud, (2, 1))], "room for 2"), ([cloud, out[:5]], "6 bytes")):
        with pytest.raises(tio.TensorIOError, match=message):
            tio.points.pack(spec, *arguments)

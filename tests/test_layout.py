import pickle

import numpy as np
import pytest
from hypothesis import given

import tensorio as tio

from . import reference
from .strategies import generators, layouts


@given(layouts(), generators)
def test_addresses_both_ways(layout, rng):
    size = layout.dtype.itemsize
    slots = reference.slots(layout)
    for byte in rng.integers(layout.nbytes, size=30).tolist():
        owners = [tuple(index) for index in np.argwhere(slots == byte // size).tolist()]
        assert layout.index_at(byte) == (owners[0] if owners else None)
        assert not owners or layout.offset_of(owners[0]) == byte - byte % size
    assert layout.end == (slots.max() + 1) * size


@given(layouts())
def test_a_layout_is_a_value(layout):
    for copy in (pickle.loads(pickle.dumps(layout)), layout.replace(), eval(repr(layout), {"Layout": tio.Layout})):
        assert copy == layout
        assert hash(copy) == hash(layout)
    assert layout.replace(pad_value=1) != layout
    with pytest.raises(AttributeError, match="replace"):
        layout.offset = 4


def test_a_changed_copy_keeps_its_geometry_consistent():
    padded = tio.Layout((2, 3), "int8", strides=(4, 1), offset=1)
    assert padded.replace(dtype="int16") == tio.Layout((2, 3), "int16", strides=(8, 2), offset=2)
    assert padded.replace(shape=(5, 2)) == tio.Layout((5, 2), "int8", strides=(4, 1), offset=1)
    assert tio.Layout((2, 3), "int8").replace(shape=(4, 5)) == tio.Layout((4, 5), "int8")


def test_padded_channels():
    assert tio.Layout.blocked((1, 3, 672, 672), "float16", axes="NCHW", axis="C", size=16).nbytes == 14450688


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"strides": (4, 2)}, "overlap.*stride of 4 bytes.*spans 6"),
        ({"strides": (0, 2)}, "overlap"),
        ({"strides": (7, 2)}, "multiple of 2 for int16, found 7"),
        ({"strides": (-6, 2)}, "at least 0, found -6"),
        ({"strides": (6,)}, "2 entries"),
        ({"nbytes": 10}, "ends at byte 12.*has 10"),
        ({"shape": (2, 0)}, "at least 1, found 0"),
        ({"shape": (2, 2.5)}, "integer, found 2.5"),
        ({"shape": (1,) * 9}, "at most 8 axes"),
        ({"shape": (2**40, 2**40)}, "limit of 2\\^48"),
        ({"shape": (2**70,)}, "below 2\\^63"),
        ({"dtype": "float64"}, "dtype must be one of"),
        ({"dtype": ">i2"}, "dtype must be one of"),
        ({"dtype": "int7"}, "dtype must be one of"),
        ({"axes": "HH"}, "2 different letters"),
        ({"axes": "HW", "order": "HH"}, "each axis once"),
        ({"axes": "HW", "block": ("C", 4)}, "letters HW, found 'C'"),
        ({"pad_value": 40000}, "fit int16"),
        ({"pad_value": 0.5}, "fit int16"),
    ],
)
def test_impossible_layouts(arguments, message):
    with pytest.raises(tio.TensorIOError, match=message):
        tio.Layout(**{"shape": (2, 3), "dtype": "int16", **arguments})


@pytest.mark.parametrize("index", [(2, 0), (0, -1), (0,)])
def test_an_index_outside_the_shape(index):
    with pytest.raises(tio.TensorIOError, match="index"):
        tio.Layout((2, 3), "int8").offset_of(index)

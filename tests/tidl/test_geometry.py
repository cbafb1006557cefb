import pytest

import tensorio as tio

IMAGE = {"width": 224, "height": 224, "channels": 3, "dtype": "uint8", "pad_left": 1, "pad_top": 1}


def test_a_free_channel_pitch():
    spec = tio.tidl.spec(**IMAGE, channel_pitch=50852)
    assert [spec.layout.offset_of((0, c, 0, 0)) for c in range(3)] == [226, 51078, 101930]
    assert (spec.vendor["padB"], spec.nbytes) == (2, 153225)
    assert "50852" in tio.openvx.stride_warning(spec)


def test_pad_channels_are_spare_room_at_the_end():
    spec = tio.tidl.spec(width=3, height=2, channels=2, batches=2, dtype="int16", pad_channels=1)
    assert spec.layout.offset_of((1, 0, 0, 0)) == 24
    assert (spec.nbytes, spec.layout.spare_bytes) == (72, 24)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"channel_pitch": 50176}, "at least 50625.*overlap"),
        ({"channel_pitch": 50852, "pad_bottom": 1}, "pad_bottom of 2, found 1"),
        ({"layout": "NHWC"}, "no pads"),
        ({"layout": "CHW"}, "NCHW, NHWC"),
        ({"width": 0}, "width must be at least 1"),
        ({"width": None}, "width must be an integer"),
        ({"pad_bottom": -1}, "pad_bottom must be at least 0"),
        ({"width": 2**40, "height": 2**40}, "limit"),
        ({"in_scale": [1, 2]}, "2 values.*length 3"),
        ({"in_data_norm": False, "in_mean": 128}, "ignores in_mean"),
    ],
)
def test_impossible_geometry(changes, message):
    with pytest.raises(tio.TensorIOError, match=message):
        tio.tidl.spec(**{**IMAGE, **changes})

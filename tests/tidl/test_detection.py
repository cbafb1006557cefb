import numpy as np
import pytest

import tensorio as tio


def row(count, words, kind, keypoints=0, offset=20):
    output = np.float32([count, 4 * words, keypoints, offset, 0, *range(3 * words)])
    output.view(np.int32)[4] = kind
    return output


def test_2d_objects_from_an_unpacked_output_or_its_bytes():
    spec = tio.tidl.spec(width=26, height=1, dtype="float32")
    for output in (spec.unpack(row(2, 7, 1)), row(2, 7, 1).tobytes()):
        found = tio.tidl.detections(output)
        assert found.dtype.names == ("id", "label", "score", "xmin", "ymin", "xmax", "ymax")
        assert found.tolist() == [(0, 1, 2, 3, 4, 5, 6), (7, 8, 9, 10, 11, 12, 13)]
    assert len(tio.tidl.detections(row(0, 7, 1))) == 0


def test_keypoints_and_pose():
    (found,) = tio.tidl.detections(row(1, 22, 1 | 4 | 8, keypoints=2))
    assert found["keypoints"].tolist() == [[7, 8, 9], [10, 11, 12]]
    assert found["rotation"].tolist() == [[13, 16], [14, 17], [15, 18]]
    assert found["translation"].tolist() == [19, 20, 21]


@pytest.mark.parametrize(("words", "last"), [(10, "yaw"), (12, "roll")])
def test_3d_objects_end_where_their_size_says(words, last):
    found = tio.tidl.detections(row(2, words, 2))
    assert found.dtype.names[-1] == last
    assert found[last].tolist() == [words - 1, 2 * words - 1]


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (row(4, 7, 1), "promises 4 objects"),
        (row(1, 7, 1, offset=4000), "promises"),
        (row(np.nan, 7, 1), "numDetObjects"),
        (row(-1, 7, 1), "numDetObjects"),
        (row(1, 7, 4, keypoints=17), "17 keypoints"),
        (row(1, 7, 16), "raw"),
        (np.zeros(1405, np.float32), "objInfoSize 0"),
        (np.zeros(1405), "float32"),
        (np.stack([row(1, 7, 1)] * 2), "one batch item"),
        (b"abc", "header"),
    ],
)
def test_no_count_is_trusted(output, message):
    with pytest.raises(tio.TensorIOError, match=message):
        tio.tidl.detections(output)

"""The row of floats in which TIDL's detection layer lists its objects."""

from typing import Any

import numpy as np

from .._arrays import Array, as_array
from ..errors import TensorIOError

_HEADER_WORDS = 5
_COMMON = ("id", "label", "score")
_BOX_2D = ("xmin", "ymin", "xmax", "ymax")
_BOX_3D = ("x", "y", "z", "w", "l", "h", "yaw", "pitch", "roll")
_OBJECT_3D, _POSE = 2, 8  # bits of odObjectType


def detections(output: Any) -> Array:
    """The detected objects as a structured array, from the unpacked float32 output or its bytes.

    Each has `id`, `label` and `score`. 2D objects add `xmin`, `ymin`, `xmax` and `ymax`, and where present `keypoints`
    (x, y, confidence each), `rotation` (the matrix's first two columns, 3 x 2) and `translation`. 3D objects add
    `x`, `y`, `z`, `w`, `l`, `h` and `yaw`, and where present `pitch` and `roll`.
    """
    row = _as_row(output)
    count, size, keypoints, offset = (
        _whole(name, row[i])
        for i, name in enumerate(("numDetObjects", "objInfoSize", "odNumKeyPoints", "objInfoOffset"))
    )
    if size % 4 or offset % 4 or size < 28 or offset < 16:
        raise TensorIOError(
            f"expected a detection header with objects of 28 bytes or more after it, found objInfoSize {size} and "
            f"objInfoOffset {offset}; check that this is the detection layer's output"
        )
    if offset + count * size > row.nbytes:
        raise TensorIOError(
            f"the header promises {count} objects of {size} bytes from byte {offset}, but the output has {row.nbytes} "
            "bytes; check that it is whole, and the detection layer's"
        )
    kind = int(row.view(np.int32)[4]) if offset > 16 else 0
    words = row[offset // 4 : (offset + count * size) // 4].reshape(count, size // 4)
    columns = _columns(words, kind, keypoints)
    if not (np.abs(words[:, :2]) < 2**31).all():
        raise TensorIOError(
            "expected whole numbers as each object's id and label, found others; is this the right output?"
        )
    objects = np.empty(
        count, [(name, "i4" if name in _COMMON[:2] else "f4", column.shape[1:]) for name, column in columns.items()]
    )
    for name, column in columns.items():
        objects[name] = column
    return objects


def _as_row(output: Any) -> Array:
    array = as_array(output, "the detection output")
    if array.squeeze().ndim > 1:
        raise TensorIOError(
            f"a detection output is one row, found shape {array.shape}; decode one batch item at a time"
        )
    array = np.ascontiguousarray(array).reshape(-1)
    if array.dtype not in (np.float32, np.uint8):
        raise TensorIOError(f"a detection output is float32, one word of it an integer's bits; found {array.dtype}")
    if array.nbytes < 4 * _HEADER_WORDS or array.nbytes % 4:
        raise TensorIOError(
            f"a detection output has a header of 20 bytes and then whole floats, found {array.nbytes} bytes"
        )
    return array.view(np.float32)


def _whole(name: str, value: Any) -> int:
    if not 0 <= value <= 2**24 or value != int(value):
        raise TensorIOError(f"{name} must be a count, found {value}; check that this is the detection layer's output")
    return int(value)


def _columns(words: Array, kind: int, keypoints: int) -> dict[str, Array]:
    count, length = words.shape
    if not 0 <= kind < 16:
        raise TensorIOError(
            f"expected 2D, 3D, keypoint or pose objects, found odObjectType {kind}; read a raw output as an array"
        )
    pose = bool(kind & _POSE)
    needed = 10 if kind & _OBJECT_3D else 7 + 3 * keypoints + 9 * pose
    if length < needed:
        raise TensorIOError(
            f"odObjectType {kind} with {keypoints} keypoints needs objects of {4 * needed} bytes, found {4 * length}"
        )
    columns = dict(zip(_COMMON + (_BOX_3D if kind & _OBJECT_3D else _BOX_2D), words.T, strict=False))
    if kind & _OBJECT_3D:
        return columns
    end = 7 + 3 * keypoints
    if keypoints:
        columns["keypoints"] = words[:, 7:end].reshape(count, keypoints, 3)
    if pose:
        columns["rotation"] = words[:, end : end + 6].reshape(count, 2, 3).transpose(0, 2, 1)
        columns["translation"] = words[:, end + 6 : end + 9]
    return columns

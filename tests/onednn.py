"""oneDNN's reorder through its C API: a second implementation for tests, and a peer for the benchmark.

It needs version 3, in a folder on LD_LIBRARY_PATH.
"""

import ctypes
from ctypes import byref, c_int, c_int64, c_void_p

try:
    dnnl = ctypes.CDLL("libdnnl.so.3")
except OSError as error:
    raise ModuleNotFoundError(f"oneDNN 3 is not on LD_LIBRARY_PATH ({error})", name="onednn") from error

TYPES = {"float16": 1, "float32": 3, "int32": 4, "int8": 5, "uint8": 6}
SOURCE, TARGET, SCALES, ZERO_POINTS = 1, 17, 4096, 8192
dnnl.dnnl_fmt_tag2str.restype = ctypes.c_char_p


class Argument(ctypes.Structure):
    _fields_ = (("index", c_int), ("memory", c_void_p))


def check(status):
    if status:
        raise NotImplementedError(f"oneDNN answered with status {status}")


def create(what, *arguments):
    handle = c_void_p()
    check(getattr(dnnl, f"dnnl_{what}")(byref(handle), *arguments))
    return handle


ENGINE = create("engine_create", 1, ctypes.c_size_t(0))
STREAM = create("stream_create", ENGINE, 1)


def strided(array):
    """The description of an array where it lies."""
    dims, strides = (c_int64 * 12)(*array.shape), (c_int64 * 12)(*(s // array.itemsize for s in array.strides))
    return create("memory_desc_create_with_strides", array.ndim, dims, TYPES[array.dtype.name], strides)


def tagged(shape, dtype, tag):
    """The description with a format tag such as aBcd16b."""
    number = next(n for n in range(1, 800) if dnnl.dnnl_fmt_tag2str(n) == tag.encode())
    return create("memory_desc_create_with_tag", len(shape), (c_int64 * 12)(*shape), TYPES[dtype], number)


def reorder(source, source_description, target, target_description, quantisation=()):
    """A call that runs the reorder. `quantisation` lists (SCALES or ZERO_POINTS, SOURCE or TARGET, mask, array)."""
    attributes = create("primitive_attr_create")
    memories = {SOURCE: (source, source_description), TARGET: (target, target_description)}
    for kind, side, mask, array in quantisation:
        setter = (
            dnnl.dnnl_primitive_attr_set_scales_mask
            if kind == SCALES
            else dnnl.dnnl_primitive_attr_set_zero_points_mask
        )
        check(setter(attributes, side, mask))
        memories[kind | side] = (array, strided(array))
    description = create(
        "reorder_primitive_desc_create", source_description, ENGINE, target_description, ENGINE, attributes
    )
    primitive = create("primitive_create", description)
    arguments = (Argument * len(memories))(
        *(
            (index, create("memory_create", layout, ENGINE, c_void_p(array.ctypes.data)))
            for index, (array, layout) in memories.items()
        )
    )
    return lambda kept=memories: check(dnnl.dnnl_primitive_execute(primitive, STREAM, len(kept), arguments))

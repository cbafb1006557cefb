"""The core's plans, made for one arrangement of the float side."""

import numbers
from typing import Any

from . import _threads
from ._arrays import Array
from ._native import DTYPE_CODES, call, ffi, integer, lib, one_of
from .errors import TensorIOError

# Waking a thread costs about as much as converting a third of this.
ELEMENTS_PER_THREAD = 3 << 19
PARTS_PER_THREAD = 4

# For the short way through a repeated call, where every lookup counts. UNUSUAL is what sends a call the long way.
CHARS, NULL, from_buffer = ffi.typeof("char[]"), ffi.NULL, ffi.from_buffer
UNUSUAL = (AttributeError, BufferError, KeyError, MemoryError, TypeError, ValueError)


class Plan:
    """`values` is an example of the float side, in the layout's shape. Without `options` the plan unpacks."""

    __slots__ = ("c", "elements", "small")

    def __init__(self, c_spec: Any, values: Array, options: Any = None) -> None:
        self.c = ffi.new("tio_plan *")
        self.elements = values.size
        self.small = values.size < 2 * ELEMENTS_PER_THREAD
        array = ffi.new("tio_array *", {"dtype": DTYPE_CODES[values.dtype], "stride_bytes": values.strides})
        if options is None:
            call(lib.tio_plan_unpack, self.c, c_spec, array)
        else:
            call(lib.tio_plan_pack, self.c, c_spec, array, options)

    def run(self, source: Any, target: Any, threads: int | None) -> int:
        """Convert between two C arrays and return the core's status."""
        if threads is None:
            threads = 1 if self.small else min(self.elements // ELEMENTS_PER_THREAD, _threads.cores())
        threads = min(integer(threads, "threads", 1), 256)
        if threads == 1:
            return int(lib.tio_run(self.c, source, len(source), target, len(target), ffi.NULL))
        parts = threads * PARTS_PER_THREAD
        return int(lib.tio_run_begin(self.c, source, len(source), target, len(target), ffi.NULL)) or _threads.run_parts(
            lambda part: lib.tio_run_part(self.c, source, target, part, parts, ffi.NULL), parts, threads
        )


def pack_options(fill_padding: bool, clip: str, nan: Any) -> Any:
    """A `tio_pack_options` from the keywords of `pack`."""
    options = ffi.new("tio_pack_options *")
    options.keep_padding = not fill_padding
    options.clip_is_error = one_of(clip, ("saturate", "raise"), "clip") == "raise"
    if isinstance(nan, numbers.Real):
        options.replace_nan, options.nan_value = True, float(nan) + 0.0  # -0.0 shares a plan with 0.0
    elif not isinstance(nan, str) or nan != "raise":
        raise TensorIOError(f"nan must be 'raise' or the value to pack instead, found {nan!r}")
    return options

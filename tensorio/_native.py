"""The C core, and what is needed to hand Python's values to it."""

import operator
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import numpy as np
from _tensorio.core import ffi, lib

from .errors import TensorIOError

__all__ = ["DTYPE_CODES", "buffer_dtype", "call", "ffi", "integer", "integers", "isa", "lib", "message_of", "one_of"]

_NAMES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float16", "float32", "float64")
DTYPE_CODES: dict[np.dtype[Any], int] = {np.dtype(name): getattr(lib, f"TIO_{name.upper()}") for name in _NAMES}

T = TypeVar("T")


def message_of(error: Any) -> str:
    return str(ffi.string(error.message), "utf-8", "replace")


def call(function: Callable[..., int], *arguments: object) -> None:
    """Call a C function whose last parameter is a `tio_error`, and raise its message if it fails."""
    error = ffi.new("tio_error *")
    if function(*arguments, error):
        raise TensorIOError(message_of(error))


def isa() -> str:
    """The instruction set in use: "scalar", "avx2", "avx512" or "neon". `TENSORIO_ISA` forces one."""
    error = ffi.new("tio_error *")
    name = lib.tio_isa(error)
    if name == ffi.NULL:
        raise TensorIOError(message_of(error))
    return str(ffi.string(name), "ascii")


def integer(value: Any, what: str, least: int = -(2**63)) -> int:
    """`value` as an int that fits C's int64_t."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TensorIOError(f"{what} must be an integer, found {value!r}") from None
    if number < least:
        raise TensorIOError(f"{what} must be at least {least}, found {number}")
    if number >= 2**63:
        raise TensorIOError(f"{what} must be below 2^63, found {number}")
    return number


def integers(values: Any, what: str, count: int | None = None) -> tuple[int, ...]:
    """A sequence of integers, or one integer, as a tuple of `count`."""
    numbers = tuple(integer(value, f"each entry of {what}") for value in (values if np.iterable(values) else [values]))
    if count is not None and len(numbers) != count:
        raise TensorIOError(f"{what} needs {count} entries, one per axis, found {len(numbers)}")
    return numbers


def one_of(value: T, choices: Collection[str], what: str) -> T:
    if not isinstance(value, str) or value not in choices:
        raise TensorIOError(f"{what} must be one of {', '.join(choices)}; found {value!r}")
    return value


def buffer_dtype(dtype: Any) -> np.dtype[Any]:
    """One of the types that a buffer can hold."""
    try:
        name = np.dtype(dtype).name if dtype is not None and np.dtype(dtype).isnative else dtype
    except (TypeError, ValueError, SyntaxError):
        name = dtype
    return np.dtype(str(one_of(name, _NAMES[:-1], "dtype")))

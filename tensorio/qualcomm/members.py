"""Taking values of a known type out of a vendor's JSON."""

from typing import Any

from ..errors import TensorIOError

_REQUIRED: Any = object()
_KINDS = {dict: "an object", list: "a list", str: "a string", int: "an integer"}


def member(section: Any, key: str, kind: type = object, default: Any = _REQUIRED) -> Any:
    """`section[key]`, which must be a `kind`. Null counts as missing."""
    if not isinstance(section, dict):
        raise TensorIOError(f"expected an object that can hold {key!r}, found {section!r:.60}")
    value = section.get(key)
    if value is None:
        if default is _REQUIRED:
            raise TensorIOError(f"the key {key!r} is missing; is the file as the vendor's tool wrote it?")
        return default
    if kind is int and isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, kind):
        raise TensorIOError(f"{key!r} must be {_KINDS[kind]}, found {value!r:.60}")
    return value

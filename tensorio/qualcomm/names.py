"""How Qualcomm's tools rename tensors."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from ..errors import TensorIOError


def clean_name(name: str) -> str:
    """The name as a C identifier, which is how the QNN converter stores it.

    >>> clean_name("/head/Conv:0"), clean_name("73")
    ('_head_Conv_0', '_73')
    """
    cleaned = re.sub(r"\W+", "_", name, flags=re.ASCII)
    return f"_{cleaned}" if cleaned[:1].isdigit() else cleaned


def find_name(name: str, among: Collection[str]) -> str | None:
    """The entry that is `name`, or that is the same once both are cleaned."""
    if name in among:
        return name
    found = [other for other in among if _skeleton(other) == _skeleton(name)]
    if len(found) > 1:
        raise TensorIOError(f"{name!r} could be any of {found} once names are cleaned; rename all but one")
    return found[0] if found else None


@lru_cache(maxsize=1 << 16)
def _skeleton(name: str) -> str:
    """Tools differ in whether a run of other characters becomes one underscore or several."""
    return re.sub("_+", "_", clean_name(name))


def file_stems(names: Iterable[str]) -> list[str]:
    """A plain file name for each tensor, all different even where the file system ignores case."""
    stems = [clean_name(name)[:100] or "tensor" for name in names]
    if len({stem.lower() for stem in stems}) == len(stems):
        return stems
    return [f"{position}_{stem}" for position, stem in enumerate(stems)]

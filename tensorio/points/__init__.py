"""Point clouds: reading them, and putting them into a network's input."""

from .files import read
from .slots import measure, pack, unpack

__all__ = ["measure", "pack", "read", "unpack"]

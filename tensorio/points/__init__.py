"""Point clouds: reading them, and putting them into a network's input."""

from .files import read
from .pillars import Pillars
from .slots import measure, pack, unpack

__all__ = ["Pillars", "measure", "pack", "read", "unpack"]

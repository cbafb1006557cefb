"""Pictures of buffers, for notebooks and files."""

from .pictures import Picture, picture

__all__ = ["Picture", "picture"]

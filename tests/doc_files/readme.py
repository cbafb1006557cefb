from .tidl import make

__all__ = ["make"]

"""Texas Instruments' TIDL."""

from .geometry import spec

__all__ = ["spec"]

"""Texas Instruments' TIDL."""

from .calibration import config_lines, write_calibration
from .detection import detections
from .geometry import spec
from .graph import Layer, read_graph, read_layer_info
from .scales import rescaled

__all__ = [
    "Layer",
    "config_lines",
    "detections",
    "read_graph",
    "read_layer_info",
    "rescaled",
    "spec",
    "write_calibration",
]

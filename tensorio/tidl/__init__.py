"""Texas Instruments' TIDL."""

from .calibration import config_lines, write_calibration
from .detection import detections
from .geometry import spec
from .graph import Layer, read_graph, read_layer_info

__all__ = ["Layer", "config_lines", "detections", "read_graph", "read_layer_info", "spec", "write_calibration"]

"""Where and why a device's result differs from the float model's. ONNX is loaded only by `compare_layers`."""

from .arrays import Comparison, compare
from .layers import compare_layers
from .results import LayerComparison, NetworkComparison

__all__ = ["Comparison", "LayerComparison", "NetworkComparison", "compare", "compare_layers"]

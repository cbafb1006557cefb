"""Pack float tensors into edge accelerators' padded integer buffers, and back."""

import importlib
from typing import TYPE_CHECKING, Any

from ._native import isa
from .encoding import Encoding
from .errors import TensorIOError
from .layout import Layout
from .spec import TensorSpec

if TYPE_CHECKING:
    from . import board, display, openvx, points, qualcomm, tidl
    from .checking import check, fix
    from .comparison import compare, compare_layers
    from .display.widget import calculator
    from .loading import load
    from .measurement import Measurement
    from .model import Model

__all__ = [
    "Encoding",
    "Layout",
    "Measurement",
    "Model",
    "TensorIOError",
    "TensorSpec",
    "board",
    "calculator",
    "check",
    "compare",
    "compare_layers",
    "display",
    "fix",
    "isa",
    "load",
    "openvx",
    "points",
    "qualcomm",
    "tidl",
]

# Loaded at first use, so that importing the package stays quick. A name that is not here is a module of its own.
_MODULE_OF = {
    "Measurement": "measurement",
    "Model": "model",
    "calculator": "display.widget",
    "check": "checking",
    "compare": "comparison",
    "compare_layers": "comparison",
    "fix": "checking",
    "load": "loading",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f".{_MODULE_OF.get(name, name)}", __name__)
    globals()[name] = getattr(module, name) if name in _MODULE_OF else module
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)

"""Finding a converter's known traps in an ONNX model before the import, and rewriting those that can be."""

from .findings import TARGETS, Checked, Finding, check
from .fixing import fix
from .rules import RULES

__all__ = ["RULES", "TARGETS", "Checked", "Finding", "check", "fix"]

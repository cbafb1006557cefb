"""What a comparison of layers found."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from .._files import PathLike, write
from .._text import printable, table
from .arrays import Comparison

if TYPE_CHECKING:
    from ..checking import Finding
    from .pairing import Unpaired


@dataclass(frozen=True)
class LayerComparison:
    """One traced tensor.

    `total` compares it with the float model. `own` compares it with the float layer run on the device's input to
    that layer, and is None if that input is unusable. Only a layer that is at fault itself has a `cause`.
    """

    name: str
    operators: tuple[str, ...]
    total: Comparison
    own: Comparison | None
    status: str  # "ok"; "fault"; or past the limit through no fault of its own: "inherited" after a fault, else "noise"
    cause: str | None = None
    detail: str = ""
    channels_last: bool = False
    findings: "tuple[Finding, ...]" = ()

    @property
    def sqnr_db(self) -> float:
        return self.total.sqnr_db

    @property
    def own_sqnr_db(self) -> float | None:
        return None if self.own is None else self.own.sqnr_db

    def explanation(self) -> list[str]:
        lines = [f"{self.name}: {self.cause}: {self.detail}"]
        return lines + [f"  check: {finding}; {finding.remedy}" for finding in self.findings]


@dataclass(frozen=True)
class NetworkComparison:
    """What `compare_layers` gives. `traced_inputs` are the tensors whose traces the float model started from."""

    layers: tuple[LayerComparison, ...]
    unpaired: "tuple[Unpaired, ...]"
    traced_inputs: tuple[str, ...]
    untraced_outputs: tuple[str, ...]
    folder: Path
    min_sqnr_db: float
    sources: tuple[Path, ...] = field(repr=False, compare=False)
    channels_last_inputs: tuple[str, ...] = ()  # whose files were read so, since that fits the dumps

    @property
    def faults(self) -> list[LayerComparison]:
        return [layer for layer in self.layers if layer.cause]

    @property
    def first_bad(self) -> str | None:
        """The ONNX name of the first tensor that goes wrong."""
        return next((layer.name for layer in self.faults), None)

    @property
    def ok(self) -> bool:
        return self.first_bad is None

    def __bool__(self) -> bool:
        return self.ok

    def rows(self) -> list[list[str]]:
        """The table, with its heading."""
        return [["tensor", "operators", "SQNR dB", "own dB", "max error", "result"]] + [
            [
                layer.name,
                "+".join(layer.operators if len(layer.operators) < 4 else ("...", *layer.operators[-2:])) or "-",
                _decibels(layer.total),
                _decibels(layer.own),
                f"{layer.total.max_error:.3g}" if math.isfinite(layer.total.max_error) else "-",
                (layer.cause or layer.status) + " (channels last)" * layer.channels_last,
            ]
            for layer in self.layers
        ]

    def notes(self) -> list[str]:
        lines = [f"compared {self.folder}"]
        lines += [f"the float model started from the trace of {name}" for name in self.traced_inputs]
        lines += [
            f"input {name} was read with its channels last, which fits the dumps. If its file has them first, "
            "the device was fed the wrong order; an .npy file is taken as it is"
            for name in self.channels_last_inputs
            if name not in self.traced_inputs  # a trace is in the device's order, whatever it was fed
        ]
        lines += [f"not compared: the model's output {name} has no usable dump" for name in self.untraced_outputs]
        return lines + [f"not paired: {item.name} ({item.file}): {item.reason}" for item in self.unpaired]

    def verdict(self) -> str:
        if not self.ok:
            return f"first bad layer: {self.first_bad} ({self.faults[0].cause})"
        worst = min(self.layers, key=lambda layer: layer.sqnr_db)
        verdict = f"no layer is at fault among the {len(self.layers)} compared"
        if worst.sqnr_db < self.min_sqnr_db:
            verdict += f"; quantisation noise adds up to an SQNR of {worst.sqnr_db:.1f} dB at {worst.name}"
        return verdict

    def save_report(self, path: PathLike) -> None:
        """Write one self-contained HTML page. It never replaces a file that was compared."""
        from .report import page

        write(path, page(self), self.sources)

    def __str__(self) -> str:
        lines = [*self.notes(), *(line for layer in self.faults for line in layer.explanation()), self.verdict()]
        return "\n".join([table(self.rows()), "", *map(printable, lines)])

    def _repr_html_(self) -> str:
        from .report import network_html

        return network_html(self)


def _decibels(comparison: Comparison | None) -> str:
    return f"{comparison.sqnr_db:.1f}" if comparison is not None and math.isfinite(comparison.max_error) else "-"

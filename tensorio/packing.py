"""Packing files: one, or a folder of them on all cores."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import points
from ._arrays import Array
from ._files import check_apart, make_folder, read_npy, reading, write
from ._threads import cores
from .errors import TensorIOError, about
from .layout import Axis
from .measurement import Measurement, code_limits
from .points.files import SUFFIXES
from .points.pillars import Packed, Pillars
from .spec import TensorSpec


@dataclass(frozen=True)
class Reading:
    """How to read a data file. An `.npy` is a tensor unless one of these is given; anything else is a cloud."""

    columns: int | None = None
    fields: Sequence[str] | None = None
    origin: Sequence[float] | None = None

    def is_cloud(self, path: Path) -> bool:
        return path.suffix.lower() != ".npy" or self != Reading()

    def read(self, path: Path) -> Array:
        if self.is_cloud(path):
            return points.read(path, **vars(self))
        with reading(path):
            return read_npy(path)


@dataclass(frozen=True)
class Outcome:
    """One file's buffer and what it lost. Measuring takes far longer than packing, so it is left to ask for."""

    buffer: Array
    measure: Callable[[], Measurement]
    dropped: int = 0  # points
    pillars: Packed | None = None


@dataclass(frozen=True)
class Packer:
    """The keywords of `TensorSpec.pack`, `points.pack` and `Pillars.pack`, applied to files."""

    spec: TensorSpec
    reading: Reading
    axes: str | None = None
    clip: str = "saturate"
    nan: float | None = None
    field_axis: Axis | None = None
    overflow: str = "raise"
    pillars: Pillars | None = None
    order: str = ""
    protected: Sequence[Path] = ()  # files that no output may replace

    def pack(self, path: Path) -> Outcome:
        x = points.read(path, **vars(self.reading)) if self.pillars else self.reading.read(path)
        with about(path):
            if self.pillars:
                outcome = self._pillars(self.pillars, x)
            else:
                outcome = self._cloud(x) if self.reading.is_cloud(path) else self._tensor(x)
            if self.clip == "raise" and (clipped := self.clipped(outcome)):
                raise TensorIOError(f"{clipped} values would be clipped; choose a larger scale, or let them saturate")
        return outcome

    def clipped(self, outcome: Outcome) -> int:
        """Nothing was clipped unless the buffer holds a code at an end of the range."""
        low, high = code_limits(self.spec)
        return 0 if low < outcome.buffer.min() and outcome.buffer.max() < high else outcome.measure().clipped

    def pack_folder(self, folder: Path, output: Path, inputs: Sequence[Path]) -> Iterator[tuple[Path, Any]]:
        """Pack each of `inputs`, files in `folder`, to a .bin in `output`.

        Yields each with its numbers of clipped values and dropped points, or with its error.
        """
        from concurrent.futures import ThreadPoolExecutor

        if output.resolve() == folder.resolve():
            raise TensorIOError(f"{output}: the output for a folder must be another folder")
        targets = {path: output / path.with_suffix(".bin").name for path in inputs}
        for target, count in Counter(targets.values()).most_common(1):
            if count > 1:
                raise TensorIOError(
                    f"{folder}: {count} files would be packed to {target.name}; keep one kind in the folder"
                )
        check_apart(targets.values(), [*inputs, *self.protected])
        make_folder(output)

        def pack_one(path: Path) -> tuple[Path, Any]:
            try:
                outcome = self.pack(path)
                write(targets[path], outcome.buffer)
                return path, (self.clipped(outcome), int(outcome.dropped))
            except TensorIOError as error:
                return path, error

        pool = ThreadPoolExecutor(cores())
        try:
            yield from pool.map(pack_one, inputs)
        finally:
            pool.shutdown(cancel_futures=True)

    def _tensor(self, x: Array) -> Outcome:
        if self.field_axis is not None:
            raise TensorIOError("--field-axis is for a cloud, and an .npy is one only with --columns")
        buffer = self.spec.pack(x, axes=self.axes, clip=self.clip, nan="raise" if self.nan is None else self.nan)
        return Outcome(buffer, lambda: self.spec.measure(x, axes=self.axes))

    def _cloud(self, cloud: Array) -> Outcome:
        if self.axes is not None or self.nan is not None:
            raise TensorIOError("--axes and --nan are for a tensor; a cloud has --field-axis, and its NaN becomes 0.0")
        placing: dict[str, Any] = {"field_axis": self.field_axis, "overflow": self.overflow}
        buffer = points.pack(self.spec, cloud, **placing)
        dropped = max(len(cloud) - self.spec.layout.size // cloud.shape[1], 0)
        return Outcome(buffer, lambda: points.measure(self.spec, cloud, **placing), dropped)

    def _pillars(self, pillars: Pillars, cloud: Array) -> Outcome:
        packed = pillars.pack(cloud, self.spec, order=self.order)
        return Outcome(
            packed.buffer, lambda: pillars.measure(cloud, self.spec, order=self.order), packed.dropped, packed
        )


def data_files(path: Path) -> list[Path]:
    """The clouds and tensors in a folder, by name; or the one file."""
    with reading(path):
        if not path.is_dir():
            return [path]
        files = sorted(
            file for file in path.iterdir() if file.suffix.lower() in SUFFIXES and not file.name.startswith(".")
        )
        if not files:
            raise TensorIOError(f"expected files ending in {', '.join(SUFFIXES)}, found none")
        return files

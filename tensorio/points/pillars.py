"""PointPillars: from raw points to the network's input."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import BYTES, Array, as_array
from .._native import call, ffi, integer, lib
from .._value import Value, expect
from ..errors import TensorIOError, about
from ..layout import Layout
from ..spec import TensorSpec, allocate
from .cloud import as_cloud
from .slots import round_trip

if TYPE_CHECKING:
    from ..measurement import Measurement

_FROM_MEAN = ("x-mean", "y-mean", "z-mean")
_FROM_CENTRE = ("x-centre", "y-centre", "z-centre")
PRESETS = {
    "nutonomy": ("x", "y", "z", "r", *_FROM_MEAN, *_FROM_CENTRE[:2]),
    "openpcdet": ("x", "y", "z", "r", *_FROM_MEAN, *_FROM_CENTRE),
    "mmdet3d_legacy": (*_FROM_CENTRE, "r", *_FROM_MEAN, *_FROM_CENTRE),
    "zhulf0804": (*_FROM_CENTRE[:2], "z", "r", *_FROM_MEAN, *_FROM_CENTRE[:2]),
}
PRESETS |= {"ti9": PRESETS["zhulf0804"], "ti10": PRESETS["mmdet3d_legacy"]}

_FIELDS = {"x": 0, "y": 1, "z": 2, "r": 3, "intensity": 3}
_KINDS = {"mean": lib.TIO_MINUS_MEAN, "centre": lib.TIO_MINUS_CENTRE, "center": lib.TIO_MINUS_CENTRE}
_REASONS = ("not_finite", "out_of_range", "over_max_points", "over_max_pillars")
_FLOAT32, _INT32 = np.dtype(np.float32), np.dtype(np.int32)


class Dropped(int):
    """How many points were left out, with the count for each reason."""

    not_finite: int
    out_of_range: int
    over_max_points: int
    over_max_pillars: int

    def __str__(self) -> str:
        return str(int(self))

    def __repr__(self) -> str:
        return f"<{self} dropped: {', '.join(f'{count} {reason}' for reason, count in vars(self).items())}>"


@dataclass(frozen=True, eq=False)
class Grouped:
    """One row for each pillar, in order of first appearance."""

    voxels: Array  # (pillars, max_points, fields) float32, padded with zeros
    cells_zyx: Array
    counts: Array
    dropped: Dropped


@dataclass(frozen=True, eq=False)
class Packed:
    """The device's buffer, and one entry of the other arrays for each pillar."""

    buffer: Array
    indices: Array  # where the pillar goes on the canvas: y * cells along x + x
    cells_zyx: Array
    counts: Array
    dropped: Dropped
    _scatter_row: Array | None = field(repr=False)

    def ti_indices(self, rows: int = 64) -> Array:
        """TI's second input: int32 (1, rows, max_pillars), the same in each row, with -1 after the last pillar."""
        if self._scatter_row is None:
            raise TensorIOError("TI's scatter indices are int32, and this grid has more cells; make it coarser")
        return np.tile(self._scatter_row, (1, integer(rows, "rows", 1), 1))


class Pillars(Value):
    """A grid of pillars or voxels. `point_range` is (x, y, z minimum, x, y, z maximum).

    `features` is a preset's name or a list of: "x", "y", "z", "r", a field's position, "x-mean" and the like (less the
    mean of the pillar's kept points), "x-centre" and the like (less the cell's centre), and "distance".

    >>> grouped = Pillars((0, 0, 0, 4, 4, 4), (1, 1, 4), 2, 10).group([[0.5, 2.5, 1.0]] * 3 + [[9.0, 0.0, 0.0]])
    >>> grouped.cells_zyx.tolist(), grouped.counts.tolist(), grouped.dropped
    ([[0, 2, 0]], [2], <2 dropped: 0 not_finite, 1 out_of_range, 1 over_max_points, 0 over_max_pillars>)
    """

    point_range: tuple[float, ...]
    voxel_size: tuple[float, ...]
    max_points: int
    max_pillars: int
    features: tuple[str | int, ...] | None
    grid_xyz: tuple[int, ...]
    _c: Any
    _c_features: Any

    def __init__(
        self,
        point_range: Sequence[float],
        voxel_size: Sequence[float],
        max_points: int,
        max_pillars: int,
        features: str | Sequence[str | int] | None = None,
    ) -> None:
        corners, size = _numbers(point_range, "point_range", 6), _numbers(voxel_size, "voxel_size", 3)
        limits = {
            "max_points": integer(max_points, "max_points", 1),
            "max_pillars": integer(max_pillars, "max_pillars", 1),
        }
        c = ffi.new(
            "tio_grid *", (corners[:3], corners[3:], size, *(min(limit, 2**31 - 1) for limit in limits.values()))
        )
        cells = ffi.new("int32_t[3]")
        call(lib.tio_grid_cells, c, cells)
        columns = None if features is None else _columns(features)
        c_features = columns and ffi.new("tio_feature[]", [_feature(column) for column in columns])
        self._set(
            point_range=corners,
            voxel_size=size,
            **limits,
            features=columns,
            grid_xyz=tuple(cells),
            _c=c,
            _c_features=c_features,
        )

    def group(self, cloud: Any) -> Grouped:
        """Group a cloud exactly as spconv and mmcv do on a CPU."""
        c, _kept_alive = self._group(cloud)
        voxels = allocate((c.count, self.max_points, c.fields), _FLOAT32)
        call(lib.tio_pillars_voxels, c, ffi.from_buffer("float[]", voxels), voxels.nbytes)
        return Grouped(voxels, *_summary(c))

    def pack(self, cloud: Any, spec: TensorSpec, out: Any = None, *, order: str) -> Packed:
        """Group, decorate, convert and place a cloud. Empty slots hold the code of 0.0.

        `order` names the spec's axes, those of length 1 aside, with P (pillar), T (point) and F (feature).
        """
        expect(spec, TensorSpec, "spec")
        with about(spec.label):
            spec._check_known()
            axes = self._axes(spec.shape, order)
            c_input = ffi.new("tio_pillar_input *", (self._c_features, len(self._c_features), *axes))
            c, _kept_alive = self._group(cloud)
            buffer = spec._buffer_for(out)
            call(lib.tio_pillars_pack, c, c_input, spec._c, ffi.from_buffer(buffer), len(buffer))
        if math.prod(self.grid_xyz) > 2**31:
            row, indices = None, _copy(c.indices, c.count, np.int64)
        else:
            row = allocate((self.max_pillars,), _INT32)
            call(lib.tio_pillars_scatter_indices, c, ffi.from_buffer("int32_t[]", row), row.nbytes)
            indices = row[: c.count].copy()
        return Packed(spec._result(buffer, out), indices, *_summary(c), row)

    def measure(self, cloud: Any, spec: TensorSpec, *, order: str) -> "Measurement":
        """What packing a cloud would lose in the kept points' features, in all and for each feature."""
        from ..measurement import measure

        expect(spec, TensorSpec, "spec")
        spec._check_known()
        floats = TensorSpec(Layout(spec.shape, _FLOAT32), name=spec.name)
        packed = self.pack(cloud, floats, order=order)
        axes = self._axes(spec.shape, order)
        slots = np.moveaxis(packed.buffer.reshape(spec.shape), axes, (0, 1, 2)).reshape(
            self.max_pillars, self.max_points, -1
        )
        kept = slots[: len(packed.counts)][np.arange(self.max_points) < packed.counts[:, None]]
        rows = TensorSpec(
            Layout((max(len(kept), 1), kept.shape[1]), spec.dtype),
            spec.encoding and spec.encoding.replace(axis=1),
            spec.name,
        )
        return measure(rows, kept, round_trip(kept, 1), 1, [str(column) for column in self.features or ()])

    def _group(self, cloud: Any) -> tuple[Any, tuple[Array, Array]]:
        """A `tio_pillars`, and the arrays that it points into."""
        with np.errstate(over="ignore"):  # what float32 cannot hold is dropped as not finite
            points = np.require(as_cloud(cloud), _FLOAT32, ["C", "A"])
        workspace = allocate((lib.tio_pillars_workspace_bytes(self._c, len(points)),), BYTES)
        c = ffi.new("tio_pillars *")
        memory = (
            ffi.from_buffer("float[]", points),
            len(points),
            min(points.shape[1], 2**31 - 1),
            ffi.from_buffer(workspace),
            len(workspace),
        )
        call(lib.tio_pillars_group, c, self._c, *memory)
        return c, (points, workspace)

    def _axes(self, shape: tuple[int, ...], order: str) -> list[int]:
        """The positions of the pillar, point and feature axes."""
        if self.features is None:
            raise TensorIOError(
                f"packing needs Pillars(features=...): a list of columns, or one of {', '.join(PRESETS)}"
            )
        check_order(order)
        lengths = {"P": self.max_pillars, "T": self.max_points, "F": len(self.features)}
        expected = tuple(lengths[letter] for letter in order)
        if len(shape) < 3 or [n for n in shape if n > 1] != [n for n in expected if n > 1]:
            raise TensorIOError(
                f"expected shape {expected} for order {order!r}, axes of length 1 aside, found {shape}; "
                "check the order, max_pillars, max_points and the features"
            )
        long, short = iter(a for a, n in enumerate(shape) if n > 1), iter(a for a, n in enumerate(shape) if n == 1)
        positions = {letter: next(long if lengths[letter] > 1 else short) for letter in order}
        return [positions[letter] for letter in "PTF"]

    def _arguments(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("point_range", "voxel_size", "max_points", "max_pillars", "features")
        }

    def __repr__(self) -> str:
        return f"Pillars{tuple(self._arguments().values())}"


def check_order(order: str) -> None:
    if not isinstance(order, str) or sorted(order) != sorted("PTF"):
        raise TensorIOError(f"order must arrange P (pillar), T (point) and F (feature), such as 'FTP'; found {order!r}")


def _numbers(values: Any, what: str, count: int) -> tuple[float, ...]:
    array = as_array(values, what)
    if array.size != count:
        raise TensorIOError(f"{what} needs {count} numbers, in x, y, z order; found {array.size}")
    return tuple(array.astype(float).ravel().tolist())


def _columns(features: Any) -> tuple[str | int, ...]:
    if isinstance(features, str) and features in PRESETS:
        return PRESETS[features]
    if (
        isinstance(features, str)
        or not isinstance(features, Sequence)
        or not 1 <= len(features) <= lib.TIO_MAX_FEATURES
    ):
        raise TensorIOError(
            f"features must be one of {', '.join(PRESETS)}, or a list of 1 to {lib.TIO_MAX_FEATURES} columns; "
            f"found {features!r}"
        )
    return tuple(features)


def _feature(column: str | int) -> tuple[int, int]:
    name = str(column).replace(" ", "").lower()
    if name in _FIELDS or re.fullmatch(r"[0-9]{1,4}", name):
        return lib.TIO_FIELD, _FIELDS[name] if name in _FIELDS else int(name)
    if name == "distance":
        return lib.TIO_DISTANCE, 0
    if name[:2] in ("x-", "y-", "z-") and name[2:] in _KINDS:
        return _KINDS[name[2:]], _FIELDS[name[0]]
    raise TensorIOError(
        "a feature is x, y, z, r, a field's position, x-mean, x-centre (likewise for y and z) or distance; "
        f"found {column!r}. The presets are {', '.join(PRESETS)}"
    )


def _copy(pointer: Any, count: int, dtype: Any) -> Array:
    return np.frombuffer(ffi.buffer(pointer, count * np.dtype(dtype).itemsize), dtype).copy()


def _summary(c: Any) -> tuple[Array, Array, Dropped]:
    """The cells, the counts and the dropped points of a `tio_pillars`."""
    reasons = {reason: getattr(c, reason) for reason in _REASONS}
    dropped = Dropped(sum(reasons.values()))
    vars(dropped).update(reasons)
    return _copy(c.cells_zyx, 3 * c.count, _INT32).reshape(-1, 3), _copy(c.counts, c.count, _INT32), dropped

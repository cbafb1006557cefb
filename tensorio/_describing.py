"""What the readers share where a file leaves something to the user: the graph, dynamic sizes and the axes' names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ._native import integers
from ._value import expect
from .errors import TensorIOError, about
from .layout import Layout
from .model import Model
from .spec import TensorSpec

Shapes = Mapping[str, Sequence[int] | int]
AxisNames = str | Mapping[str, str]
ALL_TENSORS = "*"
UNKNOWN_ORDER = "the file does not record the float model's axis order, so the shape is in the device's"


def choose_graph(names: list[str], graph: str | None) -> int:
    if graph is None and len(names) == 1:
        return 0
    if graph not in names:
        found = f"has {len(names)} graphs" if graph is None else f"has no graph {graph!r}"
        raise TensorIOError(f"the file {found}; choose with graph= (--graph) among {names}")
    return names.index(graph)


def block_quantisation() -> TensorIOError:
    return TensorIOError(
        "expected one scale, or one per entry of an axis, found block quantisation; "
        "quantise this tensor per tensor or per channel"
    )


def check_names(given: Iterable[str], names: Sequence[str], keyword: str) -> None:
    if unknown := [name for name in given if name not in names]:
        raise TensorIOError(f"{keyword}= names {unknown[0]!r}; choose among {list(dict.fromkeys(names))}")


def fixed_shape(name: str, declared: Sequence[int | str] | None, shapes: Shapes) -> tuple[int, ...]:
    """The user's shape for a tensor, or the file's, in which a string is a dynamic size. None is an unknown rank."""
    if name in shapes:
        shape = integers(shapes[name], "its shape", None if declared is None else len(declared))
        if any(isinstance(size, int) and size != given for size, given in zip(declared or (), shape, strict=False)):
            raise TensorIOError(f"the file fixes the shape as {declared}, found {shape}")
        return shape
    if declared is None or not all(isinstance(size, int) for size in declared):
        sizes = ["..."] if declared is None else [str(size) for size in declared]
        raise TensorIOError(
            f"the shape ({', '.join(sizes)}) is dynamic; give its numbers with shapes={{{name!r}: (...)}} "
            f"or --shape {name}={','.join(sizes)}"
        )
    return integers(declared, "its shape")


def memory_order(layout: Layout) -> list[int]:
    """The axes from outermost to innermost. Of two with one stride, the inner has length 1."""
    return sorted(range(len(layout.shape)), key=lambda axis: (-layout.strides[axis], layout.shape[axis] == 1))


def with_axes(model: Model, device_axes: AxisNames | None, model_axes: AxisNames | None) -> Model:
    """Name the axes in memory order, then put each shape into the float model's order."""
    for keyword, given, suits, change in (
        ("device_axes", device_axes, _can_name, _named),
        ("model_axes", model_axes, _can_reorder, _reordered),
    ):
        if given is None:
            continue
        by_name = given if isinstance(given, Mapping) else {ALL_TENSORS: given}
        for letters in by_name.values():
            expect(letters, str, keyword)
        check_names(by_name.keys() - {ALL_TENSORS}, model.tensors.names, keyword)
        common = by_name.get(ALL_TENSORS)
        if common is not None and not any(suits(spec.layout, common) for spec in model.tensors):
            found = ", ".join(f"{spec.name} {spec.shape} {spec.layout.axes or 'unnamed'}" for spec in model.tensors)
            raise TensorIOError(
                f"{keyword}={common!r} suits no tensor: {found:.300}; device_axes= (--device-axes) needs a letter "
                "for each axis, and model_axes= (--model-axes) the same letters"
            )
        sides: list[list[TensorSpec]] = [[], []]
        for side, specs in zip(sides, (model.inputs, model.outputs), strict=True):
            for spec in specs:
                fallback = common if common and suits(spec.layout, common) else None
                chosen = by_name.get(spec.name, fallback)
                with about(spec.label):
                    side.append(spec if chosen is None else change(spec, chosen))
        model = Model(sides[0], sides[1], model.sources)
    return model


def _can_name(layout: Layout, letters: str) -> bool:
    return len(letters) == len(layout.shape) and (layout.axes is None or _has_order(layout, letters))


def _has_order(layout: Layout, letters: str) -> bool:
    if not _can_reorder(layout, letters):
        return False
    strides = [layout.strides[layout.axis_index(letter)] for letter in letters]
    return strides == sorted(strides, reverse=True)


def _can_reorder(layout: Layout, letters: str) -> bool:
    return sorted(letters) == sorted(layout.axes or "")


def _named(spec: TensorSpec, letters: str) -> TensorSpec:
    layout = spec.layout
    if not _can_name(layout, letters):
        raise TensorIOError(f"device_axes={letters!r} does not fit the file's {layout}")
    if layout.axes:
        return spec
    order = memory_order(layout)
    return spec.replace(layout=layout.replace(axes="".join(letters[order.index(axis)] for axis in range(len(order)))))


def _reordered(spec: TensorSpec, letters: str) -> TensorSpec:
    layout, encoding = spec.layout, spec.encoding
    if not _can_reorder(layout, letters):
        raise TensorIOError(
            f"model_axes={letters!r} must reorder the axes' names, found {layout.axes}; give them with device_axes="
        )
    order = [layout.axis_index(letter) for letter in letters]
    changes: dict[str, Any] = {key: [getattr(layout, key)[axis] for axis in order] for key in ("shape", "strides")}
    block = layout.block and (order.index(layout.block.axis), layout.block.size)
    if encoding is not None and encoding.axis is not None:
        encoding = encoding.replace(axis=order.index(layout.axis_index(encoding.axis)))
    vendor = dict(spec.vendor)
    if note := str(vendor.pop("note", "")).replace(UNKNOWN_ORDER, "").replace("; ; ", "; ").strip("; "):
        vendor["note"] = note
    layout = layout.replace(axes=letters, block=block, nbytes=layout.nbytes, **changes)
    return spec.replace(layout=layout, encoding=encoding, vendor=vendor)

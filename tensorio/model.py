"""A compiled network's inputs and outputs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, overload

from ._files import PathLike, write
from ._native import integer
from ._value import Drawn, expect
from .errors import TensorIOError
from .spec import TensorSpec


class NoSuchTensor(TensorIOError, KeyError, IndexError):
    """Also what callers expect of a failed lookup by name or by position."""

    __str__ = ValueError.__str__


class Tensors(Sequence[TensorSpec]):
    """Specs in the device's order, also found by name: the stored one, or `vendor["alias"]`, the float model's."""

    def __init__(self, specs: Iterable[TensorSpec]) -> None:
        self._specs = tuple(specs)
        for spec in self._specs:
            expect(spec, TensorSpec, "each input and output")

    @property
    def names(self) -> list[str]:
        return [spec.name for spec in self._specs]

    @overload
    def __getitem__(self, key: int | str) -> TensorSpec: ...
    @overload
    def __getitem__(self, key: slice) -> "Tensors": ...
    def __getitem__(self, key: int | str | slice) -> "TensorSpec | Tensors":
        if isinstance(key, slice):
            return Tensors(self._specs[key])
        if not isinstance(key, str):
            if not -len(self) <= integer(key, "a tensor's position") < len(self):
                raise NoSuchTensor(f"there are {len(self)} tensors, found position {key}")
            return self._specs[key]
        found = self._called(key)
        if len(found) != 1:
            raise NoSuchTensor(
                f"{len(found) or 'no'} tensors are called {key!r}; choose among {self.names}, or by position"
            )
        return found[0]

    def _called(self, name: str) -> list[TensorSpec]:
        return [spec for spec in self if spec.name == name] or [
            spec for spec in self if spec.vendor.get("alias") == name
        ]

    def __contains__(self, item: object) -> bool:
        return bool(self._called(item)) if isinstance(item, str) else item in self._specs

    def __len__(self) -> int:
        return len(self._specs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._specs == tuple(other)

    def __hash__(self) -> int:
        return hash(self._specs)

    def __repr__(self) -> str:
        return repr(list(self._specs))


@dataclass(frozen=True, init=False)
class Model(Drawn):
    """What `tensorio.load` gives. `sources` are the files that it was read from."""

    inputs: Tensors
    outputs: Tensors
    sources: tuple[Path, ...] = field(compare=False, repr=False)

    def __init__(
        self, inputs: Iterable[TensorSpec] = (), outputs: Iterable[TensorSpec] = (), sources: Iterable[PathLike] = ()
    ) -> None:
        paths = tuple(Path(source).absolute() for source in sources)
        vars(self).update(inputs=Tensors(inputs), outputs=Tensors(outputs), sources=paths)

    @property
    def tensors(self) -> Tensors:
        """The inputs, then the outputs."""
        return Tensors([*self.inputs, *self.outputs])

    def replace(self, tensor: str | TensorSpec, /, **changes: Any) -> "Model":
        """A copy with the named tensor changed as by `TensorSpec.replace`, or with a spec in its namesake's place."""
        old = self.tensors[tensor.name if isinstance(tensor, TensorSpec) else tensor]
        new = (tensor if isinstance(tensor, TensorSpec) else old).replace(**changes)
        inputs, outputs = ([new if spec is old else spec for spec in side] for side in (self.inputs, self.outputs))
        return Model(inputs, outputs, self.sources)

    def save(self, path: PathLike) -> None:
        """Write tensorio's own JSON, which `tensorio.load` reads back equal. It never replaces a vendor's file."""
        from . import saved

        write(path, saved.dumps(self), self.sources)

"""What `Layout`, `Encoding` and `TensorSpec` share."""

import inspect
from typing import Any, TypeVar

from .errors import TensorIOError

V = TypeVar("V", bound="Value")


def _rebuild(cls: type[V], arguments: dict[str, Any]) -> V:
    return cls(**arguments)


class Value:
    """Immutable, comparable and picklable, all through the keywords that would build it again."""

    def _arguments(self) -> dict[str, Any]:
        raise NotImplementedError

    def _key(self) -> tuple[Any, ...]:
        return tuple(self._arguments().values())

    def _set(self, **attributes: object) -> None:
        vars(self).update(attributes)

    def replace(self: V, **changes: Any) -> V:
        """A copy with some of the constructor's keywords changed."""
        return self._with(self._arguments(), changes)

    def _with(self: V, arguments: dict[str, Any], changes: dict[str, Any]) -> V:
        keywords = inspect.signature(type(self)).parameters if changes.keys() - arguments.keys() else arguments
        if unknown := [name for name in changes if name not in keywords]:
            raise TensorIOError(f"a {type(self).__name__} has no {unknown[0]}; replace takes {', '.join(keywords)}")
        return type(self)(**{**arguments, **changes})

    def __replace__(self: V, **changes: Any) -> V:
        return self.replace(**changes)

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; .replace({name}=...) gives a changed copy")

    __delattr__ = __setattr__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and type(other) is type(self) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self._arguments())


class Drawn:
    """Draws itself in a notebook, and prints as a table."""

    def __str__(self) -> str:
        return str(_pictures().text(self))

    def _repr_mimebundle_(self, **formats: object) -> dict[str, str]:
        return {"text/plain": str(self)}  # for IPython's terminal

    def _repr_svg_(self) -> str:
        return str(_pictures().picture(self).svg)

    def _repr_html_(self) -> str:
        return str(_pictures().page(self))


def _pictures() -> Any:
    from .display import pictures  # only when something is shown: it builds on the values

    return pictures


def expect(value: object, cls: type, what: str) -> None:
    if not isinstance(value, cls):
        raise TensorIOError(f"{what} must be a {cls.__name__}, found {type(value).__name__}")

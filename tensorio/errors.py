"""The one exception that users' mistakes raise."""

from collections.abc import Iterator
from contextlib import contextmanager


class TensorIOError(ValueError):
    """Something that the caller can put right. The message says what was expected, what was found and the remedy."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put the tensor or file that an error concerns in front of its message."""
    try:
        yield
    except TensorIOError as error:
        if subject and not str(error).startswith(f"{subject}: "):
            error.args = (f"{subject}: {error}",)
        raise

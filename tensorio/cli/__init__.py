"""The command line: argument parsing and printing only."""

import importlib
from typing import Any

import click

from ..errors import TensorIOError

# Each command's module is loaded only to run it.
_MODULE_OF = {
    "strides": "strides",
    "show": "show",
    "pack": "pack",
    "unpack": "unpack",
    "fit": "fit",
    "inputs": "qualcomm",
    "results": "qualcomm",
    "header": "board",
    "sources": "board",
    "compare": "compare",
    "check": "check",
}


class _Failure(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Any:
        if cmd_name not in _MODULE_OF:
            return None
        return getattr(importlib.import_module(f".{_MODULE_OF[cmd_name]}", __name__), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TensorIOError as error:
            raise _Failure(str(error)) from None
        except MemoryError:
            raise _Failure("there is not enough memory; check the shapes and sizes") from None
        except KeyboardInterrupt:
            raise _Failure("interrupted") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="tensorio")
def main() -> None:
    """Pack float tensors into edge accelerators' buffers, and back."""

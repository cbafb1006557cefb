"""Options and output that several commands share."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from .._describing import ALL_TENSORS
from ..encoding import ROUNDINGS
from ..errors import TensorIOError
from ..spec import TensorSpec
from ..tidl import geometry, rescaled

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)


class CommaList(click.ParamType):  # type: ignore[type-arg]
    def __init__(self, item: Callable[[str], Any], name: str) -> None:
        self.item, self.name = item, name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[Any]:
        try:
            return [self.item(text.strip()) for text in value.split(",")]
        except ValueError:
            self.fail(f"expected {self.name} separated by commas, found {value!r}", param, ctx)


FLOATS, INTEGERS, NAMES = CommaList(float, "numbers"), CommaList(int, "integers"), CommaList(str, "names")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def stacked(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator that adds several options, in this order."""

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


geometry_options = stacked(
    click.option("--width", type=int, help="TIDL geometry: elements in a row."),
    click.option("--height", type=int, help="Rows."),
    click.option("--channels", type=int, help="Planes.  [default: 1]"),
    click.option("--batches", type=int, help="[default: 1]"),
    click.option("--dim1", type=int, help="[default: 1]"),
    click.option("--dim2", type=int, help="[default: 1]"),
    click.option("--dtype", help="The buffer's type: uint8, int8, int16, ..."),
    click.option("--layout", type=click.Choice(geometry.LAYOUTS, case_sensitive=False), help="[default: nchw]"),
    click.option("--name", help="The tensor's name, for messages."),
    click.option("--pad-left", type=int, help="padL, in elements."),
    click.option("--pad-top", type=int, help="padT, in rows."),
    click.option("--pad-right", type=int, help="padR."),
    click.option("--pad-bottom", type=int, help="padB.  [default: follows from the channel pitch]"),
    click.option("--pad-channels", type=int, help="padCh: spare planes at the end."),
    click.option("--channel-pitch", type=int, help="Elements from one plane to the next."),
    click.option("--buffer-size", type=int, help="bufSize, in elements."),
    click.option("--in-data-norm", type=bool, is_flag=False, flag_value=True, default=None, help="inDataNorm."),
    click.option("--in-mean", type=FLOATS, help="inMean: one value, or one per channel."),
    click.option("--in-scale", type=FLOATS, help="inScale: one value, or one per channel."),
    click.option("--tensor-scale", type=float, help="inTensorScale or outTensorScale."),
    click.option("--zero-point", type=int, help="inZeroPoint or outZeroPoint."),
    click.option("--rounding", type=click.Choice(ROUNDINGS), help="[default: half_away]"),
)


def _by_tensor(
    flag: str, keyword: str, parse: Callable[[str], Any], metavar: str, meaning: str
) -> Callable[[Any], Any]:
    """A repeatable NAME=VALUE option that gives a mapping. A VALUE alone is for all tensors."""

    def collect(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any] | None:
        pairs = [text.rpartition("=") for text in texts]
        values = {name or ALL_TENSORS: parse(value) for name, _, value in pairs}
        if len(values) < len(pairs) or (ALL_TENSORS in values and not metavar.startswith("[")):
            raise click.BadParameter(f"expected {metavar}, once for each name; found {' '.join(texts)}")
        return values or None

    return click.option(flag, keyword, multiple=True, callback=collect, metavar=metavar, help=meaning)


# The keywords of tensorio.load.
MODEL_KEYWORDS = ("config", "graph", "shapes", "encodings", "device_axes", "model_axes")
model_options = stacked(
    click.option("--config", type=PATH, help="The TIDL import config."),
    click.option("--graph", help="Which graph, where the file has several."),
    _by_tensor("--shape", "shapes", INTEGERS, "NAME=SIZES", "A dynamic shape or size: x=1,3,224,224 or batch=1."),
    click.option("--encodings", type=PATH, help="An AIMET .encodings file."),
    _by_tensor("--device-axes", "device_axes", str, "[NAME=]AXES", "The axes in memory order, such as NHWC."),
    _by_tensor("--model-axes", "model_axes", str, "[NAME=]AXES", "The float model's order, such as NCHW."),
)

tensor_options = stacked(
    click.option(
        "--spec", "model", type=PATH, metavar="MODEL", help="The model's description, in place of a geometry."
    ),
    model_options,
    click.option("--tensor", help="Which of the model's tensors, by name."),
    geometry_options,
)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def spec_from_geometry(options: dict[str, Any]) -> TensorSpec:
    if missing := [f"--{name}" for name in ("width", "height", "dtype") if options[name] is None]:
        raise TensorIOError(f"a geometry needs --width, --height and --dtype; add {' and '.join(missing)}")
    return geometry.spec(**given(options))


def chosen_spec(options: dict[str, Any], side: str) -> tuple[TensorSpec, list[Path]]:
    """The tensor that `tensor_options` describe (without --tensor, `side`'s only one), and the files read for it."""
    options = dict(options)
    path, name = options.pop("model"), options.pop("tensor")
    loading = given({keyword: options.pop(keyword) for keyword in MODEL_KEYWORDS})
    if path is None:
        if loading or name is not None or not given(options):
            raise TensorIOError("say which tensor with --spec MODEL, or with a geometry: --width, --height and --dtype")
        return spec_from_geometry(options), []

    from ..loading import load

    model = load(path, **loading)
    tensors = getattr(model, side) or model.tensors
    if name is None and len(tensors) != 1:
        raise TensorIOError(f"{path} has {len(tensors)} {side}; choose with --tensor among {tensors.names}")
    spec = tensors[0] if name is None else (tensors if name in tensors else model.tensors)[name]
    return _with_encoding(spec, given(options)), [path, *model.sources]


def _with_encoding(spec: TensorSpec, options: dict[str, Any]) -> TensorSpec:
    """Beside --spec, a geometry's encoding options supply what the model's file does not hold."""
    terms = ("in_mean", "in_scale", "tensor_scale", "zero_point", "rounding")
    if unusable := [name for name in options if name not in terms]:
        raise TensorIOError(f"--spec gives the geometry, so leave out --{unusable[0].replace('_', '-')}")
    return rescaled(spec, **options) if options else spec


def report(as_json: bool, facts: dict[str, Any], text: str) -> None:
    """Print a command's result in the form that was asked for."""
    click.echo(json.dumps(_finite(facts), indent=2) if as_json else text)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

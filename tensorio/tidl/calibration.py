"""What the importer needs to be told about an input: its config lines and its calibration frames."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._describing import memory_order
from .._files import PathLike, writing
from .._native import buffer_dtype, integer
from .._value import expect
from ..encoding import Encoding, shortest
from ..errors import TensorIOError
from ..layout import Axis, Layout
from ..spec import TensorSpec
from .geometry import element_type_of


def config_lines(encoding: Encoding, dtype: DTypeLike, channels: int | None = None) -> str:
    """The import config's lines for an input. The importer broadcasts nothing, so each channel gets its values.

    >>> print(config_lines(Encoding.tidl(in_mean=128, in_scale=0.625), "uint8", channels=2))
    inElementType = 0
    inDataNorm = 1
    inMean = 128 128
    inScale = 0.625 0.625
    """
    expect(encoding, Encoding, "encoding")
    dtype, channels = buffer_dtype(dtype), None if channels is None else integer(channels, "channels", 1)
    means, scales = np.broadcast_arrays(np.atleast_1d(encoding.bias), np.atleast_1d(encoding.step))
    per_channel_only = isinstance(encoding.gain, float) and isinstance(encoding.zero_point, int)
    if not encoding.known or not per_channel_only or len(means) not in (1, channels or len(means)):
        raise TensorIOError(f"TIDL takes one gain, one zero point, and a mean and scale per channel; found {encoding}")
    lines: dict[str, Any] = {"inElementType": [element_type_of(dtype)], "inDataNorm": [1]}
    lines |= {
        key: np.broadcast_to(values, channels or len(values)).tolist()
        for key, values in (("inMean", means), ("inScale", scales))
    }
    if dtype.itemsize == 2:
        lines["numParamBits"] = lines["numFeatureBits"] = [16]
    if encoding.gain != 1:
        lines["inQuantFactor"] = [encoding.gain]
    if encoding.zero_point:
        lines["inZeroPoint"] = [encoding.zero_point]
    return "\n".join(
        f"{key} = {' '.join(np.format_float_positional(shortest(value), trim='-') for value in values)}"
        for key, values in lines.items()
    )


def write_calibration(
    path: PathLike,
    spec: TensorSpec,
    samples: Iterable[Any],
    *,
    field_axis: Axis | None = None,
    inputs: Iterable[PathLike] = (),
) -> int:
    """Write the importer's raw calibration file (inFileFormat 1) and return the number of frames.

    Frames are dense, in the spec's type (rawDataInElementType), and hold the values from before the mean and scale.
    With `field_axis`, each sample is a cloud and goes through `points.pack`.
    `inputs` are files that must not be overwritten.
    """
    from .. import points

    expect(spec, TensorSpec, "spec")
    expect(samples, Iterable, "samples")
    dense = spec.replace(layout=Layout(spec.shape, spec.dtype, axes=spec.layout.axes, order=memory_order(spec.layout)))
    frames = 0
    with writing(path, inputs) as file:
        for frames, sample in enumerate(samples, 1):  # noqa: B007
            file.write(
                (dense.pack(sample) if field_axis is None else points.pack(dense, sample, field_axis=field_axis)).data
            )
        if not frames:
            raise TensorIOError("a calibration file needs at least one sample, found none")
    return frames

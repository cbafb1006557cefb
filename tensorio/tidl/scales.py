"""The scales that TIDL's files leave open: an input's normalisation, and an output's scale at run time."""

import re

from numpy.typing import ArrayLike

from .._value import expect
from ..encoding import Encoding
from ..errors import TensorIOError, about
from ..spec import TensorSpec

ORIGINAL = "_original"
NORMALISED_NAME = re.compile(rf"{ORIGINAL}$|InCast$|^TIDL_cast_in$")
UNKNOWN_NORMALISATION = Encoding.unknown(
    "the name shows that the network normalises this input, and the file does not say how; give the import config "
    "with inDataNorm, inMean and inScale as config= (--config), or the values with "
    "tidl.rescaled(spec, in_mean=..., in_scale=...) (--in-mean, --in-scale)"
)


def rescaled(
    spec: TensorSpec,
    *,
    in_mean: ArrayLike | None = None,
    in_scale: ArrayLike | None = None,
    tensor_scale: float | None = None,
    zero_point: int | None = None,
    rounding: str | None = None,
) -> TensorSpec:
    """A copy with the given terms of the encoding. The others stay as the descriptor has them."""
    expect(spec, TensorSpec, "spec")
    terms = {"bias": in_mean, "step": in_scale, "gain": tensor_scale, "zero_point": zero_point, "rounding": rounding}
    encoding = spec.encoding or Encoding.tidl()
    with about(spec.label):
        if not encoding.known:
            if missing := [name for name, value in (("in_mean", in_mean), ("in_scale", in_scale)) if value is None]:
                raise TensorIOError(f"its encoding is not known, so give {' and '.join(missing)} as well")
            encoding = Encoding.tidl(
                tensor_scale=spec.vendor.get("scale", 1), zero_point=spec.vendor.get("zeroPoint", 0)
            )
        changes = {name: value for name, value in terms.items() if value is not None}
        encoding = encoding.replace(axis="C" if encoding.axis is None else encoding.axis, **changes)
    return spec.replace(encoding=encoding)


def scale_note(spec: TensorSpec) -> str | None:
    """Says so if the spec is a descriptor's integer output whose scale may be a placeholder."""
    is_output = "dataId" in spec.vendor and "dataFormat" not in spec.vendor
    if not is_output or spec.dtype.kind == "f" or spec.dtype.itemsize > 2 or not spec.encoding:
        return None
    if (spec.encoding.gain, spec.encoding.step) != (1, 1):
        return None
    return (
        "the stored scale is 1.0, but TIDL may choose this output's real scale at run time; "
        "set it with tidl.rescaled(spec, tensor_scale=S) or --tensor-scale"
    )

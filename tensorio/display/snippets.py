"""A spec as Python and as C, to copy."""

from .. import board
from ..errors import TensorIOError
from ..spec import TensorSpec
from .fields import Fields

MAX_LISTED = 1024


def check_short(count: int) -> None:
    if count > MAX_LISTED:
        raise TensorIOError(
            f"{count} channels are too many to list here; save the spec with tio.Model([spec]).save(...), "
            "and run `tensorio header` on that file for C"
        )


def python(spec: TensorSpec, fields: Fields) -> str:
    encoding = "None" if spec.encoding is None else f"tio.{spec.encoding!r}"
    layout = repr(spec.layout)
    if not abs(spec.layout.pad_value) < float("inf"):
        layout = layout.replace(f"pad_value={spec.layout.pad_value}", f"pad_value=float('{spec.layout.pad_value}')")
    pack = f"spec.pack(x)  # x has shape {spec.shape}"
    if fields.names and fields.axis is not None:
        axis = fields.axis if spec.shape[fields.axis] == fields.count else "interleaved"
        pack = f"tio.points.pack(spec, cloud, field_axis={axis!r})  # cloud has shape (points, {fields.count})"
    return (
        "import tensorio as tio\n\n"
        f"spec = tio.TensorSpec(\n    tio.{layout},\n    {encoding},\n    name={spec.name!r},\n)\n"
        f"buffer = {pack}\n"
    )


def c(spec: TensorSpec, fields: Fields) -> str:
    if fields.names:
        function = f"""\
tio_status pack(const float *points, size_t count, void *buffer, tio_error *error) {{
    enum {{ FIELDS = {fields.count}, FIELD_AXIS = {fields.axis}, POINT = FIELDS * sizeof(float) }};
    const tio_cloud cloud = {{TIO_FLOAT32, (int64_t)count, FIELDS, POINT, sizeof(float)}};
    return tio_points_pack(&spec, FIELD_AXIS, &cloud, points, count * POINT, buffer, SPEC_BYTES, error);
}}
"""
    else:
        function = """\
tio_status pack(const float *x, void *buffer, tio_error *error) {
    tio_plan plan; /* make it once if you pack many frames */
    tio_status status = tio_plan_pack(&plan, &spec, NULL, NULL, error);
    return status ? status : tio_run(&plan, x, SPEC_ELEMENTS * sizeof *x, buffer, SPEC_BYTES, error);
}
"""
    return f'#include "tensorio.h"\n\n{board.declarations(spec, "spec")}\n{function}'

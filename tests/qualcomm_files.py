"""Made-up descriptions in the forms that Qualcomm's tools write."""

import json
from pathlib import Path

UNDEFINED = 0x7FFFFFFF
NHWC_FROM_NCHW = {"axis_format": "NHWC", "src_axis_format": "NCHW"}


def tensor(role, dims, scale=None, offset=0, data_type=None, **others):
    """An entry of a *_net.json. `role` is 0 for an input and 1 for an output."""
    params = {"definition": UNDEFINED, "encoding": UNDEFINED}
    if scale is not None:
        params = {"definition": 1, "encoding": 0, "scale_offset": {"scale": scale, "offset": offset}}
    data_type = data_type or (0x232 if scale is None else 0x408)
    return {"type": role, "dims": dims, "data_type": data_type, "quant_params": params, **others}


def write_json(path, document):
    Path(path).write_text(json.dumps(document))
    return Path(path)


def write_net(path, tensors):
    return write_json(path, {"graph": {"tensors": tensors, "nodes": {}}})


def write_context(path, graphs):
    """`graphs` maps each name to the dimensions of its one input and output."""

    def side(name, dims):
        params = {
            "definition": "QNN_DEFINITION_DEFINED",
            "quantizationEncoding": "QNN_QUANTIZATION_ENCODING_SCALE_OFFSET",
            "scaleOffset": {"scale": 0.25, "offset": -300},
        }
        fields = {"name": name, "dataType": "QNN_DATATYPE_UFIXED_POINT_16", "rank": len(dims), "dimensions": dims}
        return [{"info": {**fields, "quantizeParams": params}}]

    entries = [
        {"info": {"graphName": name, "graphInputs": side("x", dims), "graphOutputs": side("y", dims)}}
        for name, dims in graphs.items()
    ]
    return write_json(path, {"info": {"graphs": entries}})


def table(role, *rows):
    """One of snpe-dlc-info's tables."""
    header, *lines = ("| " + "  | ".join(row) + "  |" for row in [(role, "Dimensions", "Type", "Encoding Info"), *rows])
    return "\n".join(["-" * 70, header, "-" * 70, *lines, "-" * 70, ""])


# The numbers are those that a user published for a YOLOv8.
IMAGES = "bitwidth 8, min -1.000000000000, max 0.992187500000, scale 0.007812500000, offset -128.000000000000"
BOXES = "bitwidth 8, min -5.121949195862, max 647.926574707031, scale 2.560974597931, offset -2.000000000000"
YOLO = table("Input Name", ("images", "1,640,640,3", "uFxp_8", IMAGES)) + table(
    "Output Name", ("output0", "1,84,8400", "uFxp_8", BOXES)
)

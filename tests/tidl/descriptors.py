"""Writes descriptors from the documented offsets, independently of the reader's table."""

import struct

# Input slots, output slots, header words, size, and the fields that the version lacks.
_C, _D = {"bufSize"}, set()
_A = {"dim1", "dim2", "validDims", "bufSize"}
VERSIONS = {
    "A": (32, 32, 2, 37256, _A),
    "B": (32, 32, 6, 37272, _A),
    "C1": (32, 128, 6, 93976, _C),
    "C2": (64, 256, 6, 187928, _C),
    "C4": (128, 512, 6, 375832, _C),
    "D1": (32, 128, 6, 94616, _D),
    "D2": (64, 256, 6, 189208, _D),
    "D4": (128, 512, 6, 378392, _D),
}
HEADER = ["numInputBuf", "numOutputBuf", "numCores", "numVirtualCores", "numSuperBatches", "inferenceMode"]
PADS = "channelPitch batches padL padT padR padB padCh"
INPUT = f"dataFormat resizeType resizeWidth resizeHeight width height channels dim2 dim1 {PADS} rawElementType"
INPUT += " elementType zeroPoint layout dataId scale name bufSize"
OUTPUT = f"width height dim2 dim1 channels {PADS} elementType dataId name scale zeroPoint layout bufSize validDims"


def tensor(name, width, height=1, channels=1, **fields):
    """A tensor's fields, completed as the importer would."""
    full = {"name": name, "width": width, "height": height, "channels": channels, "dim1": 1, "dim2": 1, "batches": 1}
    full |= {"scale": 1.0, "padL": 0, "padT": 0, "padCh": 0, **fields}
    line = full["padL"] + width
    full.setdefault("channelPitch", line * (full["padT"] + height))
    rows = -(-full["channelPitch"] // line)
    size = line * rows * (channels + full["padCh"]) * full["dim1"] * full["dim2"] * full["batches"]
    return {"padB": rows - full["padT"] - height, "bufSize": size, **full}


def descriptor(inputs, outputs, version="D1", **header):
    input_slots, output_slots, words, size, missing = VERSIONS[version]
    header = dict(zip(HEADER, (len(inputs), len(outputs), 1, 1, 1, 0), strict=True)) | header
    data = struct.pack(f"<{words}i", *(header[name] for name in HEADER[:words]))
    for fields, tensors, slots in ((INPUT, inputs, input_slots), (OUTPUT, outputs, output_slots)):
        for field in fields.split():
            code = {"name": "512s", "scale": "f"}.get(field, "i")
            values = [t[field].encode() if field == "name" else t.get(field, 0) for t in tensors]
            if field not in missing:
                data += struct.pack(f"<{code * len(values)}", *values).ljust(slots * struct.calcsize(code), b"\0")
    assert len(data) == size
    return data

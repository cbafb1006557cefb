"""The converter's `*_net.json` and the JSON of qnn-context-binary-utility."""

from typing import Any

from .._describing import block_quantisation, choose_graph
from ..errors import TensorIOError, about
from .members import member
from .ranges import Stated
from .tensors import KINDS, Sides, Tensor

_INPUT, _OUTPUT, _BOTH = 0, 1, 2
_UNDEFINED = 0x7FFFFFFF
# Qnn_QuantizationEncoding_t, in order.
_SCHEMES = ("SCALE_OFFSET", "AXIS_SCALE_OFFSET", "BW_SCALE_OFFSET", "BW_AXIS_SCALE_OFFSET", "BLOCK", "BLOCKWISE")


def is_converter(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("graph"), dict) and "tensors" in document["graph"]


def is_context(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("info"), dict) and "graphs" in document["info"]


def read_converter(document: dict[str, Any]) -> Sides:
    edge = []
    for name, fields in member(document["graph"], "tensors", dict).items():
        with about(f"tensor {name!r}"):
            if (role := member(fields, "type", int)) in (_INPUT, _OUTPUT, _BOTH):
                edge.append((member(fields, "id", int, 0), role, _converter_tensor(name, fields)))
    edge.sort(key=lambda entry: entry[0])
    return (
        [tensor for _, role, tensor in edge if role != _OUTPUT],
        [tensor for _, role, tensor in edge if role != _INPUT],
    )


def _converter_tensor(name: str, fields: dict[str, Any]) -> Tensor:
    number = member(fields, "data_type", int)
    kind, width = divmod(number, 256)  # the low byte spells the width: 0x16 is 16 bits
    tensor = Tensor(
        name,
        member(fields, "dims", list),
        f"QNN_DATATYPE_{KINDS[kind].upper()}_{width:x}" if 0 <= kind < len(KINDS) else str(number),
        axis_format=member(fields, "axis_format", str, ""),
        source_format=member(fields, "src_axis_format", str, ""),
        to_source=member(fields, "permute_order_to_src", list, ()),
        dynamic=any(member(fields, "is_dynamic_dims", list, ())),
    )
    params = member(fields, "quant_params", dict, {})
    scheme = member(params, "encoding", int, _UNDEFINED)
    if member(params, "definition", int, _UNDEFINED) == 1 and scheme != _UNDEFINED:
        _add_encoding(tensor, _SCHEMES[scheme] if 0 <= scheme < len(_SCHEMES) else str(scheme), params)
    return tensor


def read_context(document: dict[str, Any], graph: str | None) -> Sides:
    graphs = [member(entry, "info", dict) for entry in member(document["info"], "graphs", list)]
    chosen = graphs[choose_graph([member(entry, "graphName", str) for entry in graphs], graph)]
    inputs, outputs = (
        [_context_tensor(member(entry, "info", dict)) for entry in member(chosen, side, list)]
        for side in ("graphInputs", "graphOutputs")
    )
    return inputs, outputs


def _context_tensor(fields: dict[str, Any]) -> Tensor:
    name = member(fields, "name", str)
    with about(f"tensor {name!r}"):
        tensor = Tensor(name, member(fields, "dimensions", list), member(fields, "dataType", str))
        if member(fields, "rank", int, len(tensor.dims)) != len(tensor.dims):
            raise TensorIOError(f"the rank is {fields['rank']}, but the dimensions are {tensor.dims}")
        tensor.dynamic = any(member(fields, "isDynamicDimensions", list, ()))
        params = member(fields, "quantizeParams", dict, {})
        scheme = member(params, "quantizationEncoding", str, "UNDEFINED").removeprefix("QNN_QUANTIZATION_ENCODING_")
        if member(params, "definition", str, "") == "QNN_DEFINITION_DEFINED" and scheme != "UNDEFINED":
            _add_encoding(tensor, scheme, params)
        return tensor


def _add_encoding(tensor: Tensor, scheme: str, params: dict[str, Any]) -> None:
    """Both files keep the numbers in the one object within `params`, whose key is the scheme in their own spelling."""
    if "BLOCK" in scheme:
        raise block_quantisation()
    if scheme not in _SCHEMES:
        raise TensorIOError(f"expected a scale and an offset, per tensor or per axis, found the encoding {scheme:.60}")
    spelt = {key.replace("_", "").upper().removeprefix("BW"): value for key, value in params.items()}
    key = scheme.replace("_", "").removeprefix("BW")
    if not isinstance(numbers := spelt.get(key), dict):
        raise TensorIOError(f"the encoding is {scheme}, but its numbers are not among {list(params)}")
    entries = [numbers]
    if "AXIS" in scheme:
        tensor.axis = member(numbers, "axis", int)
        lists = [value for value in numbers.values() if isinstance(value, list)]
        if len(lists) != 1 or not lists[0]:
            raise TensorIOError(f"expected one list of scales with their offsets, found the keys {list(numbers)}")
        entries = lists[0]
    tensor.channels = [
        Stated(member(entry, "scale"), member(entry, "offset"), entry.get("minimum"), entry.get("maximum"))
        for entry in entries
    ]
    tensor.bits = member(numbers, "bitwidth", int, None) or member(entries[0], "bitwidth", int, None)

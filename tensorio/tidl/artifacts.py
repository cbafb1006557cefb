"""A model from the importer's descriptor and, for the normalisation inside the network, its config."""

from pathlib import Path
from typing import Any

from .._files import PathLike, head, reading
from ..errors import TensorIOError, about
from ..model import Model
from ..spec import TensorSpec
from . import geometry
from .config import Config, is_config, parse_config, read_config
from .descriptor import items_of, read_descriptor
from .scales import NORMALISED_NAME, ORIGINAL, UNKNOWN_NORMALISATION, rescaled

_CONFIG_SIZES = {
    "inWidth": "width",
    "inHeight": "height",
    "inNumChannels": "channels",
    "inDIM1": "dim1",
    "inDIM2": "dim2",
    "numBatches": "batches",
}
_MAY_BE_SHORT = ("inDIM1", "inDIM2", "numBatches", "inElementType")  # they have defaults


def load(path: Path, config_path: PathLike | None) -> Model:
    file = _find_descriptor(path) if path.is_dir() else path
    if b"\0" not in (start := head(file, 1 << 16)) and is_config(parse_config(start.decode(errors="replace"))):
        raise TensorIOError(
            "this is an import config, which has no pads or pitches; load the descriptor that the importer wrote "
            "(outputParamsFile + 1.bin, usually *_io_1.bin) and give this file as config= (--config)"
        )
    with about(file.name if file != path else ""):
        descriptor = read_descriptor(file)
        per_item = len(descriptor.inputs) // items_of(descriptor.header)
        # Only the first batch item's sizes are dependable; the importer misplaces the copies.
        firsts = [descriptor.inputs[slot % per_item] for slot in range(len(descriptor.inputs))]
        inputs = [
            _spec({**fields, "bufSize": first.get("bufSize")})
            for fields, first in zip(descriptor.inputs, firsts, strict=True)
        ]
        outputs = [_spec(fields) for fields in descriptor.outputs]

    norms: list[dict[str, Any] | None] = [None] * per_item
    if config_path is not None:
        with reading(config_path) as config_file:
            norms = _normalisations(read_config(config_file), inputs[:per_item], len(inputs) // per_item)
    with about(config_path):
        inputs = [_input(spec, firsts[slot]["name"], norms[slot % per_item]) for slot, spec in enumerate(inputs)]
    return Model(inputs, outputs, [file] if config_path is None else [file, config_path])


def _find_descriptor(folder: Path) -> Path:
    for pattern in ("*io_1.bin", "artifacts/*io_1.bin", "tempDir/*io_1.bin", "*_1.bin"):
        found = sorted(file for file in folder.glob(pattern) if not file.name.startswith("."))
        if len(found) > 1:
            raise TensorIOError(
                f"the folder has {len(found)} descriptors; load one of {', '.join(f.name for f in found)}"
            )
        if found:
            return found[0]
    raise TensorIOError("expected a TIDL artifacts folder with a *_io_1.bin, found none; give the model's file itself")


def _spec(fields: dict[str, Any]) -> TensorSpec:
    fields = {key: value for key, value in fields.items() if value is not None}
    name = fields.pop("name")
    try:
        if fields["layout"] not in (0, 1):
            raise TensorIOError(f"layout must be 0 (NCHW) or 1 (NHWC), found {fields['layout']}")
        spec = geometry.spec(
            **{ours: fields[theirs] for ours, theirs in geometry.FIELD_NAMES.items() if theirs in fields},
            dtype=geometry.dtype_of(fields["elementType"]),
            layout=geometry.LAYOUTS[fields["layout"]],
            tensor_scale=fields["scale"],
            zero_point=fields["zeroPoint"],
        )
        if spec.vendor["bufSize"] > geometry.MAX_ELEMENTS:
            raise TensorIOError(f"TIDL counts to 2^31, found a size of {spec.vendor['bufSize']}")
    except TensorIOError as error:
        raise TensorIOError(
            f"tensor {name!r}: {str(error).partition(';')[0]}; the file is damaged or cut, so copy it again"
        ) from None
    return spec.replace(name=name, vendor=fields)


def _input(spec: TensorSpec, first_name: str, norm: dict[str, Any] | None) -> TensorSpec:
    """`first_name` is the name in the first batch item, which later ones extend."""
    vendor = {**spec.vendor, **(norm or {})}
    if first_name.endswith(ORIGINAL):
        vendor["alias"] = first_name.removesuffix(ORIGINAL) + spec.name.removeprefix(first_name)
    spec = spec.replace(vendor=vendor)
    if norm and "inMean" in norm:
        return rescaled(spec, in_mean=norm["inMean"], in_scale=norm["inScale"])
    return spec.replace(encoding=UNKNOWN_NORMALISATION) if NORMALISED_NAME.search(first_name) else spec


def _normalisations(config: Config, inputs: list[TensorSpec], items: int) -> list[dict[str, Any] | None]:
    """Each input's share of inMean and inScale, or None where the config has no normalisation."""
    _check_same_network(config, inputs, items)
    if not (config.numbers("inDataNorm") or [0])[0]:
        unused = "inMean" in config.settings or "inScale" in config.settings
        note = "the config has inMean or inScale, but not inDataNorm = 1, so the device applies neither"
        return [{"note": note} if unused else None] * len(inputs)
    counts = [spec.vendor["channels"] for spec in inputs]
    lists = {key: config.numbers(key) or [] for key in ("inMean", "inScale")}
    for key, values in lists.items():
        if len(values) < sum(counts):
            raise TensorIOError(
                f"{key} needs {sum(counts)} values, one for each channel of each input, found {len(values)}; "
                "the importer takes the missing ones as 0, so complete the list and import again"
            )
    starts = [sum(counts[:position]) for position in range(len(inputs))]
    return [
        {"inDataNorm": 1, **{key: values[start : start + count] for key, values in lists.items()}}
        for start, count in zip(starts, counts, strict=True)
    ]


def _check_same_network(config: Config, inputs: list[TensorSpec], items: int) -> None:
    remedy = "give the config that this descriptor was imported with"
    listed = {key: config.numbers(key) for key in _CONFIG_SIZES}
    counted = {
        "inDataNamesList": config.names("inDataNamesList"),
        "inElementType": config.settings.get("inElementType", (0, []))[1],
    }
    for key, values in {**listed, **counted}.items():
        if values and len(values) != len(inputs) and not (key in _MAY_BE_SHORT and len(values) < len(inputs)):
            raise TensorIOError(f"{key} lists {len(values)} inputs, but the descriptor has {len(inputs)}; {remedy}")
    for key, values in listed.items():
        for spec, value in zip(inputs, values or [], strict=False):
            stored = spec.vendor.get(_CONFIG_SIZES[key], 1)
            if value not in (stored, -1) and (key, value) != ("numBatches", stored * items):
                raise TensorIOError(f"{key} is {value:g} for {spec.label}, but the descriptor has {stored}; {remedy}")
    ours = [spec.name.removesuffix(ORIGINAL) for spec in inputs]
    if (names := config.names("inDataNamesList")) != ours and sorted(names) == sorted(ours):
        raise TensorIOError(f"inDataNamesList has the order {names}, but the descriptor has {ours}; {remedy}")

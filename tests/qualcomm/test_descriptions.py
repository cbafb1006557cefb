import copy
import csv
import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import tensorio as tio
from tests.qualcomm_files import (
    BOXES,
    IMAGES,
    NHWC_FROM_NCHW,
    YOLO,
    table,
    tensor,
    write_context,
    write_json,
    write_net,
)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def one_input(fields, **options):
    return tio.load(write_net("m_net.json", {"x": fields}), **options).inputs[0]


def from_text(text, **options):
    Path("info.txt").write_bytes(text.encode())
    return tio.load("info.txt", **options)


def test_real_converter_files(real):
    model = tio.load(real / "qualcomm/made_up_net.json")
    assert [(spec.name, spec.shape) for spec in model.tensors] == [("cube", (1, 4, 16, 24)), ("_41", (1, 6, 16, 24))]
    codes = np.random.default_rng(0).integers(0, 256, (1, 4, 16, 24))
    assert model.inputs[0].pack((codes - 128) / 8).tolist() == codes.transpose(0, 2, 3, 1).ravel().tolist()
    model = tio.load(real / "qualcomm/ort_qnn_graph_conv_u16.json")
    assert [(spec.shape, spec.dtype, spec.encoding) for spec in model.tensors] == [
        ((1, 2, 5, 5), "float32", None),
        ((1, 1, 3, 3), "float32", None),
    ]


def test_real_context_file(real):
    points, indices = tio.load(real / "qualcomm/made_up_context.json", graph="far").inputs
    assert (points.shape, points.dtype, points.encoding) == ((1, 4096, 4), "uint16", tio.Encoding.qnn(5 / 2048, -32768))
    assert (indices.dtype, indices.encoding) == ("int32", None)


@pytest.mark.parametrize(
    "record",
    [NHWC_FROM_NCHW, {"axis_format": "nsc ", "src_axis_format": "NCS"}, {"permute_order_to_src": [0, 3, 1, 2]}],
)
def test_nchw_packs_into_nhwc_and_comes_back(record):
    spec = one_input(tensor(0, [1, 2, 2, 2], 1.0, **record))
    x = np.arange(8, dtype="f").reshape(1, 2, 2, 2)
    assert spec.pack(x).tolist() == [0, 4, 1, 5, 2, 6, 3, 7]
    assert np.array_equal(spec.unpack(spec.pack(x)), x)


@pytest.mark.parametrize("dims", [(2, 3, 4, 5), (1, 3, 4, 1)])
def test_every_permutation_and_naming_it(dims):
    device = np.arange(np.prod(dims), dtype="f").reshape(dims)
    for order in itertools.permutations(range(4)):
        fields = tensor(0, dims, permute_order_to_src=order)
        assert np.array_equal(one_input(fields).unpack(device.ravel()), device.transpose(order))
        named = one_input(fields, device_axes="NHWC", model_axes="NCHW")
        assert np.array_equal(named.unpack(device.ravel()), device.transpose(0, 3, 1, 2))


def test_an_order_is_never_guessed():
    spec = one_input(tensor(0, [1, 4, 5, 3], axis_format="NHWC", src_axis_format="NONTRIVIAL"))
    assert (spec.shape, spec.layout.axes) == ((1, 4, 5, 3), "NHWC")
    spec = one_input(tensor(0, [1, 4, 5, 3], permute_order_to_src=[0, 2, 1, 3], **NHWC_FROM_NCHW))
    assert (spec.shape, spec.layout.axes) == ((1, 4, 5, 3), None)
    assert "disagree" in spec.vendor["note"]


def test_per_axis_encoding_follows_its_axis():
    numbers = {"axis": 3, "scale_offsets": [{"scale": 1, "offset": 0}, {"scale": 0.5, "offset": -10}]}
    params = {"definition": 1, "encoding": 1, "axis_scale_offset": numbers}
    x = np.float32([1, 2, 3, 4]).reshape(1, 2, 1, 2)
    for record, options in ((NHWC_FROM_NCHW, {}), ({}, {"device_axes": "NHWC", "model_axes": "NCHW"})):
        spec = one_input(tensor(0, [1, 1, 2, 2], 1, quant_params=params, **record), **options)
        assert spec.pack(x).tolist() == [1, 16, 2, 18]


def test_narrow_signed_codes():
    params = {"definition": 1, "encoding": 2, "bw_scale_offset": {"bitwidth": 4, "scale": 1, "offset": 2}}
    assert one_input(tensor(0, [3], data_type=0x308, quant_params=params)).pack([-99.0, 0, 99]).tolist() == [-8, -2, 7]


def test_inputs_are_in_id_order_and_fixed_point_needs_a_scale():
    model = tio.load(write_net("n.json", {"b": tensor(0, [2], id=2, data_type=0x416), "a": tensor(0, [2], id=1)}))
    assert model.inputs.names == ["a", "b"]
    with pytest.raises(tio.TensorIOError, match="no scale and offset"):
        model.inputs["b"].pack([1.0, 2.0])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"data_type": 0x404}, "found the type 'QNN_DATATYPE_UFIXED_POINT_4'"),
        ({"data_type": 9999}, "found the type '9999'"),
        ({"quant_params": {"definition": 1, "encoding": 4}}, "block quantisation"),
        ({"permute_order_to_src": [0, 0]}, "each of the 2 axes once"),
        ({"dims": None}, "'dims' is missing"),
    ],
)
def test_bad_tensor(fields, message):
    with pytest.raises(tio.TensorIOError, match=f"m_net.json: tensor 'x': .*{message}"):
        one_input({**tensor(0, [2, 2], 1), **fields})


def test_choosing_a_graph():
    path = write_context("c.json", {"near": [1, 2], "far": [1, 5]})
    assert tio.load(path, graph="far").outputs["y"].shape == (1, 5)
    for graph in (None, "middle"):
        with pytest.raises(tio.TensorIOError, match=r"graph= .* \['near', 'far'\]"):
            tio.load(path, graph=graph)
    assert tio.load(write_context("c.json", {"only": [2]})).inputs[0].pack([0.0, 1]).tolist() == [300, 304]


def damaged(value):
    """Copies of a JSON value with one part replaced."""
    yield from (None, [], {}, "x", -1, 1.5, True, [[1]], 10**400, float("nan"))
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for part in damaged(value[key]):
            changed = copy.copy(value)
            changed[key] = part
            yield changed


def test_damage_gives_only_our_error():
    net = write_net("n.json", {"x": tensor(0, [1, 2, 3, 4], 1, permute_order_to_src=[0, 3, 1, 2], **NHWC_FROM_NCHW)})
    entry = {"bitwidth": 8, "dtype": "int", "scale": 1, "offset": 0, "min": 0, "max": 255}
    new = {"name": "x", "bw": 8, "enc_type": "PER_TENSOR", "scale": [1], "offset": [0]}
    cases = [(json.loads(path.read_text()), tio.load) for path in (net, write_context("c.json", {"g": [2]}))]
    cases += [
        ({"activation_encodings": part}, lambda path: tio.load(net, encodings=path)) for part in ({"x": [entry]}, [new])
    ]
    for document, read in cases:
        messages = []
        for variant in damaged(document):
            try:
                read(write_json("bad.json", variant))
            except tio.TensorIOError as error:
                messages.append(str(error))
        assert len(messages) > 40
        assert all(message.startswith("bad.json: ") for message in messages)


def test_dlc_info():
    model = from_text(YOLO)
    assert model.inputs["images"] == tio.TensorSpec(
        tio.Layout((1, 640, 640, 3), "uint8"), tio.Encoding.qnn(1 / 128, -128), "images"
    )
    assert model.outputs[0].encoding == tio.Encoding.qnn(2.560974597931, -2)
    assert "a step is 2.56, so any scores" in model.outputs[0].vendor["note"]
    named = from_text(YOLO, device_axes="NHWC", model_axes="NCHW")
    assert [spec.shape for spec in named.tensors] == [(1, 3, 640, 640), (1, 84, 8400)]


def test_dlc_info_as_people_save_it():
    unused = table("Unconsumed Tensor Name", ("left", "1,2", "Float_32", "No encoding info for this tensor"))
    layers = "DLC info of: m.dlc\nInfo of graph: g\n| Id | Name | Type |\n| 0 | conv | Conv2d |\nKey : A:AIP\n"
    for text in (YOLO.replace("\n", "\r\n\r\n"), layers + YOLO + unused + "Total parameters: 3\n", "\ufeff" + YOLO):
        assert from_text(text) == from_text(YOLO)
    for text in (YOLO.replace(" ", "\xa0"), YOLO.replace("| Input", "\x1b[1m| Input")):
        assert from_text(text) == from_text(YOLO)
    for separator in ",;\t":
        with Path("info.csv").open("w", newline="") as file:
            rows = [
                ["Input Name", "Dimensions", "Type", "Encoding Info", ""],
                ["images", "1,640,640,3", "uFxp_8", IMAGES, ""],
                ["Output Name", "Dimensions", "Type", "Encoding Info"],
                ["output0", "1,84,8400", "uFxp_8", BOXES],
                ["Total parameters: 3\nOps used by Graph: Conv2d, Relu"],
            ]
            csv.writer(file, delimiter=separator).writerows(rows)
        assert tio.load("info.csv") == from_text(YOLO)


def test_dlc_info_with_several_graphs():
    half = YOLO.replace("uFxp_8", "Float_16").replace(IMAGES, "No encoding info for this tensor")
    text = f"Info of graph: a\n{YOLO}Info of graph: b\n{half}"
    assert [(spec.dtype, spec.encoding) for spec in from_text(text, graph="b").tensors] == [("float16", None)] * 2
    with pytest.raises(tio.TensorIOError, match="has 2 graphs"):
        from_text(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (YOLO[: YOLO.index("offset -128") + 10], "line 4: expected a whole row"),
        (YOLO[: YOLO.index("| Output")], "both Input Name and Output Name"),
        (YOLO.replace("uFxp_8", "uFxp_4"), "found the type 'uFxp_4'"),
        (YOLO.replace("0.007812500000", "0,0078125"), "line 4: expected an encoding"),
        (YOLO.replace("1,84,8400", "1x84"), "expected dimensions"),
        ("a.raw\nb.raw\n", "without the Input Name table"),
    ],
    ids=range(6),
)
def test_bad_dlc_info(text, message):
    with pytest.raises(tio.TensorIOError, match=message):
        from_text(text)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.dlc", b"PK\3\4\0\0", "snpe-dlc-info -i"),
        ("m.serialized.bin", bytes(range(256)), "qnn-context-binary-utility --context_binary"),
        ("m.json", b'{"a": 1}', "found other JSON"),
        ("m.encodings", b'{"activation_encodings": {}}', "give this file as encodings="),
        ("info.txt", YOLO.encode("utf-16"), "save it as UTF-8"),
    ],
    ids=range(5),
)
def test_files_that_describe_no_model(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(tio.TensorIOError, match=message):
        tio.load(name)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model_axes": "NCHW"}, "suits no tensor"),
        ({"device_axes": {"image": "NHWC"}}, "names 'image'; choose among"),
        ({"device_axes": {"images": "HWC"}}, "does not fit"),
        ({"device_axes": 3}, "must be a str"),
        ({"shapes": {"images": (1, 2)}}, "needs 4 entries"),
        ({"config": "c.txt"}, "config= has no meaning"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(tio.TensorIOError, match=message):
        from_text(YOLO, **options)

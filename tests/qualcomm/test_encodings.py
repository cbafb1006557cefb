import numpy as np
import pytest

import tensorio as tio
from tensorio.qualcomm import encoding_from_range, read_encodings, user_buffer
from tests.qualcomm_files import NHWC_FROM_NCHW, tensor, write_json, write_net

DOCUMENTED = {"bitwidth": 8, "min": -2.1091585, "max": 2.6086960, "scale": 0.018501390, "offset": -114.0}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def old_file(**entries):
    return write_json("old.encodings", {"version": "0.6.1", "activation_encodings": entries, "param_encodings": {}})


@pytest.mark.parametrize(("bits", "codes"), [(8, [0, 89, 200, 255]), (16, [0, 22795, 51288, 65535])])
def test_documented_example(bits, codes):
    spec = tio.TensorSpec(tio.Layout(4, f"uint{bits}"), encoding_from_range(-1.8, 0.5, bits))
    assert spec.pack([-1.8, -1.0, 0, 0.5]).tolist() == codes
    assert user_buffer(spec).step_exactly_0 == codes[2]


@pytest.mark.parametrize(
    ("given", "ends"),
    [
        ((-1.8, 0.5), (-1.803922, 0.496078)),
        ((5, 10), (0, 10)),
        ((-20, -6), (-20, 0)),
        ((-5.1, 5.1), (-5.12, 5.08)),
        ((0.002, 0.004), (0, 0.012)),
    ],
)
def test_documented_ranges(given, ends):
    spec = tio.TensorSpec(tio.Layout(2, "uint8"), encoding_from_range(*given))
    assert spec.unpack(bytes([0, 255])) == pytest.approx(ends, abs=2e-6)


def test_other_minimum_width():
    assert encoding_from_range(0.002, 0.004, min_width=0.0001).step == pytest.approx(0.004 / 255)


@pytest.mark.parametrize("arguments", [(1, 0), (0, np.nan), ("0", 1), (0, 1, 1), (0, 1, 8.5)])
def test_bad_range(arguments):
    with pytest.raises(tio.TensorIOError, match="must"):
        encoding_from_range(*arguments)


def test_user_buffer():
    for dtype, strides in {"float32": (24, 8, 4), "uint8": (6, 2, 1), "uint16": (12, 4, 2)}.items():
        assert user_buffer(tio.TensorSpec(tio.Layout((4, 3, 2), dtype))).strides == strides
    spec = tio.load(write_net("n.json", {"x": tensor(0, [1, 4, 5, 1], 0.5, -7, **NHWC_FROM_NCHW)})).inputs[0]
    assert user_buffer(spec) == ((1, 4, 5, 1), (20, 5, 1, 1), 20, 7, 0.5, 8)
    with pytest.raises(tio.TensorIOError, match="one step and one zero code"):
        user_buffer(spec.replace(encoding=tio.Encoding(bias=3)))


def test_real_file_disagrees_with_itself(real):
    found = read_encodings(real / "qualcomm/qidk_mixed_precision.encodings")
    assert found["/model.22/Sigmoid_output_0"].step == np.float32(0.00001519941634241)
    assert "661.906" in found["output0"].unknown_reason
    assert "656.7124" in found["output0"].unknown_reason


def test_both_versions_agree():
    new = {"name": "x", "bw": 8, "dtype": "INT", "enc_type": "PER_TENSOR", "scale": [0.018501390], "offset": [-114]}
    half = {"name": "h", "bw": 16, "dtype": "FLOAT"}
    new_file = write_json("new.encodings", {"version": "1.0.0", "activation_encodings": [new, half]})
    expected = {"x": tio.Encoding.qnn(0.018501390, -114).replace(code_range=(0, 255)), "h": None}
    assert read_encodings(new_file) == expected
    assert read_encodings(old_file(x=[DOCUMENTED], h=[{"bitwidth": 16, "dtype": "float"}])) == expected
    assert read_encodings(old_file(conv={"output": {"0": DOCUMENTED}})) == {"conv.output.0": expected["x"]}


@pytest.mark.parametrize("change", [{"offset": 114}, {"offset": -113}, {"scale": 0.0187}, {"bitwidth": 16}])
def test_disagreement_is_reported(change):
    assert "disagree" in read_encodings(old_file(x=[DOCUMENTED | change]))["x"].unknown_reason


def test_symmetric_and_range_only_entries():
    symmetric = {"bitwidth": 8, "is_symmetric": "True", "min": -127, "max": 127}
    found = read_encodings(
        old_file(a=[symmetric], b=[symmetric | {"scale": 1, "offset": -128}], c=[{"bitwidth": 8, "min": 0, "max": 510}])
    )
    assert [(each.step, each.zero_point) for each in found.values()] == [(1, 128), (1, 128), (2, 0)]


def test_channels_need_an_axis_and_blocks_are_refused():
    entry = {"name": "w", "bw": 4, "enc_type": "PER_CHANNEL", "scale": [1, 2], "offset": [-8, -8]}
    entries = [entry, entry | {"name": "blocks", "enc_type": "PER_BLOCK"}]
    path = write_json("e.json", {"version": "1.0.0", "param_encodings": entries})
    assert "axis" in read_encodings(path)["w"].unknown_reason
    found = read_encodings(path, axis=0)
    assert tio.TensorSpec(tio.Layout(2, "uint8"), found["w"]).pack([99.0, 4]).tolist() == [15, 10]
    assert "block quantisation" in found["blocks"].unknown_reason


def test_encodings_beside_a_compiled_model():
    tensors = {
        "_in_0": tensor(0, [1], data_type=0x308),
        "same": tensor(1, [1], 0.5, -128),
        "other": tensor(1, [1], 0.25, -128),
        "real": tensor(1, [1]),
    }
    entry = [{"bitwidth": 8, "scale": 0.5, "offset": -128}]
    path = old_file(**dict.fromkeys(["/in:0", "same", "other", "real"], entry))
    model = tio.load(write_net("n.json", tensors), encodings=path)
    assert model.inputs[0].pack([-3.0]).tolist() == [-6]
    assert model.outputs["same"].encoding == tio.Encoding.qnn(0.5, -128)
    assert "the files disagree" in model.outputs["other"].encoding.unknown_reason
    assert (model.outputs["real"].dtype, model.outputs["real"].encoding) == ("float32", None)
    with pytest.raises(tio.TensorIOError, match="would overwrite"):
        model.save(path)
    with pytest.raises(tio.TensorIOError, match="expected an encoding for one of"):
        tio.load("n.json", encodings=old_file(unrelated=entry))


def test_channels_run_along_the_axis_that_the_user_named_and_indices_stay_plain():
    net = write_net("n.json", {"x": tensor(0, [1, 2], data_type=0x408), "ids": tensor(0, [2], data_type=0x32)})
    channels = [{"bitwidth": 8.0, "scale": scale, "offset": 0} for scale in (1, 0.5)]
    model = tio.load(net, encodings=old_file(x=channels, ids=channels[:1]), device_axes="NC")
    assert model.inputs["x"].pack([3.0, 3.0]).tolist() == [3, 6]
    assert model.inputs["ids"].encoding is None

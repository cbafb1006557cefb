import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensorio as tio

from .strategies import specs

# What format version 1 looks like. Every later release must read this text.
VERSION_1 = """{"format": "tensorio", "version": 1,
 "inputs": [{"name": "a", "vendor": {"alias": "b"},
   "layout": {"shape": [3, 2], "dtype": "int8", "axes": "CW", "strides": [8, 2], "offset": 1, "nbytes": 20,
              "spare_bytes": 2, "pad_value": 7, "block": [0, 2]},
   "encoding": {"step": [0.1, 0.2, 0.3], "bias": 1.0, "gain": 2.0, "zero_point": 3, "axis": "C",
                "rounding": "half_up", "code_range": [-8, 7]}}],
 "outputs": [{"layout": {"shape": [2], "dtype": "float16", "pad_value": "nan"}, "encoding": {"unknown_reason": "why"}},
             {"layout": {"shape": [2, 3], "dtype": "int32", "axes": "HW", "order": "WH", "align": {"W": 16}}}]}"""


def test_version_1_is_read_whole(tmp_path):
    (tmp_path / "model").write_text(VERSION_1)
    model = tio.load(tmp_path / "model")
    layout = tio.Layout(
        (3, 2), "int8", axes="CW", strides=(8, 2), offset=1, nbytes=20, spare_bytes=2, pad_value=7, block=(0, 2)
    )
    encoding = tio.Encoding(
        step=[0.1, 0.2, 0.3], bias=1, gain=2, zero_point=3, axis="C", rounding="half_up", code_range=(-8, 7)
    )
    assert model.inputs["b"] == tio.TensorSpec(layout, encoding, "a")
    assert model.outputs == [
        tio.TensorSpec(tio.Layout(2, "float16", pad_value=np.nan), tio.Encoding.unknown("why")),
        tio.TensorSpec(tio.Layout((2, 3), "int32", axes="HW", strides=(4, 16))),
    ]
    model.save(tmp_path / "model")
    assert tio.load(tmp_path / "model") == model == pickle.loads(pickle.dumps(model))


@given(specs(), st.text())
def test_a_saved_model_reads_back_equal(tmp_path, spec, name):
    model = tio.Model([spec.replace(name=name, vendor={name: [1, 2.5]})], [spec.raw])
    model.save(tmp_path / "model.json")
    loaded = tio.load(tmp_path / "model.json")
    assert (loaded, loaded.inputs[0].vendor) == (model, {name: [1, 2.5]})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2.*upgrade"),
        ('"gain"', '"scale"', r"inputs\[0\]: encoding: found the key 'scale'"),
        ('"gain": 2.0', '"gain": 2.0, "gain": 3.0', "two values"),
        ('"dtype": "int32", ', "", r"outputs\[1\]: layout: the key 'dtype' is missing"),
        ("[8, 2]", "[1, 2]", "overlap"),
        ("]}", "", "valid JSON"),
        ('"why"', "[" * 100_000, "valid JSON"),
    ],
    ids=range(7),
)
def test_a_wrong_file_says_where(tmp_path, old, new, message):
    (tmp_path / "model.json").write_text(VERSION_1.replace(old, new))
    with pytest.raises(tio.TensorIOError, match=f"model.json: .*{message}"):
        tio.load(tmp_path / "model.json")


def test_tensors_are_found_by_name_and_changed_in_one_call():
    a, b = (tio.tidl.spec(width=1, height=1, dtype="uint8", name=name) for name in "ab")
    model = tio.Model([a], [b, a.replace(name="c")]).replace("b", encoding=tio.Encoding.tidl(tensor_scale=4))
    assert (model.outputs.names, "b" in model.outputs, "a" in model.outputs) == (["b", "c"], True, False)
    assert model.outputs["b"].unpack(b"\x02").item() == 0.5
    with pytest.raises(tio.TensorIOError, match=r"no tensors are called 'x'.*\['b', 'c'\]"):
        model.outputs["x"]

import json
from pathlib import Path

import numpy as np
import pytest

import tensorio as tio
from tensorio.qualcomm import read_input_list, read_raw, read_results, write_inputs
from tests.qualcomm_files import NHWC_FROM_NCHW, YOLO, tensor, write_net

X = np.arange(24, dtype="f").reshape(1, 2, 3, 4)
DEVICE = X.transpose(0, 2, 3, 1).ravel()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model_with(inputs=("x",), outputs=("y",)):
    roles = dict.fromkeys(inputs, 0) | dict.fromkeys(outputs, 1)
    tensors = {name: tensor(role, [1, 3, 4, 2], 0.5, -10, **NHWC_FROM_NCHW) for name, role in roles.items()}
    return tio.load(write_net("m_net.json", tensors))


def put(path, array):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    array.tofile(path)


def test_real_lists_and_raw_file(real):
    folder = real / "qualcomm"
    assert read_input_list(folder / "qidk_qnn_input_list.txt").runs == [{0: "query.raw", 1: "mask.raw"}]
    assert read_input_list(folder / "qidk_selu_raw_list.txt").runs == [{0: "./rawfiles/img.raw"}]
    assert len(read_input_list(folder / "snpe_tutorial_target_raw_list.txt").runs) == 4
    named = read_input_list(folder / "qidk_snpe_raw_list.txt").runs
    assert named[1]["input_ids:0"] == "input_ids/input_ids__001_.raw"
    image = read_raw(folder / "qidk_selu_img.raw", tio.TensorSpec(tio.Layout((1, 28, 28, 1), "uint8")))
    assert np.array_equal(image.ravel(), np.fromfile(folder / "qidk_selu_img.raw", "<f4"))


def test_list_with_outputs_and_untidy_lines():
    Path("l.txt").write_bytes(b"#a b\r\n%c\r\n\r\nx:0:=1.raw\ty:=2.raw  \r\n3.raw 4.raw")
    runs = [{"x:0": "1.raw", "y": "2.raw"}, {"x:0": "3.raw", "y": "4.raw"}]
    assert read_input_list("l.txt") == (runs, ["a", "b"], ["c"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found none"),
        ("a.raw\n# note", "line 2: # is no comment"),
        ("a.raw\nmy file.raw", "line 2: .*cannot hold blanks"),
        ("a.raw,b.raw", "no quotes or commas"),
        ("x:=a.raw x:=b.raw", "each name once"),
        ("x:=a.raw b.raw", "every entry or on none"),
    ],
)
def test_bad_list(text, message):
    Path("l.txt").write_text(text)
    with pytest.raises(tio.TensorIOError, match=message):
        read_input_list("l.txt")


@pytest.mark.parametrize(("native", "expected"), [(False, DEVICE), (True, (DEVICE * 2 + 10).astype("u1"))])
def test_files_are_in_the_devices_order(native, expected):
    listed = write_inputs("in", model_with(), iter([X * 0, X]), native=native)
    assert listed.read_bytes() == b"x/000000.raw\nx/000001.raw\n"
    assert Path("in/x/000001.raw").read_bytes() == expected.tobytes()


def test_several_inputs_with_prefix_outputs_and_axes():
    model = tio.load(
        write_net("n.json", {"a:0": tensor(0, [1, 3, 4, 2], **NHWC_FROM_NCHW), "i": tensor(0, [2], data_type=0x32)})
    )
    sample = {"i": np.int64([3, 4]), "a:0": X[0].transpose(1, 2, 0)}
    listed = write_inputs("in", model, [sample], axes="HWC", prefix="/data/in", outputs=["y", "z"])
    assert listed.read_text() == "%y z\na:0:=/data/in/a_0/000000.raw i:=/data/in/i/000000.raw\n"
    assert np.fromfile("in/i/000000.raw", "f").tolist() == [3, 4]
    assert np.array_equal(np.fromfile("in/a_0/000000.raw", "f"), DEVICE)


def test_names_stay_inside_the_folder(tmp_path):
    names = ["../up", "/root", "a b\nc", "A", "a", "n" * 400]
    model = model_with(names)
    runs = read_input_list(write_inputs("deep/in", model, [dict.fromkeys(names, X)])).runs
    written = {path for path in tmp_path.rglob("*") if path.is_file() and path.suffix == ".raw"}
    assert written == {(tmp_path / "deep/in" / path).resolve() for path in runs[0].values()}
    assert len({str(path).lower() for path in written}) == len(names)
    assert all(path.parent.parent == tmp_path / "deep/in" for path in written)


def test_a_failure_leaves_nothing_and_nothing_is_replaced():
    for samples, message in (
        ([X, X[..., :2]], "sample 1: tensor 'x'"),
        ([], "at least one"),
        ([X.astype("u1")], "codes"),
    ):
        with pytest.raises(tio.TensorIOError, match=message):
            write_inputs("in", model_with(), samples)
        assert not Path("in").exists()
    write_inputs("in", model_with(), X)
    with pytest.raises(tio.TensorIOError, match="exists already"):
        write_inputs("in", model_with(), X + 1)
    assert Path("in/x/000000.raw").read_bytes() == DEVICE.tobytes()


def test_results_come_in_numeric_order():
    for number in range(12):
        put(f"out/Result_{number}/y.raw", DEVICE + number)
    assert np.array_equal([each["y"] for each in read_results("out", model_with())], [X + n for n in range(12)])
    assert np.array_equal(read_results("out/Result_11", model_with())[0]["y"], X + 11)
    Path("out/Result_3").rename("gone")
    with pytest.raises(tio.TensorIOError, match="Result_3 is missing"):
        read_results("out", model_with())


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("Identity:0", "Identity:0"),
        ("/head/out", "head/out"),
        ("/head/out", "_head_out"),
        ("onnx::7", "onnx__7"),
        ("73", "_73"),
    ],
)
def test_names_of_result_files(name, stored):
    put(f"out/Result_0/{stored}_native.raw", (DEVICE * 2 + 10).astype("u1"))
    assert np.array_equal(read_results("out", model_with(outputs=[name]))[0][name], X)


def test_an_output_never_takes_anothers_file():
    put("out/Result_0/y_native.raw", DEVICE)
    model = model_with(outputs=["y", "y_native"])
    with pytest.raises(tio.TensorIOError, match="for the output 'y'"):
        read_results("out", model)
    assert np.array_equal(read_results("out", model, outputs=["y_native"])[0]["y_native"], X)


@pytest.mark.parametrize(
    ("array", "native", "message"),
    [
        (DEVICE.astype("u1"), False, "1/4 times the size, as if it held native uint8"),
        (DEVICE, True, "4 times the size, as if it held float32"),
        (DEVICE.astype("f8"), True, "8 times the size, as if it held float64"),
        (np.tile(DEVICE, 3), False, "3 samples"),
        (DEVICE[:-1], False, "0.9583 times the size"),
    ],
)
def test_wrong_size(array, native, message):
    put("y.raw", array)
    with pytest.raises(tio.TensorIOError, match=f"y.raw: tensor 'y': .*{message}"):
        read_raw("y.raw", model_with().outputs[0], native=native)


def test_commands(cli):
    model_with(outputs=["../y"])
    Path("samples").mkdir()
    np.save("samples/10.npy", X)
    np.savez("samples/9.npz", x=X + 1)
    facts = json.loads(cli("inputs samples -o in --spec m_net.json --json"))
    assert [Path(sample).name for sample in facts["samples"]] == ["9.npz", "10.npy"]
    put("out/g/Result_0/_y.raw", np.fromfile("in/x/000001.raw", "f"))
    assert "out/g" in cli("results out -o arrays --spec m_net.json", status=2)
    cli("results out/g -o arrays --spec m_net.json")
    assert np.array_equal(np.load("arrays/Result_0/_y.npy"), X)
    np.save("samples/11.npy", X[0, 0])
    assert "11.npy: tensor 'x'" in cli("inputs samples -o again --spec m_net.json", status=2)
    Path("cut.npz").write_bytes(b"PK")
    assert "whole .npz" in cli("inputs cut.npz -o again --spec m_net.json", status=2)


def test_show_pack_and_unpack(cli):
    Path("info.txt").write_text(YOLO)
    options = "--shape images=1,3,4,2 --device-axes images=NHWC --model-axes NCHW"
    assert "(1, 2, 3, 4) NCHW" in cli("show info.txt", options)
    np.save("x.npy", X / 128)
    cli("pack x.npy -o x.raw --spec info.txt", options)
    assert np.fromfile("x.raw", "u1").tolist() == (DEVICE + 128).tolist()
    cli("unpack x.raw -o y.npy --spec info.txt --tensor images", options)
    assert np.array_equal(np.load("y.npy"), X / 128)
    for shape in ("1,2", "images=a"):
        assert "--shape" in cli("show info.txt --shape", shape, status=2)

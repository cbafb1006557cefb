import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import tensorio as tio
from tests.tidl.descriptors import VERSIONS, descriptor, tensor

POINTS = tensor("points_original", 5, 2, 2, padL=1, padT=1, channelPitch=20, elementType=3, padCh=1)
EXTRA = tensor("extra_original", 3)
SCORES = tensor("scores", 4, elementType=1, scale=8.0, zeroPoint=2)
CONFIG = 'inWidth = 5 3\ninDataNamesList = "points, extra"\ninDataNorm = 1\ninMean = 1 2 3 # 均值\ninScale = 0.5 0.25 2'


@pytest.fixture
def load(tmp_path):
    def write_and_load(inputs=(POINTS, EXTRA), outputs=(SCORES,), config=None, **header):
        (tmp_path / "net_io_1.bin").write_bytes(descriptor(inputs, outputs, **header))
        if config is not None:
            (tmp_path / "import.txt").write_bytes(config if isinstance(config, bytes) else config.encode())
        return tio.load(tmp_path, config=config and tmp_path / "import.txt")

    return write_and_load


def assert_agrees(model, expected):
    for specs, tensors in ((model.inputs, expected["inputs"]), (model.outputs, expected["outputs"])):
        for spec, fields in zip(specs, tensors, strict=True):
            assert {**spec.vendor, "name": spec.name}.items() >= fields.items()
            size, line = spec.dtype.itemsize, fields["padL"] + fields["width"] + fields["padR"]
            c, h, w = fields["channels"], fields["height"], fields["width"]
            plane = line * (fields["padT"] + h + fields["padB"])
            assert spec.dtype == {0: "u1", 1: "i1", 3: "i2", 6: "f4"}[fields["elementType"]]
            assert spec.nbytes == size * fields.get("bufSize", plane * (c + fields["padCh"]))
            assert spec.nbytes - spec.layout.spare_bytes == size * plane * c
            assert spec.layout.offset == size * (fields["padT"] * line + fields["padL"])
            pitches = (w * c, c, 1) if fields["layout"] else (fields["channelPitch"], line, 1)
            assert spec.shape == ((1, h, w, c) if fields["layout"] else (1, c, h, w))
            assert spec.layout.strides[1:] == tuple(size * pitch for pitch in pitches)


def test_real_descriptors(real, tmp_path):
    folders = sorted(path.parent for path in (real / "tidl").glob("*/expected.json"))
    assert len(folders) == 6
    for folder in folders:
        model = tio.load(folder)
        assert_agrees(model, json.loads((folder / "expected.json").read_text()))
        model.save(tmp_path / "model.json")
        assert tio.load(tmp_path / "model.json") == model


def test_sdk_11_descriptors_rebuilt_to_their_hashes(real, load, tmp_path):
    for expected in json.loads((real / "tidl" / "sdk11_fields.json").read_text()).values():
        model = load(expected["inputs"], expected["outputs"], version=expected["version"], **expected["header"])
        assert hashlib.sha256((tmp_path / "net_io_1.bin").read_bytes()).hexdigest() == expected["sha256"]
        assert_agrees(model, expected)


@pytest.mark.parametrize("version", VERSIONS)
def test_every_version(load, version):
    model = load(version=version)
    points = model.inputs["points"]
    assert (points.name, points.shape, points.nbytes) == ("points_original", (1, 2, 2, 5), 2 * 24 * 3)
    assert points.layout.offset_of((0, 1, 1, 0)) == 2 * (20 + 13)
    assert model.outputs["scores"].unpack(bytes([2, 10, 254, 0])).ravel().tolist() == [0, 1, -0.5, -0.25]


def test_dim1_and_dim2_appear_only_above_one(load):
    spec = load([tensor("x", 4, 3, 2, dim2=5, batches=2, channelPitch=13)]).inputs[0]
    assert (spec.shape, spec.layout.strides) == ((2, 5, 2, 3, 4), (130, 26, 13, 4, 1))


def test_a_batch_over_cores_takes_sizes_and_scales_from_the_first_item(load):
    copies = [
        {**POINTS, "name": "points_original_2", "bufSize": 0},
        {**EXTRA, "name": "extra_original_3", "bufSize": 72},
    ]
    model = load(
        [POINTS, EXTRA, *copies], [SCORES, {**SCORES, "name": "scores_1"}], CONFIG, inferenceMode=1, numVirtualCores=2
    )
    assert [(spec.layout, spec.encoding) for spec in model.inputs[2:]] == [
        (s.layout, s.encoding) for s in model.inputs[:2]
    ]
    assert model.inputs["points_2"].name == "points_original_2"


@pytest.mark.parametrize("name", ["points_original", "a/b/InCast", "TIDL_cast_in"])
def test_a_normalised_input_is_unknown_without_its_values(load, name):
    for config in (None, "inWidth = 3\ninDataNorm = 0\ninMean = 5"):
        spec = load([tensor(name, 3)], config=config).inputs[0]
        with pytest.raises(tio.TensorIOError, match=r"config=.*in_mean.*spec\.raw"):
            spec.pack([1.0, 2.0, 3.0])
        assert spec.raw.pack([1, 2, 3]).tolist() == [1, 2, 3]


def test_rescaling_keeps_the_stored_terms(load):
    model = load([tensor("a_original", 1, elementType=3, scale=256.0)], [tensor("b", 1, zeroPoint=128)])
    assert tio.tidl.rescaled(model.inputs["a"], in_mean=0, in_scale=0.25).pack([0.25]).tolist() == [256]
    with pytest.raises(tio.TensorIOError, match="give in_mean"):
        tio.tidl.rescaled(model.inputs["a"], in_scale=0.25)
    with pytest.raises(tio.TensorIOError, match="not known"):
        model.inputs["a"].encoding.replace(step=0.25)
    changed = model.replace(tio.tidl.rescaled(model.outputs["b"], tensor_scale=2))
    assert changed.outputs["b"].unpack(bytes([130])).item() == 1
    assert ("run time" in str(model), "run time" in str(changed)) == (True, False)


@pytest.mark.parametrize(
    "config",
    [
        CONFIG,
        CONFIG.replace("\n", "\r\n"),
        CONFIG.replace("\n", "\r").replace(" = ", "\t=\t"),
        CONFIG.encode("gbk"),
        f"\ufeffmodelType = 2\nnumParamBits=8\ninMean=9\ninScale = 7\n{CONFIG}\ninElementType = 0\n#inMean = 0",
        CONFIG.replace('extra"', "extra"),
    ],
)
def test_the_config_gives_each_input_its_mean_and_scale(load, config):
    points, extra = load(config=config).inputs
    assert points.view(points.pack(np.ones(points.shape)))[0, :, 0, 0].tolist() == [3, 6]
    assert extra.pack([0.0, 2.0, 10.0]).tolist() == [3, 4, 8]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("inMean = ", "inMean=", "line 4: the importer silently ignores.*never got"),
        ("inScale = ", "inScale= ", "line 5.*blank on each side"),
        ("inDataNorm", "indatanorm", "spelt indatanorm"),
        ("inWidth", "\ufeffinWidth", "byte-order mark"),
        ("1 2 3", "1, 2, 3", "without commas"),
        ("0.25 2", "0.25", "inScale needs 3 values.*found 2"),
        ("0.25 2", "0 2", "points_original.*not zero"),
        ("5 3", "5 4", "inWidth is 4 for tensor 'extra_original'.*has 3"),
        ("5 3", "5", "1 inputs.*has 2"),
        ("points, extra", "extra points", "order"),
        ("inDataNorm = ", "inDataNorm ", "line 3.*needs an ="),
        ("inWidth = 5 3", "numBatches = 4", "numBatches is 4"),
        ("inWidth = 5 3", "inElementType = 0 0 0", "3 inputs"),
        ("inWidth", "preProcType", "TDA2"),
    ],
)
def test_a_config_that_the_device_never_got(load, old, new, message):
    with pytest.raises(tio.TensorIOError, match=f"import.txt: .*{message}"):
        load(config=CONFIG.replace(old, new))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a_io_1.bin", descriptor([EXTRA], [SCORES])[:5000], "5000 bytes.*cut short.*37256"),
        ("a_io_1.bin", b"", "0 bytes"),
        ("a_tidl_net.bin", bytes(100_000), "network file"),
        ("a_io_1.bin", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("import.txt", CONFIG.encode(), "no pads.*descriptor"),
        ("a_io_1.bin", descriptor([EXTRA], [SCORES], numInputBuf=2**30), "numInputBuf must be from 1 to 32"),
        ("a_io_1.bin", descriptor([EXTRA], [SCORES], inferenceMode=1, numVirtualCores=2), "multiple of the 2"),
        ("a_io_1.bin", descriptor([{**POINTS, "channelPitch": 5}], [SCORES]), "'points_original': channel_pitch"),
        ("a_io_1.bin", descriptor([{**EXTRA, "elementType": 77}], [SCORES]), "elementType must be from 0 to 9"),
        ("a_io_1.bin", descriptor([{**EXTRA, "channels": 2**31 - 1}], [SCORES], "A"), "counts to 2\\^31"),
    ],
    ids=range(10),
)
def test_files_that_are_no_descriptor(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(tio.TensorIOError, match=f"{name}: .*{message}"):
        tio.load(tmp_path / name)


def test_the_command_line_takes_the_descriptor(cli):
    Path("n_io_1.bin").write_bytes(descriptor([POINTS, EXTRA], [SCORES, tensor("mask", 2)]))
    Path("import.txt").write_text(CONFIG)
    shown = cli("show n_io_1.bin --config import.txt")
    assert "x = (code - [1, 2]) * [0.5, 0.25]" in shown
    assert "range -6 to 504 in steps of 2" in " ".join(shown.split())
    assert shown.count("at run time") == 1

    np.save("x.npy", np.float32([0, 2, 10]))
    assert "choose with --tensor" in cli("pack x.npy -o x.bin --spec .", status=2)
    assert "not known" in cli("pack x.npy -o x.bin --spec . --tensor extra", status=2)
    assert "overwrite" in cli("pack x.npy -o n_io_1.bin --spec . --tensor extra --raw", status=2)
    for given in ("--config import.txt", "--in-mean 3 --in-scale 2"):
        cli("pack x.npy -o x.bin --spec . --tensor extra", given)
        assert Path("x.bin").read_bytes() == bytes([3, 4, 8])
    Path("mask.bin").write_bytes(bytes([4, 6]))
    cli("unpack mask.bin -o mask.npy --spec . --tensor mask --tensor-scale 4")
    assert np.load("mask.npy").ravel().tolist() == [1, 1.5]

import json
from pathlib import Path

import numpy as np
import pytest

PLANAR = "--width 200 --height 100 --channels 4 --dtype int16 --pad-left 1 --pad-top 1 --channel-pitch 20404"
PLANAR += " --in-scale 0.0025,0.0025,0.0025,0.00005"
INTERLEAVED = "--width 800 --height 100 --channels 1 --dtype uint8 --in-mean 128 --in-scale 0.625"
SMALL = "--width 3 --height 2 --dtype int8"


@pytest.mark.parametrize(("geometry", "steps"), [(PLANAR, [0.0025, 0.0025, 0.0025, 0.00005]), (INTERLEAVED, 0.625)])
def test_a_real_scan_comes_back_within_half_a_step(cli, real, geometry, steps):
    scan = real / "clouds" / "kitti_000008.bin"
    cloud = np.fromfile(scan, "f4").reshape(-1, 4)
    facts = json.loads(cli("pack", scan, "--columns 4 -o input.bin --json", geometry))
    cli(f"unpack input.bin -o back.npy --columns 4 --count {len(cloud)}", geometry)
    errors = np.abs(np.load("back.npy") - cloud).max(axis=0)
    assert (errors <= np.multiply(steps, 0.5) + 1e-5).all()
    assert [field["max_error"] for field in facts["fields"]] == errors.tolist()
    assert (facts["nbytes"], facts["clipped"]) == (Path("input.bin").stat().st_size, 0)


def test_a_tensor_both_ways(cli):
    np.save("x.npy", np.float32([[1, 4], [2, 5], [3, 600]]))
    assert "8 bytes of int8, 1 values clipped" in cli("pack x.npy -o x.bin --axes WH --pad-right 1", SMALL)
    assert Path("x.bin").read_bytes() == bytes([1, 2, 3, 0, 4, 5, 127, 0])
    cli("unpack x.bin -o codes --raw --axes HW --pad-right 1", SMALL)
    assert (np.load("codes").dtype, np.load("codes").tolist()) == (np.int8, [[1, 2, 3], [4, 5, 127]])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("pack missing.npy -o out", "missing.npy: cannot be read"),
        ("pack nan.npy -o out", "nan.npy: the int8 tensor (1, 1, 2, 3): NaN"),
        ("pack x.npy -o ./x.npy", "overwrite the input"),
        ("pack x.npy -o gone/../x.npy", "overwrite the input"),
        ("pack x.npy -o no/folder", "cannot be written"),
        ("pack out -o other", "--columns"),
        ("pack x.npy -o out --in-scale 1;2", "separated by commas"),
        ("unpack x.npy -o out", "expected a buffer of 6 bytes"),
    ],
)
def test_an_error_leaves_the_files_alone(cli, command, message):
    np.save("x.npy", np.ones((2, 3)))
    np.save("nan.npy", np.full((2, 3), np.nan))
    Path("out").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in cli(command, SMALL, status=2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_strides_warns_of_a_channel_pitch_that_is_not_the_mapped_stride(cli):
    image = "strides --width 224 --height 224 --channels 3 --dtype uint8 --pad-left 1 --pad-top 1"
    assert "Warning" not in cli(image)
    assert "(50852 bytes) differs from the mapped stride[2] (51075 bytes)" in cli(image, "--channel-pitch 50852")
    patch = json.loads(cli(image, "--channel-pitch 50852 --start 1,1,0 --json"))["openvx"]
    assert patch == {"dims": [225, 227, 3], "strides": [1, 225, 51075], "offset": 226, "nbytes": 153225}
    assert "add --height and --dtype" in cli("strides --width 3", status=2)


def test_a_folder_is_packed_past_its_bad_file(cli):
    Path("scans").mkdir()
    for number in range(20):
        np.full((2, 3), 10 * number, np.float32).tofile(f"scans/{number:02}.bin")
    Path("scans/07.bin").write_bytes(b"cut")
    assert "1 of 20 files could not be packed:\nscans/07.bin: " in cli("pack scans -o out --columns 3", SMALL, status=2)
    assert {path.name: path.read_bytes() for path in Path("out").iterdir()} == {
        f"{number:02}.bin": bytes([min(10 * number, 127)] * 6) for number in range(20) if number != 7
    }
    Path("scans/07.bin").unlink()
    assert json.loads(cli("pack scans -o out --columns 3 --json", SMALL))["clipped"] == 6 * 7
    assert "another folder" in cli("pack scans -o scans/ --columns 3", SMALL, status=2)

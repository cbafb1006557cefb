import os
import re
import struct
import subprocess
import sys

import laspy
import lzf
import numpy as np
import pytest

import tensorio as tio
from tests.reference import assert_same_bits

CLOUD = np.float32([[1.5, -2.25, 0.1, 7], [np.nan, 76.836, 3, 200]])
RECORDS = np.zeros(
    2,
    {
        "names": ["ring", "x", "y", "z", "intensity"],
        "formats": ["u2", "f4", "f4", "f4", "u1"],
        "offsets": [0, 4, 8, 12, 16],
        "itemsize": 20,
    },
)
RECORDS["x"], RECORDS["y"], RECORDS["z"], RECORDS["intensity"] = CLOUD.T
RECORDS["ring"] = 3, 4
CSV = "x,y,z,intensity\n1.5,-2.25,0.1,7\nnan,76.836,3,200\n"
PCD = b"VERSION 0.7\nFIELDS ring _ x y z intensity _\nSIZE 2 1 4 4 4 1 1\nTYPE U U F F F U U\nCOUNT 1 2 1 1 1 1 3\n"
PCD += b"WIDTH 1\nHEIGHT 2\nPOINTS 2\nDATA "
PLANES = b"".join(RECORDS[name].tobytes() for name in RECORDS.dtype.names)
PACKED = lzf.compress(PLANES, 100)
PLY = "ply\nformat {} 1.0\nelement camera 1\nproperty short k\nelement vertex 2\nproperty float x\nproperty float y\n"
PLY += "property float32 z\nproperty float scalar_Intensity\n"
PLY += "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
FILES = {
    "headerless.bin": CLOUD.tobytes(),
    "plain.csv": CSV,
    "windows.CSV": "\ufeff" + CSV.upper().replace("\n", "\r\n") + ",,,\r\n",
    "german.csv": "Scan 7;;;\n\n" + CSV.replace(",", ";").replace(".", ","),
    "quoted.csv": 'label,"z [m]", "x [m]",y [m],i\n"a, b",0.1, 1.5,-2.25,7\nc,3,nan,"76.836",200',
    "cloudcompare.txt": "//" + CSV.replace(",", " "),
    "unused.csv": "x,y,z,intensity,label\n1.5,-2.25,0.1,7,\nnan,76.836,3,200,car,,\n",
    "labels.csv": "x,y,z,i,a,b,c,d,e\nm,m,m,-\n1.5,-2.25,0.1,7,a,b,c,d,e\nnan,76.836,3,200,1,2,3,4,5",
    "tabs.tsv": CSV.replace(",", "\t"),
    "bare.xyz": "# a comment\n  1.5  -2.25 0.100000001 7\n\nnan 76.835999 3e0 200",
    "aligned.txt": 'label x y z i\n"a b"  1.5 -2.25 0.1 7 \n"c"\tnan "76.836"  3 "200" ',
    "counted.pts": "2\n1.5 -2.25 0.1 7\nnan 76.836 3 200",
    "ascii.pcd": PCD + b"ascii\n3 0 0 1.5 -2.25  0.1 7 0 0 0\r\n\r\n4 0 0 nan 76.836 3 200 0 0 0\n",
    "old.pcd": "COLUMNS x y z i\nPOINTS 2\nDATA ascii\n1.5 -2.25 0.1 7\nnan 76.836 3 200",
    "binary.pcd": PCD + b"binary\n" + RECORDS.tobytes() + bytes(100),
    "compressed.pcd": PCD + b"binary_compressed\n" + struct.pack("<II", len(PACKED), len(PLANES)) + PACKED,
    "ascii.ply": PLY.format("ascii") + "9\n1.5 -2.25 0.1 7\nnan 76.836 3 200\n3 0 1 0\n",
    "little.ply": PLY.format("binary_little_endian").encode() + bytes(2) + CLOUD.tobytes() + bytes(13),
    "big.ply": PLY.format("binary_big_endian").encode() + bytes(2) + CLOUD.astype(">f4").tobytes(),
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, data, **options):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tio.points.read(tmp_path / name, **options)

    return write_and_read


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_cloud(read, name):
    assert_same_bits(read(name, FILES[name], columns=4), CLOUD)


def test_real_files_have_the_manifest_s_counts_and_extents(real):
    rows = [line.split("\t") for line in (real / "MANIFEST.tsv").read_text().splitlines() if line.startswith("clouds/")]
    assert len(rows) == 9
    for name, *_, note in rows:
        cloud = tio.points.read(real / name, columns=4 if "kitti" in name else None)
        count, nan, low, high = re.search(
            r"(\d+) points.* (\d+) NaN points; xyz from \[(.*)\] to \[(.*)\]", note
        ).groups()
        assert (len(cloud), np.isnan(cloud).any(axis=1).sum()) == (int(count), int(nan))
        extent = np.nanmin(cloud[:, :3], axis=0), np.nanmax(cloud[:, :3], axis=0)
        assert np.allclose(extent, [np.float64(end.split(",")) for end in (low, high)], rtol=0, atol=0.0501)


def test_a_comma_before_a_blank_separates(read):
    assert read("a.csv", "0, 0, 0\n1.5, 2.5, 3").tolist() == [[0, 0, 0], [1.5, 2.5, 3]]


@pytest.mark.parametrize(
    ("suffix", "header", "row"),
    [
        ("csv", "x,y,z,label\n", "1,2,3.{},"),
        ("xyz", "", "1 2 3.{} "),
        ("pcd", "COLUMNS x y z\nPOINTS 1\nDATA ascii\n", "1 2 3.{} "),
    ],
)
def test_a_row_that_ends_in_a_separator_spoils_no_memory(tmp_path, suffix, header, row):
    """NumPy before 1.24.1 overruns a buffer at some lengths of such a row. Python's debug allocator aborts on that."""
    for zeros in range(70):
        (tmp_path / f"{zeros}.{suffix}").write_text(f"{header}{row.format('0' * zeros)}\n")
    code = "import sys, tensorio as tio\nfor path in sys.argv[1:]: print(tio.points.read(path).tolist())"
    command = [sys.executable, "-c", code, *tmp_path.iterdir()]
    done = subprocess.run(command, env={**os.environ, "PYTHONMALLOC": "debug"}, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "[[1.0, 2.0, 3.0]]\n" * 70), done.stderr


@pytest.mark.parametrize("separator", " ,;\t")
def test_a_first_row_with_a_nul_is_not_dropped_as_a_title(read, separator):
    with pytest.raises(tio.TensorIOError, match="line 1: expected a number"):
        read("a.xyz", "1 \0 3 4\n5 6 7 8".replace(" ", separator))


def test_fields_are_picked_by_name_or_by_position(read, tmp_path):
    assert read("a.pcd", FILES["binary.pcd"], fields=["ring", "Z"]).tolist() == [[3, CLOUD[0, 2]], [4, 3]]
    assert read("a.pcd.bin", np.arange(10, dtype="f4").tobytes(), fields=[4, 0]).tolist() == [[4, 0], [9, 5]]
    assert read("radar.csv", "range,doppler\n1,2", fields=["doppler"]).tolist() == [[2]]
    for array in (RECORDS, CLOUD, CLOUD.reshape(2, 1, 4)):
        np.save(tmp_path / "a.npy", array)
        assert_same_bits(tio.points.read(tmp_path / "a.npy"), CLOUD)


@pytest.mark.parametrize("records", [RECORDS, np.rec.fromarrays([*CLOUD.T, CLOUD[:, 0]], names="x,y,z,intensity,t")])
def test_a_structured_array_is_a_cloud(records):
    spec = tio.tidl.spec(width=8, height=1, dtype="float32")
    assert_same_bits(tio.points.pack(spec, records), np.nan_to_num(CLOUD).ravel())
    assert_same_bits(tio.points.Pillars((0, -4, 0, 4, 4, 4), (4, 8, 4), 1, 1).group(records).voxels[0, 0], CLOUD[0])


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("E,N,H\n635001.1,5400002.5,403", ["E", "N", "H"]),
        ("7,635001.1,5400002.5,403", [1, 2, 3]),
        ("z,y,x\n403,5400002.5,635001.1", None),
    ],
)
def test_the_origin_leaves_the_chosen_coordinates(read, text, fields):
    assert read("a.csv", text, fields=fields)[0, 0].item() == 635001.1
    assert np.allclose(read("a.csv", text, fields=fields, origin=(635000, 5400000, 400)), [[1.1, 2.5, 3]], atol=1e-9)


@pytest.mark.parametrize("suffix", [".las", ".laz", ".csv"])
def test_map_coordinates_keep_their_precision(tmp_path, suffix):
    path = tmp_path / f"map{suffix}"
    las = laspy.create(point_format=3)
    las.header.scales, las.header.offsets = [0.001] * 3, [635000, 5400000, 0]
    las.x, las.y, las.z, las.intensity = np.array([[635619.851], [5400000.007], [406.5], [9]])
    path.write_text("x,y,z,i\n635619.851,5400000.007,406.5,9") if suffix == ".csv" else las.write(path)
    assert tio.points.read(path).dtype == np.float64
    assert np.allclose(
        tio.points.read(path, origin=(635000, 5400000, 400)), [[619.851, 0.007, 6.5, 9]], rtol=0, atol=1e-8
    )
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(tio.TensorIOError, match=path.name):
        tio.points.read(path)


@pytest.mark.parametrize(
    ("name", "data"), [("a.bin", b""), ("a.csv", "x,y,z,i\n"), ("a.pcd", PCD.replace(b" 2\n", b" 0\n") + b"binary\n")]
)
def test_an_empty_cloud_is_valid(read, name, data):
    assert read(name, data, columns=4).shape == (0, 4)


@pytest.mark.parametrize(
    ("name", "data", "options", "message"),
    [
        ("a.bin", bytes(80), {}, "columns=.*4 for KITTI, 5 for nuScenes"),
        ("a.bin", bytes(4 * 265728), {"columns": 5}, "53145 points and 3 floats left over"),
        ("a.e57", b"ASTM", {}, "expected a cloud ending in"),
        ("a.npy", b"\x93NUMPY\x01", {}, "whole .npy"),
        ("a.csv", CSV, {"fields": ["ring"]}, "no field 'ring'.*x, y, z, intensity"),
        ("a.csv", CSV + "1,2\n", {}, "line 4: expected 4 cells, found 2"),
        ("a.csv", CSV + "1,2,n/a,4\n", {}, "line 4.*'n/a'"),
        ("a.csv", CSV.replace("1.5", "#DIV/0!"), {}, "line 2.*DIV"),
        ("a.csv", CSV + "#N/A,2,3,4\n", {}, "line 4.*N/A"),
        ("a.csv", "x,y,z\nNA,NA,NA\n4,5,6", {}, "line 2.*'NA'"),
        ("a.csv", "x,y,z\n1,,\n4,5,6", {}, "line 2"),
        ("a.csv", "1,,\nTitle\n4,5,6", {}, "line 1"),
        ("a.xyz", "-nan(ind) -nan(ind) -nan(ind)\n4 5 6", {}, "line 1"),
        ("a.pcd.bin", bytes(80), {"columns": 4}, "5 columns.*fields="),
        ("a.csv", "1," * 100_000, {}, "at most 4096"),
        ("a.csv", CSV.replace(".", ","), {}, "header names 4.*decimal commas"),
        ("a.csv", "x;y;z\n1,234;2;3", {}, "decimals or thousands"),
        ("a.xyz", "1 oops 3\n4 5 6", {}, "line 1"),
        ("a.csv", CSV.encode("utf-16"), {}, "UTF-8"),
        ("a.pcd", FILES["binary.pcd"][:-101], {}, "promises 2 points.*holds 1"),
        ("a.pcd", FILES["old.pcd"] + "\n1 2 3 4", {}, "promises 2 points.*holds 3"),
        ("a.pcd", FILES["compressed.pcd"][:-5], {}, "cut or damaged"),
        ("a.pcd", PCD[:60], {}, "ends with DATA"),
        ("a.ply", FILES["big.ply"].replace(b"vertex 2", b"vertex 99999999999999"), {}, "holds 2"),
    ],
    ids=range(24),
)
def test_bad_files(read, name, data, options, message):
    with pytest.raises(tio.TensorIOError, match=f"{name}: .*{message}"):
        read(name, data, **options)


def test_a_missing_library_says_how_to_get_it(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "lzf", None)
    with pytest.raises(tio.TensorIOError, match=r'pip install python-neo-lzf.*pip install "\.\[points\]"'):
        read("a.pcd", FILES["compressed.pcd"])

import hashlib
import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensorio as tio
from tensorio.points import Pillars
from tests import reference
from tests.strategies import DTYPES, encodings, generators

KITTI = (0, -39.68, -3, 69.12, 39.68, 1), (0.16, 0.16, 4)
NUSCENES = (-50, -50, -5, 50, 50, 3), (0.25, 0.25, 8)


@np.errstate(all="ignore")
def group(pillars, cloud):
    low, high, size = (np.float32(v) for v in (pillars.point_range[:3], pillars.point_range[3:], pillars.voxel_size))
    cells = np.floor((cloud[:, :3] - low) / size)
    inside = ((cells >= 0) & (cells < np.floor((high - low) / size + 0.5))).all(axis=1)
    found, over_pillars = {}, 0
    for point, cell in zip(cloud[inside], map(tuple, cells[inside, ::-1].astype(int).tolist()), strict=True):
        if cell in found or len(found) < pillars.max_pillars:
            found.setdefault(cell, []).append(point)
        else:
            over_pillars += 1
    voxels = np.zeros((len(found), pillars.max_points, cloud.shape[1]), np.float32)
    counts = np.int32([min(len(points), pillars.max_points) for points in found.values()])
    for voxel, points, count in zip(voxels, found.values(), counts, strict=True):
        voxel[:count] = points[:count]
    not_finite = (~np.isfinite(cloud[:, :3])).any(axis=1).sum()
    dropped = not_finite, (~inside).sum() - not_finite, inside.sum() - over_pillars - counts.sum(), over_pillars
    return voxels, np.int32(list(found)).reshape(-1, 3), counts, dropped


def decorate(pillars, cloud, preset):
    voxels, cells, counts, _ = group(pillars, cloud)
    size, xyz, r = np.float32(pillars.voxel_size), voxels[..., :3], voxels[..., 3:4]
    mean = xyz - (sum(xyz.swapaxes(0, 1)) / np.float32(counts)[:, None])[:, None]
    centre = xyz - (np.float32(cells[:, ::-1]) * size + (size / 2 + np.float32(pillars.point_range[:3])))[:, None]
    columns = {
        "nutonomy": [xyz, r, mean, centre[..., :2]],
        "openpcdet": [xyz, r, mean, centre],
        "mmdet3d_legacy": [centre, r, mean, centre],
        "ti10": [centre, r, mean, centre],
        "zhulf0804": [centre[..., :2], xyz[..., 2:], r, mean, centre[..., :2]],
        "ti9": [centre[..., :2], xyz[..., 2:], r, mean, centre[..., :2]],
        (4, "distance", "y-mean"): [voxels[..., 4:], np.sqrt((xyz * xyz).sum(axis=2, keepdims=True)), mean[..., 1:2]],
    }[preset]
    features = np.zeros((pillars.max_pillars, pillars.max_points, sum(c.shape[2] for c in columns)), np.float32)
    filled = np.arange(pillars.max_points) < counts[:, None]
    features[: len(counts)][filled] = np.concatenate(columns, axis=2)[filled]
    return np.where(np.isnan(features), np.float32(0), features)


@st.composite
def scenes(draw):
    rng, size = draw(generators), draw(st.sampled_from([(0.16, 0.16, 4), (1.3, 2, 0.7), (0.002, 0.002, 0.002)]))
    cloud = np.float32(rng.normal(0, 1.5, (draw(st.sampled_from([0, 1, 50, 900])), 5)).round(draw(st.integers(0, 2))))
    cloud[rng.random(cloud.shape) < 0.02] = draw(st.sampled_from([np.nan, np.inf, -np.inf, 3e38]))
    cloud[:, 3:][np.abs(cloud[:, 3:]) > 1e9] = np.nan
    return Pillars(
        (-2, -3.2, -3, 2.8, 3.2, 1), size, draw(st.integers(1, 6)), draw(st.sampled_from([1, 7, 400]))
    ), cloud


@given(scenes())
def test_grouping_equals_the_reference(scene):
    pillars, cloud = scene
    grouped, (*arrays, dropped) = pillars.group(cloud), group(pillars, cloud)
    for found, expected in zip((grouped.voxels, grouped.cells_zyx, grouped.counts), arrays, strict=True):
        reference.assert_same_bits(found, expected)
    assert (*vars(grouped.dropped).values(), grouped.dropped) == (*dropped, sum(dropped))


@given(
    scenes(),
    st.sampled_from([*tio.points.pillars.PRESETS, (4, "distance", "y-mean")]),
    st.permutations("PTF"),
    st.data(),
)
def test_packing_equals_the_reference(scene, preset, order, data):
    pillars, cloud = scene[0].replace(features=preset), scene[1]
    x = decorate(pillars, cloud, preset).transpose(["PTF".index(letter) for letter in order])[None]
    dtype, block = data.draw(st.sampled_from(DTYPES)), data.draw(st.none() | st.tuples(st.integers(1, 3), st.just(4)))
    layout = tio.Layout(
        x.shape, dtype, align={2: 32}, offset=8, pad_value=data.draw(st.sampled_from([0, 9])), block=block
    )
    encoding = data.draw(st.none() | encodings(tio.Layout(len(pillars.features), dtype)))
    spec = tio.TensorSpec(layout, encoding and encoding.replace(axis=1 + order.index("F")))
    packed = pillars.pack(cloud, spec, np.full(spec.nbytes, 77, np.uint8), order="".join(order))
    reference.assert_same_bits(packed.buffer, reference.pack(spec, x))
    z, y, x = group(pillars, cloud)[1].astype(int).T
    assert packed.indices.tolist() == ((z * pillars.grid_xyz[1] + y) * pillars.grid_xyz[0] + x).tolist()


@pytest.mark.parametrize(
    ("name", "columns", "settings", "digest", "kept_at_2000"),
    [
        ("kitti_000008.bin", 4, (*KITTI, 32), "8cb7ad141c9db06e", 6742),
        ("kitti_000000.bin", 4, (*KITTI, 32), "11885e8d7b4a9c4b", 12649),
        ("nuscenes_lidar_top.pcd.bin", None, (*NUSCENES, 64), "b93f4dd40674135b", 9359),
    ],
)
def test_real_frames_hash_as_spconv_s(real, name, columns, settings, digest, kept_at_2000):
    cloud = tio.points.read(real / "clouds" / name, columns=columns)
    grouped = Pillars(*settings, 16000).group(cloud)
    assert (
        hashlib.sha256(b"".join(map(bytes, (grouped.voxels, grouped.cells_zyx, grouped.counts)))).hexdigest()[:16]
        == digest
    )
    assert Pillars(*settings, 2000).group(cloud).counts.sum() == kept_at_2000


def test_the_cell_decides_and_not_the_coordinate():
    assert Pillars(*KITTI, 32, 10).group(np.float32([[1, 39.679996, 0], [1, 0, 0.99999994]])).dropped.out_of_range == 2


@pytest.mark.parametrize(("room", "kept", "dropped"), [(32, 32, 8), (100, 40, 0)])
def test_a_full_pillar(room, kept, dropped):
    grouped = Pillars(*KITTI, room, 10).group(np.full((40, 4), 0.5))
    assert (grouped.counts.tolist(), grouped.dropped, pickle.loads(pickle.dumps(grouped)).dropped.over_max_points) == (
        [kept],
        dropped,
        dropped,
    )


def test_a_fine_grid_takes_memory_for_its_points_only():
    cloud = np.random.default_rng(0).uniform(0, 100, (1000, 3))
    tracemalloc.start()
    grouped = Pillars((0, 0, 0, 100, 100, 100), (0.001,) * 3, 5, 10**8).group(cloud)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(grouped.counts) == 1000 and peak < 500_000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Pillars((0, 69, -39, 39, -3, 1), KITTI[1], 1, 1), "along y.*minimum"),
        (lambda: Pillars(KITTI[0], (0.16, 0, 4), 1, 1), "positive size"),
        (lambda: Pillars((6e5, 0, 0, 6e5 + 99, 9, 4), KITTI[1], 1, 1), "subtract an origin"),
        (lambda: Pillars(KITTI[0], (0.16, 0.16), 1, 1), "3 numbers"),
        (lambda: Pillars(*KITTI, 0, 1), "max_points"),
        (lambda: Pillars(*KITTI, 1, 1, "ti"), "nutonomy"),
        (lambda: Pillars(*KITTI, 1, 1, ["r-mean"]), "r-mean"),
        (lambda: Pillars(*KITTI, 1, 1).group(np.ones((5, 2))), "fields"),
        (lambda: Pillars(*KITTI, 2, 3).pack(np.ones((5, 4)), SPEC, order="FTP"), "features="),
        (lambda: Pillars(*KITTI, 2, 3, "ti9").pack(np.ones((5, 4)), SPEC, order="PTF"), r"\(3, 2, 9\).*\(1, 9, 2, 3\)"),
        (lambda: Pillars(*KITTI, 2, 3, "ti9").pack(np.ones((5, 3)), SPEC, order="FTP"), "has 3 fields"),
    ],
)
def test_impossible_pillars(call, message):
    with pytest.raises(tio.TensorIOError, match=message):
        call()


SPEC = tio.tidl.spec(width=3, height=2, channels=9, dtype="int16", tensor_scale=32, rounding="toward_zero")


def test_the_command_line_writes_ti_s_two_inputs(cli):
    cloud = np.float32([[1, 0, 0, 0.5], [30, 2, -1, 2000], [1.01, 0.01, 0.2, 0.7], [-5, 0, 0, 0]])
    cloud.tofile("scan.bin")
    facts = cli(
        "pack scan.bin --columns 4 -o features --indices indices --index-rows 2 --features ti9 --order FTP --json",
        "--point-range 0,-39.68,-3,69.12,39.68,1 --voxel-size 0.16,0.16,4",
        "--width 3 --height 2 --channels 9 --dtype int16 --tensor-scale 32 --rounding toward_zero",
    )
    assert [json.loads(facts)[key] for key in ("pillars", "dropped", "clipped", "count")] == [2, 1, 1, 27]
    assert (
        Path("features").read_bytes()
        == reference.pack(SPEC, decorate(Pillars(*KITTI, 2, 3), cloud, "ti9").T[None]).tobytes()
    )
    assert np.fromfile("indices", np.int32).tolist() == [248 * 432 + 6, 260 * 432 + 187, -1] * 2
